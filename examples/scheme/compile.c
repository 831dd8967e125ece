// Compiles the core forms to instructions. It works backwards: each function is given the code that runs
// next, so a call is in tail position just when that is OP_RETURN.
//
// A scope is a list with one list of names for each environment, the innermost first. Another thread may be
// changing the form, so every step into it is checked.
#include "scheme.h"

code *emit(interp *t, code instruction) {
    instruction.where = t->roots.where;
    instruction.owner = t->roots.owner;
    code *fresh = allocate(t, runtime.code, sizeof *fresh);
    *fresh = instruction; // GC: the newest object; working backwards means that code is never patched
    return fresh;
}

static bool find_name(interp *t, value names, value name, uint32_t *index) {
    for (*index = 0; names != NIL; names = cdr(t, names), ++*index)
        if (car(t, names) == name) return true;
    return false;
}

static bool find_local(interp *t, value scope, value name, code *access) {
    lull_safepoint(t->gc); // GC: the search does not allocate
    for (access->depth = 0; scope != NIL; scope = cdr(t, scope), access->depth++)
        if (find_name(t, car(t, scope), name, &access->count)) return true;
    return false;
}

// The keyword that x is or names here, or 0.
static value keyword_of(interp *t, value x, value scope) {
    if (is(KEYWORD, x)) return x;
    value keyword = is(SYMBOL, x) ? ((symbol *)untag(x))->keyword : 0;
    return keyword && !find_local(t, scope, x, &(code){0}) ? keyword : 0;
}

static code *compile(interp *t, value x, value scope, code *next);

static code *compile_constant(interp *t, value v, code *next) {
    return emit(t, (code){.op = OP_CONSTANT, .operand = v, .next = next});
}

static code *compile_access(interp *t, opcode local, opcode global, value name, value scope, code *next) {
    if (!is(SYMBOL, name) || keyword_of(t, name, scope)) fail_on(t, "bad syntax: not a variable:", name);
    code access = {.operand = name, .next = next};
    access.op = find_local(t, scope, name, &access) ? local : global;
    // The prelude binds early, so that a program which redefines `reverse` does not break `map`.
    value known = runtime.in_prelude && access.op == OP_GLOBAL ? load(&((symbol *)untag(name))->global) : 0;
    return known ? compile_constant(t, known, next) : emit(t, access);
}

static code *compile_sequence(interp *t, value forms, value scope, code *next) {
    if (forms == NIL) return compile_constant(t, NOTHING, next);
    for (value rest = reverse_onto(t, forms, NIL); rest != NIL; rest = cdr(t, rest))
        next = compile(t, car(t, rest), scope, next);
    return next;
}

// Adds the names that a body defines to `names`, which is in reverse.
static value add_definitions(interp *t, value body, value scope, value names) {
    descend(t);
    check_form(t, body, 0, ANY_LENGTH);
    for (value rest = reverse_onto(t, body, NIL); rest != NIL; rest = cdr(t, rest)) {
        value form = car(t, rest);
        if (!is(PAIR, form) || !is(PAIR, cdr(t, form))) continue;
        value keyword = keyword_of(t, car(t, form), scope), target = nth(t, form, 1);
        if (keyword == FORM(BEGIN)) names = add_definitions(t, cdr(t, form), scope, names);
        if (keyword == FORM(DEFINE)) names = cons(t, is(PAIR, target) ? car(t, target) : target, names);
    }
    t->nesting--;
    return names;
}

static code *compile_lambda(interp *t, value name, value parameters, value body, value scope, code *next) {
    code lambda = {.op = OP_CLOSE, .operand = name, .next = next};
    value names = NIL;
    while (parameters != NIL) {
        lambda.has_rest = !is(PAIR, parameters);
        value parameter = lambda.has_rest ? parameters : car(t, parameters);
        if (!is(SYMBOL, parameter)) fail_on(t, "bad syntax: not a variable:", parameter);
        if (find_name(t, names, parameter, &(uint32_t){0})) fail_on(t, "bad syntax: bound twice:", parameter);
        names = cons(t, parameter, names);
        lambda.required += !lambda.has_rest;
        parameters = lambda.has_rest ? NIL : cdr(t, parameters);
    }
    names = reverse_onto(t, add_definitions(t, body, cons(t, names, scope), names), NIL);
    lambda.count = (uint32_t)list_length(t, names);
    value outer = t->roots.owner;
    if (name != FALSE) t->roots.owner = name;
    lambda.other = compile_sequence(t, body, cons(t, names, scope), runtime.roots.finish);
    t->roots.owner = outer;
    return emit(t, lambda);
}

static code *compile_define(interp *t, value form, value scope, code *next) {
    value target = nth(t, form, 1), name = is(PAIR, target) ? car(t, target) : target;
    next = compile_access(t, OP_SET_LOCAL, OP_DEFINE, name, scope, next);
    if (scope != NIL && (next->op != OP_SET_LOCAL || next->depth))
        fail_on(t, "bad syntax: define belongs in a body or at the top level:", form);
    if (is(PAIR, target)) return compile_lambda(t, name, cdr(t, target), drop(t, form, 2), scope, next);
    check_form(t, form, 3, 3);
    value init = nth(t, form, 2);
    if (!is(PAIR, init) || keyword_of(t, car(t, init), scope) != FORM(LAMBDA)) return compile(t, init, scope, next);
    check_form(t, init, 3, ANY_LENGTH);
    return compile_lambda(t, name, nth(t, init, 1), drop(t, init, 2), scope, next);
}

static code *compile_branch(interp *t, value test, value scope, code *if_true, code *if_false) {
    return compile(t, test, scope, emit(t, (code){.op = OP_BRANCH, .next = if_true, .other = if_false}));
}

static code *compile_or(interp *t, value form, value scope, code *next) {
    value rest = reverse_onto(t, cdr(t, form), NIL);
    if (rest == NIL) return compile_constant(t, FALSE, next);
    code *first = compile(t, car(t, rest), scope, next);
    while ((rest = cdr(t, rest)) != NIL) first = compile_branch(t, car(t, rest), scope, next, first);
    return first;
}

static code *compile_try(interp *t, value form, value scope, code *next) {
    code *handler = compile(t, nth(t, form, 2), scope, emit(t, (code){.op = OP_CALL, .count = 1, .next = next}));
    handler = emit(t, (code){.op = OP_PUSH, .next = handler});
    code *body = compile(t, nth(t, form, 1), scope, emit(t, (code){.op = OP_UNGUARD, .next = next}));
    return emit(t, (code){.op = OP_GUARD, .next = handler, .other = body});
}

static code *compile_call(interp *t, value form, value scope, code *next) {
    check_form(t, form, 1, ANY_LENGTH);
    value arguments = reverse_onto(t, cdr(t, form), NIL); // a private copy, so the count stays true
    next = emit(t, (code){.op = OP_CALL, .count = (uint32_t)list_length(t, arguments), .next = next});
    next = compile(t, car(t, form), scope, next);
    for (; arguments != NIL; arguments = cdr(t, arguments))
        next = compile(t, car(t, arguments), scope, emit(t, (code){.op = OP_PUSH, .next = next}));
    return next;
}

static code *compile_form(interp *t, value form, value scope, code *next) {
    value keyword = keyword_of(t, car(t, form), scope);
    if (!keyword) return compile_call(t, form, scope, next);
    value rewritten = expand(t, keyword, form);
    if (rewritten) return compile(t, rewritten, scope, next);
    switch (payload_of(keyword)) {
    case QUOTE:
        return compile_constant(t, nth(t, form, 1), next);
    case IF: {
        code *if_true = compile(t, nth(t, form, 2), scope, next);
        return compile_branch(t, nth(t, form, 1), scope, if_true, compile_sequence(t, drop(t, form, 3), scope, next));
    }
    case DEFINE:
        return compile_define(t, form, scope, next);
    case SET:
        next = compile_access(t, OP_SET_LOCAL, OP_SET_GLOBAL, nth(t, form, 1), scope, next);
        return compile(t, nth(t, form, 2), scope, next);
    case LAMBDA:
        return compile_lambda(t, FALSE, nth(t, form, 1), drop(t, form, 2), scope, next);
    case OR:
        return compile_or(t, form, scope, next);
    case TRY:
        return compile_try(t, form, scope, next);
    default:
        return compile_sequence(t, cdr(t, form), scope, next);
    }
}

static code *compile(interp *t, value x, value scope, code *next) {
    if (is(SYMBOL, x)) return compile_access(t, OP_LOCAL, OP_GLOBAL, x, scope, next);
    if (x == NIL) fail(t, "bad syntax: () is no expression; write '()");
    if (!is(PAIR, x)) return compile_constant(t, x, next);
    value outer = t->roots.where;
    void *where;
    if (lull_weak_map_get(t->gc, runtime.roots.locations, (void *)x, &where)) t->roots.where = (value)where;
    descend(t);
    code *first = compile_form(t, x, scope, next);
    t->nesting--;
    t->roots.where = outer;
    return first;
}

value compile_procedure(interp *t, value form, value where) {
    t->roots.where = where;
    t->roots.owner = 0;
    // Not a tail call, so that the form's line stays on the stack for an error's report.
    code *body = compile(t, form, NIL, emit(t, (code){.op = OP_PASS, .next = runtime.roots.finish}));
    t->roots.where = 0;
    return make_closure(t, emit(t, (code){.op = OP_CLOSE, .operand = FALSE, .other = body}), NULL);
}

value compile_next(interp *t, value from) {
    value where, form = read_datum(t, from, &where);
    return form == END_OF_FILE ? form : compile_procedure(t, form, where);
}

// For eval and load, in the prelude. Their errors are the program's, and carry no primitive's name.
PRIMITIVE(compile_datum, "%compile", 1, 1) {
    t->primitive = NULL;
    return compile_procedure(t, arg[0], 0);
}
PRIMITIVE(compile_from_port, "%compile-next", 1, 1) {
    t->primitive = NULL;
    return compile_next(t, arg[0]);
}
