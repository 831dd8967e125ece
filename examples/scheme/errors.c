// Raising, catching and reporting errors.
#include <stdarg.h>
#include <string.h>

#include "scheme.h"

enum { MESSAGE_BYTES = 512 };

// GC: a longjmp is safe between managed frames. It must not leave a native call, so those only return codes.
bool attempt(interp *t, void (*action)(interp *, value), value argument) {
    jmp_buf here, *outer = t->escape;
    t->escape = &here;
    if (setjmp(here)) {
        t->escape = outer;
        return false;
    }
    action(t, argument);
    t->escape = outer;
    return true;
}

// The prelude has no locations, so an error inside it is put down to the nearest call from the program.
static value current_location(const interp *t) {
    if (t->roots.where) return t->roots.where;
    if (t->roots.pc && t->roots.pc->where) return t->roots.pc->where;
    for (size_t i = t->height; i-- > 0;) {
        const code *call = is(CODE, t->stack[i]) ? untag(t->stack[i]) : NULL;
        if (call && call->where) return call->where;
    }
    return 0;
}

void raise_again(interp *t) {
    t->roots.where = 0;
    t->primitive = NULL;
    t->nesting = 0;
    longjmp(*t->escape, 1);
}

void raise_value(interp *t, value raised) {
    value origin = is(ERROR, raised) ? ((error_object *)untag(raised))->where : 0;
    t->roots.raised = raised;
    t->roots.raised_where = origin ? origin : current_location(t);
    raise_again(t);
}

value make_error(interp *t, value message, value irritants, value where) {
    error_object *error = allocate(t, runtime.words, sizeof *error);
    *error = (error_object){message, irritants, where};
    return tag(ERROR, error);
}

static _Noreturn void raise_error(interp *t, const char *message, value irritants) {
    text all = {0};
    if (t->primitive) {
        text_put(t, &all, t->primitive);
        text_put(t, &all, ": ");
    }
    text_put(t, &all, message);
    raise_value(t, make_error(t, make_string(t, all.bytes, all.size), irritants, current_location(t)));
}

void fail(interp *t, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    raise_error(t, message, NIL);
}

void fail_on(interp *t, const char *message, value culprit) { raise_error(t, message, LIST(t, culprit)); }

const char *kind_name(kind k) {
    static const char *const names[CONSTANT + 1] = {
        [PAIR] = "pair",         [STRING] = "string",       [SYMBOL] = "symbol",       [VECTOR] = "vector",
        [CLOSURE] = "procedure", [PRIMITIVE] = "procedure", [ERROR] = "error",         [PORT] = "port",
        [THREAD] = "thread",     [MUTEX] = "mutex",         [CONDITION] = "condition", [TABLE] = "weak-table",
        [INTEGER] = "integer",   [CHARACTER] = "character", [REAL] = "number",         [CONTINUATION] = "procedure",
        [KEYWORD] = "keyword"};
    return names[k] ? names[k] : "constant";
}

void fail_kind(interp *t, kind wanted, value got) {
    char message[MESSAGE_BYTES];
    const char *name = kind_name(wanted);
    snprintf(message, sizeof message, "expected %s %s, got", strchr("aeiou", *name) ? "an" : "a", name);
    fail_on(t, message, got);
}

void descend(interp *t) {
    if (++t->nesting > MAX_NESTING) fail(t, "nested more than %d deep, or circular", MAX_NESTING);
    lull_safepoint(t->gc); // GC: a walk that does not allocate must poll, or it holds up every other thread
}

// GC: stderr may block, so this runs in the native state.
static void *write_report(void *line) {
    fflush(stdout);
    fprintf(stderr, "%s\n", (const char *)line);
    return NULL;
}

// It allocates nothing and cannot raise, so it can report a full heap or a circular culprit.
void report(interp *t, const char *prefix) {
    char line[2 * MESSAGE_BYTES] = "";
    text out = {.bytes = line, .capacity = sizeof line - sizeof "...", .is_fixed = true};
    value raised = t->roots.raised, where = t->roots.raised_where;
    if (where) {
        print(t, &out, car(t, where), false);
        text_put(t, &out, ":");
        print(t, &out, cdr(t, where), false);
        text_put(t, &out, ": ");
    }
    text_put(t, &out, prefix);
    if (is(ERROR, raised)) {
        const error_object *error = untag(raised);
        print(t, &out, error->message, false);
        for (value rest = error->irritants; is(PAIR, rest) && !out.is_cut; rest = cdr(t, rest)) {
            text_put(t, &out, " ");
            print(t, &out, car(t, rest), true);
        }
    } else {
        text_put(t, &out, raised ? "uncaught raise of " : "out of memory: the heap's limit is too small to start");
        if (raised) print(t, &out, raised, true);
    }
    if (out.is_cut) memcpy(line + out.size, "...", sizeof "...");
    lull_call_native(t->gc, write_report, line);
}

static const error_object *expect_error(interp *t, value v) { return expect(t, ERROR, v); }

PRIMITIVE(raise_any, "raise", 1, 1) { raise_value(t, arg[0]); }
PRIMITIVE(raise_new, "error", 1, MANY) {
    raise_value(t, make_error(t, arg[0], list_of(t, count - 1, arg + 1, NIL), current_location(t)));
}
PRIMITIVE(error_message, "error-object-message", 1, 1) { return expect_error(t, arg[0])->message; }
PRIMITIVE(error_irritants, "error-object-irritants", 1, 1) { return expect_error(t, arg[0])->irritants; }
