// Rewrites the derived special forms into the core forms that compile.c knows.
//
// A rewritten form holds keywords and primitives themselves, not their names, and its temporaries are
// uninterned. So no variable of the program can change its meaning.
#include <string.h>

#include "scheme.h"

enum { LET = FIRST_DERIVED, LET_STAR, LETREC, LETREC_STAR, DO, COND, CASE, AND, WHEN, UNLESS, GUARD, QUASIQUOTE };

void check_form(interp *t, value form, int64_t least, int64_t most) {
    int64_t length = list_length(t, form);
    if (length < least || length > most) fail_on(t, "bad syntax:", form);
}

static bool is_named(value v, const char *name) { return is(SYMBOL, v) && strcmp(symbol_name(v), name) == 0; }

static value builtin(const char *name) {
    const primitive *p = primitives;
    while (p && strcmp(p->name, name) != 0) p = p->next;
    return tag(PRIMITIVE, p);
}

static value bind(interp *t, value name, value init, value body) {
    return LIST(t, LIST(t, FORM(LAMBDA), LIST(t, name), body), init);
}

static value reversed_bindings(interp *t, value bindings, int64_t most) {
    check_form(t, bindings, 0, ANY_LENGTH);
    value reversed = reverse_onto(t, bindings, NIL);
    for (value rest = reversed; rest != NIL; rest = cdr(t, rest)) check_form(t, nth(t, rest, 0), 2, most);
    return reversed;
}

static value expand_let(interp *t, value form) {
    value name = nth(t, form, 1), names = NIL, inits = NIL;
    if (is(SYMBOL, name)) check_form(t, form, 4, ANY_LENGTH);
    value rest = drop(t, form, is(SYMBOL, name) ? 2 : 1);
    for (value b = reversed_bindings(t, car(t, rest), 2); b != NIL; b = cdr(t, b)) {
        names = cons(t, nth(t, car(t, b), 0), names);
        inits = cons(t, nth(t, car(t, b), 1), inits);
    }
    value procedure = LIST_ONTO(t, cdr(t, rest), FORM(LAMBDA), names);
    if (is(SYMBOL, name)) procedure = LIST(t, FORM(LETREC), LIST(t, LIST(t, name, procedure)), name);
    return cons(t, procedure, inits);
}

static value expand_let_star(interp *t, value form) {
    value result = LIST_ONTO(t, drop(t, form, 2), FORM(LET), NIL);
    for (value b = reversed_bindings(t, nth(t, form, 1), 2); b != NIL; b = cdr(t, b))
        result = LIST(t, FORM(LET), LIST(t, car(t, b)), result);
    return result;
}

static value expand_letrec(interp *t, value form) {
    value body = LIST(t, LIST_ONTO(t, drop(t, form, 2), FORM(LET), NIL));
    for (value b = reversed_bindings(t, nth(t, form, 1), 2); b != NIL; b = cdr(t, b))
        body = cons(t, cons(t, FORM(DEFINE), car(t, b)), body);
    return LIST_ONTO(t, body, FORM(LET), NIL);
}

static value expand_do(interp *t, value form) {
    value loop = make_symbol(t, "do"), bindings = NIL, steps = NIL, end = nth(t, form, 2);
    check_form(t, end, 1, ANY_LENGTH);
    for (value b = reversed_bindings(t, nth(t, form, 1), 3); b != NIL; b = cdr(t, b)) {
        value binding = car(t, b);
        bindings = cons(t, LIST(t, nth(t, binding, 0), nth(t, binding, 1)), bindings);
        steps = cons(t, nth(t, binding, drop(t, binding, 2) == NIL ? 0 : 2), steps);
    }
    value again = LIST(t, FORM(BEGIN), cons(t, FORM(BEGIN), drop(t, form, 3)), cons(t, loop, steps));
    return LIST(t, FORM(LET), loop, bindings, LIST(t, FORM(IF), car(t, end), cons(t, FORM(BEGIN), cdr(t, end)), again));
}

// Folds the clauses, last first, into nested ifs. With a key they are the clauses of a case.
static value expand_clauses(interp *t, value clauses, value key, value otherwise) {
    value result = otherwise;
    for (value rest = reverse_onto(t, clauses, NIL); rest != NIL; rest = cdr(t, rest)) {
        value clause = car(t, rest);
        check_form(t, clause, key ? 2 : 1, ANY_LENGTH);
        value test = car(t, clause), body = cdr(t, clause);
        if (is_named(test, "else")) {
            if (result != otherwise) fail_on(t, "else must be the last clause:", clause);
            test = TRUE;
        } else if (key) {
            check_form(t, test, 0, ANY_LENGTH);
            test = LIST(t, builtin("memv"), key, LIST(t, FORM(QUOTE), test));
        }
        if (body == NIL) {
            result = LIST(t, FORM(OR), test, result);
        } else if (is_named(car(t, body), "=>")) {
            check_form(t, clause, 3, 3);
            value it = make_symbol(t, "it");
            result = bind(t, it, test, LIST(t, FORM(IF), it, LIST(t, nth(t, body, 1), key ? key : it), result));
        } else {
            result = LIST(t, FORM(IF), test, cons(t, FORM(BEGIN), body), result);
        }
    }
    return result;
}

static value expand_cond(interp *t, value form) { return expand_clauses(t, cdr(t, form), 0, NOTHING); }

static value expand_case(interp *t, value form) {
    value key = make_symbol(t, "key");
    return bind(t, key, nth(t, form, 1), expand_clauses(t, drop(t, form, 2), key, NOTHING));
}

static value expand_and(interp *t, value form) {
    if (cdr(t, form) == NIL) return TRUE;
    if (drop(t, form, 2) == NIL) return nth(t, form, 1);
    return LIST(t, FORM(IF), nth(t, form, 1), cons(t, FORM(AND), drop(t, form, 2)), FALSE);
}

static value expand_when(interp *t, value form) {
    return LIST(t, FORM(IF), nth(t, form, 1), cons(t, FORM(BEGIN), drop(t, form, 2)));
}

static value expand_unless(interp *t, value form) {
    return LIST(t, FORM(IF), nth(t, form, 1), NOTHING, cons(t, FORM(BEGIN), drop(t, form, 2)));
}

static value expand_guard(interp *t, value form) {
    value head = nth(t, form, 1);
    check_form(t, head, 1, ANY_LENGTH);
    value name = car(t, head), clauses = expand_clauses(t, cdr(t, head), 0, LIST(t, builtin("raise"), name));
    return LIST(t, FORM(TRY), LIST_ONTO(t, drop(t, form, 2), FORM(LET), NIL),
                LIST(t, FORM(LAMBDA), LIST(t, name), clauses));
}

static bool is_marked(interp *t, value v, const char *name) {
    return is(PAIR, v) && is_named(car(t, v), name) && list_length(t, v) == 2;
}

static value quasi(interp *t, value x, int level);

// (a ,@b . c) becomes (append (list `a) b `c).
static value quasi_list(interp *t, value list, int level) {
    value parts = NIL;
    cycle_check check = {0};
    do {
        if (comes_round(t, &check, list)) fail_on(t, "bad syntax:", list);
        value item = car(t, list);
        bool splices = level == 1 && is_marked(t, item, "unquote-splicing");
        parts = cons(t, splices ? nth(t, item, 1) : LIST(t, builtin("list"), quasi(t, item, level)), parts);
        list = cdr(t, list);
    } while (is(PAIR, list) && !is_marked(t, list, "unquote"));
    return cons(t, builtin("append"), reverse_onto(t, parts, LIST(t, quasi(t, list, level))));
}

static value quasi(interp *t, value x, int level) {
    value result;
    descend(t);
    if (is_marked(t, x, "unquote") || is_marked(t, x, "unquote-splicing"))
        result = level == 1 ? nth(t, x, 1) : quasi_list(t, x, level - 1);
    else if (is(PAIR, x))
        result = quasi_list(t, x, level + is_marked(t, x, "quasiquote"));
    else if (is(VECTOR, x))
        result = LIST(t, builtin("list->vector"), quasi(t, vector_to_list(t, x), level));
    else
        result = LIST(t, FORM(QUOTE), x);
    t->nesting--;
    return result;
}

static value expand_quasiquote(interp *t, value form) { return quasi(t, nth(t, form, 1), 1); }

static const struct {
    const char *name;
    int64_t least, most; // the length of the whole form
    value (*expand)(interp *, value form);
} forms[] = {
    [QUOTE] = {"quote", 2, 2, NULL},
    [IF] = {"if", 3, 4, NULL},
    [DEFINE] = {"define", 3, ANY_LENGTH, NULL},
    [SET] = {"set!", 3, 3, NULL},
    [LAMBDA] = {"lambda", 3, ANY_LENGTH, NULL},
    [BEGIN] = {"begin", 1, ANY_LENGTH, NULL},
    [OR] = {"or", 1, ANY_LENGTH, NULL},
    [TRY] = {"%try", 3, 3, NULL}, // (%try body handler)
    [LET] = {"let", 3, ANY_LENGTH, expand_let},
    [LET_STAR] = {"let*", 3, ANY_LENGTH, expand_let_star},
    [LETREC] = {"letrec", 3, ANY_LENGTH, expand_letrec},
    [LETREC_STAR] = {"letrec*", 3, ANY_LENGTH, expand_letrec},
    [DO] = {"do", 3, ANY_LENGTH, expand_do},
    [COND] = {"cond", 2, ANY_LENGTH, expand_cond},
    [CASE] = {"case", 3, ANY_LENGTH, expand_case},
    [AND] = {"and", 1, ANY_LENGTH, expand_and},
    [WHEN] = {"when", 3, ANY_LENGTH, expand_when},
    [UNLESS] = {"unless", 3, ANY_LENGTH, expand_unless},
    [GUARD] = {"guard", 3, ANY_LENGTH, expand_guard},
    [QUASIQUOTE] = {"quasiquote", 2, 2, expand_quasiquote},
};

const char *keyword_name(value keyword) { return forms[payload_of(keyword)].name; }

value expand(interp *t, value keyword, value form) {
    uint32_t index = payload_of(keyword);
    check_form(t, form, forms[index].least, forms[index].most);
    return forms[index].expand ? forms[index].expand(t, form) : 0;
}

void syntax_install(interp *t) {
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        value name = symbol_named(t, forms[i].name);
        symbol *s = untag(name);
        store(t, s, &s->keyword, FORM(i));
        keep_symbol(t, name);
    }
}
