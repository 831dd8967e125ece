// Runs instructions. Scheme calls use the machine's stack, not C's, so deep recursion is an ordinary error.
//
// The stack holds arguments and frames. A frame is an environment and the instruction that made the call; a
// guard's frame has the outer guard's height on top of that.
#include <stdlib.h>
#include <string.h>

#include "scheme.h"

enum { CALLS_BETWEEN_FINALIZERS = 4096 };

// GC: no safepoint lies between the realloc and the assignment, so trace_interp never sees the old memory.
static void reserve(interp *t, size_t height) {
    if (height > t->stack_limit) fail(t, "recursion too deep: the stack is limited to %zu words", t->stack_limit);
    if (height <= t->capacity) return;
    value *larger = realloc(t->stack, 2 * height * sizeof(value));
    if (!larger) fail(t, "no memory for the stack");
    t->stack = larger;
    t->capacity = 2 * height;
}

static inline void push(interp *t, value v) {
    if (t->height >= t->capacity || t->height >= t->stack_limit) reserve(t, t->height + 1);
    t->stack[t->height++] = v; // GC: a thread's own roots need no barrier
}

static value pop(interp *t) { return t->stack[--t->height]; }

static void push_frame(interp *t, const environment *env, const code *call) {
    push(t, (value)env);
    push(t, tag(CODE, call));
}

value make_closure(interp *t, const code *lambda, environment *outer) {
    closure *fresh = allocate(t, runtime.words, sizeof *fresh);
    *fresh = (closure){lambda, outer};
    return tag(CLOSURE, fresh);
}

static void check_arity(interp *t, value procedure, size_t count, size_t least, size_t most) {
    if (count >= least && count <= most) return;
    text name = {0};
    print(t, &name, procedure, false);
    size_t bound = count < least ? least : most;
    const char *side = count < least ? "at least " : "at most ";
    fail(t, "%s takes %s%zu argument%s, got %zu", name.bytes, least == most ? "" : side, bound, bound == 1 ? "" : "s",
         count);
}

static value call_primitive(interp *t, value procedure, size_t count) {
    const primitive *p = untag(procedure);
    check_arity(t, procedure, count, p->least, p->most);
    t->primitive = p->name;
    value result = p->run(t, count, t->stack + t->height - count);
    t->primitive = NULL;
    t->height -= count;
    return result;
}

// Moves the arguments from the stack to a new environment.
static environment *bind_arguments(interp *t, value procedure, size_t count) {
    const closure *callee = untag(procedure);
    const code *lambda = callee->lambda;
    size_t required = lambda->required;
    check_arity(t, procedure, count, required, lambda->has_rest ? MANY : required);
    const value *arg = t->stack + t->height - count;
    // GC: the list comes first, so that the environment is the newest object while it is filled.
    value rest = lambda->has_rest ? list_of(t, count - required, arg + required, NIL) : NIL;
    environment *env = allocate(t, runtime.words, sizeof *env + lambda->count * sizeof(value));
    env->outer = callee->outer;
    for (size_t i = 0; i < required; i++) env->slots[i] = arg[i];
    if (lambda->has_rest) env->slots[required] = rest;
    t->height -= count;
    return env;
}

static value capture(interp *t) {
    continuation *k = allocate(t, runtime.stack, sizeof *k + t->height * sizeof(value));
    k->height = t->height;
    k->handler = t->handler;
    memcpy(k->stack, t->stack, t->height * sizeof(value)); // GC: the newest object; elsewhere use lull_copy
    return tag(CONTINUATION, k);
}

static value resume(interp *t, value procedure, size_t count) {
    const continuation *k = untag(procedure);
    check_arity(t, procedure, count, 0, 1);
    value result = count ? pop(t) : NOTHING;
    reserve(t, k->height);
    memcpy(t->stack, k->stack, k->height * sizeof(value));
    t->height = k->height;
    t->handler = k->handler;
    return result;
}

static size_t push_list(interp *t, value list) {
    if (list_length(t, list) < 0) fail_on(t, "apply: expected a list, got", list);
    size_t count = 0;
    for (; list != NIL; list = cdr(t, list), count++) push(t, car(t, list));
    return count;
}

// GC: the registers are a C local, so the scan of the C stack finds them.
typedef struct {
    value accumulator;
    environment *env;
} registers;

static const code *pop_frame(interp *t, registers *r) {
    const code *caller = untag(pop(t));
    r->env = untag(pop(t));
    return caller->next;
}

// Returns the instruction to run next.
static inline const code *call(interp *t, registers *r, const code *pc, size_t count) {
    // GC: every loop in Scheme is a call, so polling here bounds the time to a safepoint. The main thread also
    // serves its finalizers here, where it holds no lock. Their tasks are spaced out, so it does not try at every call.
    lull_safepoint(t->gc);
    if (lull_finalizers_due(t->gc) && ++t->calls % CALLS_BETWEEN_FINALIZERS == 0) lull_finalizers_run(t->gc);

    value procedure = r->accumulator;
    switch (kind_of(procedure)) {
    case PRIMITIVE:
        r->accumulator = call_primitive(t, procedure, count);
        return pc->next;
    case CLOSURE: {
        environment *inner = bind_arguments(t, procedure, count);
        if (pc->next->op != OP_RETURN) push_frame(t, r->env, pc);
        r->env = inner;
        return ((closure *)untag(procedure))->lambda->other;
    }
    case CONTINUATION:
        r->accumulator = resume(t, procedure, count);
        return runtime.roots.finish;
    default:
        fail_kind(t, CLOSURE, procedure);
    }
}

static environment *enclosing(environment *env, uint32_t depth) {
    while (depth--) env = env->outer;
    return env;
}

static value variable(interp *t, const value *slot, const code *access) {
    value v = load(slot);
    if (!v) fail_on(t, access->op == OP_LOCAL ? "used before its definition:" : "unbound variable:", access->operand);
    return v;
}

static void assign(interp *t, const registers *r, const code *pc) {
    if (pc->op == OP_SET_LOCAL) {
        environment *holder = enclosing(r->env, pc->depth);
        store(t, holder, &holder->slots[pc->count], r->accumulator);
        return;
    }
    if (pc->op == OP_SET_GLOBAL) variable(t, &((symbol *)untag(pc->operand))->global, pc);
    define_global(t, pc->operand, r->accumulator);
}

// Returns `first` to the frame on top of the stack, and runs until OP_HALT, which pushes the result.
static void execute(interp *t, value first) {
    registers r = {.accumulator = first};
    for (const code *pc = pop_frame(t, &r), *next;; pc = next) {
        t->roots.pc = pc;
        next = pc->next;
        switch (pc->op) {
        case OP_CONSTANT:
            r.accumulator = pc->operand;
            break;
        case OP_LOCAL:
            r.accumulator = variable(t, &enclosing(r.env, pc->depth)->slots[pc->count], pc);
            break;
        case OP_GLOBAL:
            r.accumulator = variable(t, &((symbol *)untag(pc->operand))->global, pc);
            break;
        case OP_SET_LOCAL:
        case OP_SET_GLOBAL:
        case OP_DEFINE:
            assign(t, &r, pc);
            r.accumulator = NOTHING;
            break;
        case OP_BRANCH:
            if (r.accumulator == FALSE) next = pc->other;
            break;
        case OP_CLOSE:
            r.accumulator = make_closure(t, pc, r.env);
            break;
        case OP_PUSH:
            push(t, r.accumulator);
            break;
        case OP_CALL:
            next = call(t, &r, pc, pc->count);
            break;
        case OP_RETURN:
            lull_safepoint(t->gc); // GC: a deep recursion can unwind for long with no call
            next = pop_frame(t, &r);
            break;
        case OP_GUARD:
            push_frame(t, r.env, pc);
            push(t, integer((int64_t)t->handler));
            t->handler = t->height;
            next = pc->other;
            break;
        case OP_UNGUARD:
            t->handler = (size_t)integer_of(pop(t));
            t->height -= 2;
            break;
        case OP_APPLY:
            r.accumulator = r.env->slots[0];
            next = call(t, &r, pc, push_list(t, r.env->slots[1]));
            break;
        case OP_CALL_CC:
            push(t, capture(t));
            r.accumulator = r.env->slots[0];
            next = call(t, &r, pc, 1);
            break;
        case OP_PASS:
            break;
        case OP_HALT:
            push(t, r.accumulator);
            return;
        }
    }
}

value run(interp *t, value procedure) {
    push_frame(t, NULL, runtime.roots.start);
    for (value first = procedure; !attempt(t, execute, first);) {
        // GC: cutting the stack is what frees a failed computation's data, after a full heap for one.
        t->height = t->handler;
        t->roots.pc = NULL;
        if (!t->handler) raise_again(t);
        t->handler = (size_t)integer_of(pop(t));
        first = t->roots.raised;
        t->roots.raised = 0;
    }
    t->roots.pc = NULL;
    return pop(t);
}

static void define_control(interp *t, const char *name, opcode op, uint32_t parameters) {
    code lambda = {.op = OP_CLOSE, .operand = symbol_named(t, name), .count = parameters, .required = parameters};
    lambda.other = emit(t, (code){.op = op, .next = runtime.roots.finish});
    define_global(t, lambda.operand, make_closure(t, emit(t, lambda), NULL));
}

void machine_install(interp *t) {
    runtime.roots.finish = emit(t, (code){.op = OP_RETURN});
    code *call_then_halt = emit(t, (code){.op = OP_CALL, .next = emit(t, (code){.op = OP_HALT})});
    runtime.roots.start = emit(t, (code){.op = OP_PASS, .next = call_then_halt});
    define_control(t, "apply", OP_APPLY, 2); // the prelude adds the leading arguments
    define_control(t, "call/cc", OP_CALL_CC, 1);
}

PRIMITIVE(set_stack_limit, "set-stack-limit!", 1, 1) {
    int64_t words = expect_integer(t, arg[0]);
    if (words < 100 || words > INT32_MAX) fail_on(t, "expected 100 to 2147483647 words, got", arg[0]);
    t->stack_limit = (size_t)words;
    return NOTHING;
}
