// Growable vectors.
//
// Each operation loads the vector's store once, and checks against that store's own length. Threads that race
// may lose an element, but never reach past the end.
//
// GC: a store is a heap object, so one that has been outgrown lives for as long as any thread still uses it.
#include "scheme.h"

static vector_store *make_store(interp *t, size_t capacity, size_t length) {
    vector_store *items = allocate(t, runtime.words, sizeof *items + capacity * sizeof(value));
    items->capacity = integer((int64_t)capacity);
    items->length = integer((int64_t)length);
    return items;
}

static value wrap(interp *t, vector_store *items) {
    vector *v = allocate(t, runtime.words, sizeof *v);
    v->store = (value)items;
    return tag(VECTOR, v);
}

value list_to_vector(interp *t, value list) {
    value reversed = reverse_onto(t, list, NIL); // a private copy, whose length cannot change
    size_t length = (size_t)list_length(t, reversed);
    vector_store *items = make_store(t, length, length);
    value whole = wrap(t, items); // GC: this ends the time for plain stores, though no other thread sees the store
    for (; length; reversed = cdr(t, reversed)) {
        lull_safepoint(t->gc); // GC: the loop does not allocate
        store(t, items, &items->slots[--length], car(t, reversed));
    }
    return whole;
}

value vector_to_list(interp *t, value v) {
    const vector_store *items = store_of(t, v);
    value list = NIL;
    for (size_t i = length_of(items); i-- > 0;) list = cons(t, load(&items->slots[i]), list);
    return list;
}

PRIMITIVE(from_list, "list->vector", 1, 1) { return list_to_vector(t, arg[0]); }
PRIMITIVE(to_list, "vector->list", 1, 1) { return vector_to_list(t, arg[0]); }
PRIMITIVE(from_arguments, "vector", 0, MANY) { return list_to_vector(t, list_of(t, count, arg, NIL)); }
PRIMITIVE(vector_length, "vector-length", 1, 1) { return integer((int64_t)length_of(store_of(t, arg[0]))); }

PRIMITIVE(make_vector, "make-vector", 1, 2) {
    size_t length = expect_index(t, arg[0], INTEGER_MAX);
    if (length > INTEGER_MAX / sizeof(value)) raise_value(t, runtime.roots.out_of_memory); // its size would wrap
    vector_store *items = make_store(t, length, length);
    lull_fill(t->gc, items, items->slots, (void *)(count > 1 ? arg[1] : integer(0)), length);
    return wrap(t, items);
}

PRIMITIVE(vector_ref, "vector-ref", 2, 2) {
    const vector_store *items = store_of(t, arg[0]);
    return load(&items->slots[expect_index(t, arg[1], length_of(items))]);
}

PRIMITIVE(vector_set, "vector-set!", 3, 3) {
    vector_store *items = store_of(t, arg[0]);
    // GC: the holder is the store, in which the slot lies, and not the vector.
    store(t, items, &items->slots[expect_index(t, arg[1], length_of(items))], arg[2]);
    return NOTHING;
}

PRIMITIVE(vector_push, "vector-push!", 2, 2) {
    vector_store *items = store_of(t, arg[0]);
    size_t length = length_of(items);
    if (length == (size_t)integer_of(items->capacity)) {
        vector *v = untag(arg[0]);
        vector_store *larger = make_store(t, 2 * length + 2, length);
        lull_copy(t->gc, larger, larger->slots, items->slots, length); // GC: not memcpy; others may be writing
        store(t, v, &v->store, (value)larger);
        items = larger;
    }
    store(t, items, &items->slots[length], arg[1]); // before the length, so that no reader finds it empty
    store(t, items, &items->length, integer((int64_t)length + 1));
    return NOTHING;
}

PRIMITIVE(vector_pop, "vector-pop!", 1, 1) {
    vector_store *items = store_of(t, arg[0]);
    size_t length = length_of(items);
    if (!length) fail(t, "the vector is empty");
    value last = load(&items->slots[--length]);
    store(t, items, &items->length, integer((int64_t)length));
    store(t, items, &items->slots[length], NOTHING); // GC: spare slots are scanned too, and would keep it alive
    return last;
}
