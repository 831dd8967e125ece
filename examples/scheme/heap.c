// The heap, its types and its roots; the basic constructors; interned symbols.
#include <stdlib.h>
#include <string.h>

#include "scheme.h"

struct runtime runtime;
primitive *primitives;

enum { DEFAULT_STACK_LIMIT = 4 << 20 }; // words: about a million nested calls

// GC: a layout tells the collector which words are slots. One type serves objects of any size.
bool heap_create(void) {
    const struct {
        lull_type *type;
        lull_layout layout;
    } types[] = {
        {&runtime.bytes, {.name = "bytes"}}, // never scanned
        {&runtime.words, {.name = "words", .flags = LULL_ALL_REFS}},
        {&runtime.stack,
         {.name = "continuation", .flags = LULL_ALL_REFS, .first_ref = offsetof(continuation, stack) / sizeof(value)}},
        {&runtime.code,
         {.name = "code",
          .ref_words = LULL_REF(code, next) | LULL_REF(code, other) | LULL_REF(code, operand) | LULL_REF(code, where) |
                       LULL_REF(code, owner)}},
        {&runtime.record, {.name = "record", .ref_words = 1}},
    };
    if (lull_heap_create(&(lull_options){0}, &runtime.heap) != LULL_OK) return false;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (lull_type_define(runtime.heap, &types[i].layout, types[i].type) != LULL_OK) return false;
    return lull_roots_add(runtime.heap, &runtime.roots, sizeof runtime.roots / sizeof(value)) == LULL_OK;
}

// GC: called only while the thread is at a safepoint or native. So the machine pushes with plain stores, and
// may reallocate its stack. What lies above `height` is stale, and is not reported.
static void trace_interp(void *data, lull_tracer *tracer) {
    const interp *t = data;
    lull_trace_slots(tracer, &t->roots, sizeof t->roots / sizeof(value));
    lull_trace_slots(tracer, t->stack, t->height);
}

// GC: a thread attaches before it touches a slot, and from then on must reach safepoints.
bool interp_attach(interp *t, const char *name) {
    *t = (interp){.stack_limit = DEFAULT_STACK_LIMIT};
    lull_thread_options options = {.name = name, .trace_roots = trace_interp, .data = t};
    if (lull_attach(runtime.heap, &options, &t->gc) != LULL_OK) return false;
    lull_profile_frames(t->gc, read_call_stack, t);
    return true;
}

void interp_detach(interp *t) {
    memset(&t->roots, 0, sizeof t->roots); // GC: they stop being roots, so they would dangle
    lull_detach(t->gc); // GC: before the free, since it is a safepoint, where trace_interp may still run
    free(t->stack);
}

// GC: NULL means that a full cycle left no room under the hard limit. The heap is intact, and a program that
// catches the error and drops some data can go on.
void *checked(interp *t, void *fresh) {
    if (!fresh) raise_value(t, runtime.roots.out_of_memory);
    return fresh;
}

// GC: a safepoint, as is everything that calls it.
void *allocate(interp *t, lull_type type, size_t size) { return checked(t, lull_alloc(t->gc, type, size)); }

// GC: a thread's newest object takes plain stores until the next safepoint. So each constructor has its
// parts in hand before it allocates, and fills the object at once.
value cons(interp *t, value first, value rest) {
    pair *cell = allocate(t, runtime.words, sizeof *cell);
    *cell = (pair){first, rest};
    return tag(PAIR, cell);
}

value make_real(interp *t, double x) {
    double *box = allocate(t, runtime.bytes, sizeof *box);
    *box = x;
    return tag(REAL, box);
}

// Bytes that are not UTF-8, as in a file's name or a message that was cut short, become question marks.
// GC: `bytes` may point into the middle of another string, which keeps that one alive.
value make_string(interp *t, const char *bytes, size_t size) {
    string *s = allocate(t, runtime.bytes, sizeof *s + size + 1); // zeroed, so terminated
    if (size) memcpy(s->bytes, bytes, size);
    for (; s->size < size; s->length++) {
        char *next = s->bytes + s->size;
        if (utf8_decode(next, size - s->size) < 0) *next = '?';
        s->size += utf8_size(*next);
    }
    return tag(STRING, s);
}

static symbol *new_symbol(interp *t, const char *bytes, size_t size) {
    value name = make_string(t, bytes, size);
    symbol *s = allocate(t, runtime.words, sizeof *s);
    s->name = name;
    return s;
}

value make_symbol(interp *t, const char *name) { return tag(SYMBOL, new_symbol(t, name, strlen(name))); }

typedef struct {
    const char *bytes;
    size_t size;
} spelling;

static uint64_t hash_spelling(const void *key, void *data UNUSED) {
    const spelling *name = key;
    uint64_t hash = 0;
    for (size_t i = 0; i < name->size; i++) hash = hash * 131 + (unsigned char)name->bytes[i];
    return hash;
}

// GC: runs under the set's lock, so it neither allocates nor raises.
static bool is_spelled(const void *member, const void *key, void *data UNUSED) {
    const string *has = string_of(((const symbol *)member)->name);
    const spelling *wanted = key;
    return has->size == wanted->size && memcmp(has->bytes, wanted->bytes, has->size) == 0;
}

// GC: the set is weak, so unused symbols are collected. If two threads add one name, both get the winner.
value intern(interp *t, const char *bytes, size_t size) {
    spelling key = {size ? bytes : "", size};
    void *found = lull_intern_set_find(t->gc, runtime.roots.symbols, &key);
    if (!found) found = checked(t, lull_intern_set_add(t->gc, runtime.roots.symbols, &key, new_symbol(t, bytes, size)));
    return tag(SYMBOL, found);
}

value symbol_named(interp *t, const char *name) { return intern(t, name, strlen(name)); }

// GC: a symbol with a meaning must outlive its last mention, since source that is read later may name it.
void keep_symbol(interp *t, value name) {
    pair *head = untag(runtime.roots.kept), *cell = untag(cons(t, name, NIL));
    value rest;
    do { // GC: compare-and-swap has a barrier too
        rest = load(&head->cdr);
        store(t, cell, &cell->cdr, rest);
    } while (!lull_compare_exchange(t->gc, head, &head->cdr, (void *)rest, (void *)tag(PAIR, cell)));
}

void define_global(interp *t, value name, value v) {
    symbol *s = untag(name);
    if (!load(&s->global)) keep_symbol(t, name);
    store(t, s, &s->global, v);
}

// GC: registered roots take plain stores.
void heap_install(interp *t) {
    const char *message = "out of memory: the heap is at its limit";
    runtime.roots.out_of_memory = make_error(t, make_string(t, message, strlen(message)), NIL, 0);
    lull_intern_options by_name = {.hash = hash_spelling, .equal = is_spelled};
    runtime.roots.symbols = checked(t, lull_intern_set_new(t->gc, &by_name));
    runtime.roots.locations = checked(t, lull_weak_map_new(t->gc));
    runtime.roots.kept = cons(t, FALSE, NIL);
    for (const primitive *p = primitives; p; p = p->next) define_global(t, symbol_named(t, p->name), tag(PRIMITIVE, p));
}
