// Pairs, lists, equality and the type predicates.
#include <string.h>

#include "scheme.h"

// Brent's method: the mark moves up at each power of two.
bool comes_round(interp *t, cycle_check *check, value position) {
    lull_safepoint(t->gc); // GC: a long walk that does not allocate must poll
    if (position == check->mark) return true;
    check->steps++;
    if (!(check->steps & (check->steps - 1))) check->mark = position;
    return false;
}

int64_t list_length(interp *t, value list) {
    cycle_check check = {0};
    for (; is(PAIR, list); list = cdr(t, list))
        if (comes_round(t, &check, list)) return -1;
    return list == NIL ? (int64_t)check.steps : -1;
}

static void step_along(interp *t, cycle_check *check, value position, value list) {
    if (!is(PAIR, position) || comes_round(t, check, position)) fail_on(t, "expected a list, got", list);
}

value list_of(interp *t, size_t count, const value *items, value tail) {
    while (count) tail = cons(t, items[--count], tail);
    return tail;
}

value reverse_onto(interp *t, value list, value tail) {
    cycle_check check = {0};
    for (value rest = list; rest != NIL; rest = cdr(t, rest)) {
        step_along(t, &check, rest, list);
        tail = cons(t, car(t, rest), tail);
    }
    return tail;
}

value drop(interp *t, value list, size_t count) {
    for (; count; count--, lull_safepoint(t->gc)) list = cdr(t, list);
    return list;
}

static bool eqv(value a, value b) {
    return a == b || (is(REAL, a) && is(REAL, b) && memcmp(untag(a), untag(b), sizeof(double)) == 0);
}

static bool equal(interp *t, value a, value b);

static bool equal_vectors(interp *t, const vector_store *a, const vector_store *b) {
    size_t length = length_of(a);
    bool same = length == length_of(b);
    for (size_t i = 0; same && i < length; i++) same = equal(t, load(&a->slots[i]), load(&b->slots[i]));
    return same;
}

static bool equal(interp *t, value a, value b) {
    bool same = true, a_loops = false, b_loops = false;
    cycle_check a_check = {0}, b_check = {0};
    descend(t);
    for (; same && a != b && is(PAIR, a) && is(PAIR, b); a = cdr(t, a), b = cdr(t, b)) {
        a_loops = a_loops || comes_round(t, &a_check, a);
        b_loops = b_loops || comes_round(t, &b_check, b);
        if (a_loops && b_loops) fail(t, "cannot compare two circular lists");
        same = equal(t, car(t, a), car(t, b));
    }
    if (same && !eqv(a, b)) {
        if (is(STRING, a) && is(STRING, b))
            same = compare_strings(untag(a), untag(b)) == 0;
        else
            same = is(VECTOR, a) && is(VECTOR, b) && equal_vectors(t, store_of(t, a), store_of(t, b));
    }
    t->nesting--;
    return same;
}

PRIMITIVE(is_eq, "eq?", 2, 2) { return boolean(arg[0] == arg[1]); }
PRIMITIVE(is_eqv, "eqv?", 2, 2) { return boolean(eqv(arg[0], arg[1])); }
PRIMITIVE(is_equal, "equal?", 2, 2) { return boolean(equal(t, arg[0], arg[1])); }
PRIMITIVE(is_false, "not", 1, 1) { return boolean(arg[0] == FALSE); }
PRIMITIVE(is_null, "null?", 1, 1) { return boolean(arg[0] == NIL); }
PRIMITIVE(is_list, "list?", 1, 1) { return boolean(list_length(t, arg[0]) >= 0); }
PRIMITIVE(is_eof, "eof-object?", 1, 1) { return boolean(arg[0] == END_OF_FILE); }
PRIMITIVE(is_callable, "procedure?", 1, 1) { return boolean(is_procedure(arg[0])); }

#define PREDICATE(name, of_kind) \
    PRIMITIVE(is_##of_kind, name, 1, 1) { return boolean(is(of_kind, arg[0])); }
PREDICATE("pair?", PAIR)
PREDICATE("exact-integer?", INTEGER)
PREDICATE("inexact?", REAL)
PREDICATE("char?", CHARACTER)
PREDICATE("string?", STRING)
PREDICATE("symbol?", SYMBOL)
PREDICATE("vector?", VECTOR)
PREDICATE("error-object?", ERROR)
PREDICATE("port?", PORT)
PREDICATE("thread?", THREAD)
PREDICATE("mutex?", MUTEX)
PREDICATE("weak-table?", TABLE)

PRIMITIVE(make_pair, "cons", 2, 2) { return cons(t, arg[0], arg[1]); }
PRIMITIVE(get_car, "car", 1, 1) { return car(t, arg[0]); }
PRIMITIVE(get_cdr, "cdr", 1, 1) { return cdr(t, arg[0]); }
PRIMITIVE(set_car, "set-car!", 2, 2) {
    pair *cell = expect(t, PAIR, arg[0]);
    store(t, cell, &cell->car, arg[1]);
    return NOTHING;
}
PRIMITIVE(set_cdr, "set-cdr!", 2, 2) {
    pair *cell = expect(t, PAIR, arg[0]);
    store(t, cell, &cell->cdr, arg[1]);
    return NOTHING;
}

PRIMITIVE(make_list, "list", 0, MANY) { return list_of(t, count, arg, NIL); }
PRIMITIVE(reverse, "reverse", 1, 1) { return reverse_onto(t, arg[0], NIL); }
PRIMITIVE(list_tail, "list-tail", 2, 2) { return drop(t, arg[0], expect_index(t, arg[1], INTEGER_MAX)); }
PRIMITIVE(get_length, "length", 1, 1) {
    int64_t length = list_length(t, arg[0]);
    if (length < 0) fail_on(t, "expected a list, got", arg[0]);
    return integer(length);
}
PRIMITIVE(append, "append", 0, MANY) {
    value result = count ? arg[--count] : NIL;
    while (count) result = reverse_onto(t, reverse_onto(t, arg[--count], NIL), result);
    return result;
}
PRIMITIVE(memv, "memv", 2, 2) {
    cycle_check check = {0};
    for (value rest = arg[1]; rest != NIL; rest = cdr(t, rest)) {
        step_along(t, &check, rest, arg[1]);
        if (eqv(arg[0], car(t, rest))) return rest;
    }
    return FALSE;
}
