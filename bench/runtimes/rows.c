#include "bench/runtimes/rows.h"

static lull_type define(lull_heap *heap, lull_layout layout) {
    lull_type type;
    require(lull_type_define(heap, &layout, &type) == LULL_OK);
    return type;
}

static inline void *allocate(lull_thread *self, lull_type type, size_t bytes) {
    void *object = lull_alloc(self, type, bytes);
    if (!object) require(false);
    return object;
}

// ---- Short strings, all distinct and soon dead ----

static uint64_t *new_string(lull_thread *self, lull_type type, uint64_t text) {
    uint64_t *made = allocate(self, type, 32);
    *made = text;
    return made;
}

static void plain_strings(lull_heap *heap, lull_thread *self, size_t count) {
    lull_type type = define(heap, (lull_layout){.name = "string"});
    for (uint64_t i = 0; i < count; i++) lull_keep_alive(new_string(self, type, i));
}

static uint64_t hash_text(const void *text, void *data) {
    (void)data;
    return *(const uint64_t *)text;
}

static bool has_text(const void *string, const void *text, void *data) {
    return hash_text(string, data) == hash_text(text, data);
}

static void interned_strings(lull_heap *heap, lull_thread *self, size_t count) {
    lull_type type = define(heap, (lull_layout){.name = "string"});
    lull_intern_set *set = lull_intern_set_new(self, &(lull_intern_options){.hash = hash_text, .equal = has_text});
    require(set);
    for (uint64_t i = 0; i < count; i++)
        if (!lull_intern_set_find(self, set, &i))
            require(lull_intern_set_add(self, set, &i, new_string(self, type, i)));
}

// ---- Finalizers, from adding to running ----

static void count_one(lull_thread *self, void *object, void *ran) {
    (void)self;
    (void)object;
    ++*(size_t *)ran;
}

static void finalize_all(lull_heap *heap, lull_thread *self, size_t count, unsigned flags) {
    lull_type type = define(heap, (lull_layout){.name = "resource"});
    require(lull_finalizers_designate(self) == LULL_OK);
    size_t ran = 0;
    for (size_t i = 0; i < count; i++) {
        require(lull_finalizer_add(self, allocate(self, type, 32), count_one, &ran, flags) == LULL_OK);
        if (lull_finalizers_due(self)) lull_finalizers_drain(self);
    }
    lull_collect(self);
    lull_finalizers_drain(self);
    require(ran > count - 100); // stale words keep a few
}

static void finalizers(lull_heap *heap, lull_thread *self, size_t count) { finalize_all(heap, self, count, 0); }

static void ordered_finalizers(lull_heap *heap, lull_thread *self, size_t count) {
    finalize_all(heap, self, count, LULL_FINALIZE_WITH_OBJECT | LULL_FINALIZE_IN_REVERSE | LULL_FINALIZE_AT_DESTROY);
}

// ---- A table of the program's own, whose keys die at once ----

typedef struct {
    void *key, *value;
} entry;

static void trace_entries(const void *table, size_t first, size_t end, lull_tracer *tracer) {
    for (const entry *each = (const entry *)table + first; first++ < end; each++)
        lull_trace_ephemeron(tracer, &each->key, &each->value, 0);
}

// A key takes the first cleared entry near its place. With none, the table doubles. Nothing is looked up, so entries
// are copied without rehashing.
static void weak_keys(lull_heap *heap, lull_thread *self, size_t count) {
    enum { MOST_PROBES = 64 };
    lull_type key_type = define(heap, (lull_layout){.name = "key"});
    lull_type table_type =
        define(heap, (lull_layout){.name = "table", .trace_entries = trace_entries, .entry_bytes = sizeof(entry)});
    size_t capacity = 1024;
    entry *table = allocate(self, table_type, capacity * sizeof *table);
    for (size_t i = 0; i < count; i++) {
        void *key = allocate(self, key_type, 64);
        size_t at = (uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32, probes = 0;
        while (lull_load(&table[at & (capacity - 1)].key) && probes < MOST_PROBES) at += ++probes;
        if (probes == MOST_PROBES) {
            entry *old = table;
            table = allocate(self, table_type, 2 * capacity * sizeof *table);
            for (size_t k = 0; k < capacity; k++) {
                void *kept = (void *)lull_weak_load(self, &old[k].key);
                if (kept) table[2 * k] = (entry){kept, (void *)lull_weak_load(self, &old[k].value)};
            }
            capacity *= 2;
            at = 2 * at + 1;
        }
        lull_store(self, table, &table[at & (capacity - 1)].key, key);
        lull_store(self, table, &table[at & (capacity - 1)].value, (void *)1);
    }
}

// ---- Appending values of a tag and a payload ----

static void append(lull_heap *heap, lull_thread *self, size_t count) {
    size_t capacity = 4;
    uintptr_t(*items)[2] = allocate(self, define(heap, (lull_layout){.name = "items", .flags = LULL_ALL_REFS}), 64);
    for (size_t i = 0; i < count; i++) {
        if (i == capacity) require((items = lull_realloc(self, items, (capacity *= 2) * sizeof *items)));
        lull_store_word(self, items, &items[i][0], 3);
        lull_store_word(self, items, &items[i][1], i);
        lull_safepoint(self);
    }
}

// ---- Switches ----

typedef struct {
    uintptr_t lulls;
    void *values[15];
} coroutine;

static void trace_coroutine(const void *object, lull_tracer *tracer) {
    const coroutine *traced = object;
    lull_trace_slots(tracer, traced->values, sizeof traced->values / sizeof *traced->values);
}

// Each turn resumes a generator, which makes one value and yields. A generator lasts ten turns.
static void coroutines(lull_heap *heap, lull_thread *self, size_t count) {
    lull_type value_type = define(heap, (lull_layout){.name = "value"});
    lull_type type =
        define(heap, (lull_layout){.name = "coroutine", .flags = LULL_VALUE_STACK, .trace = trace_coroutine});
    coroutine *caller = allocate(self, type, sizeof *caller);
    lull_value_stack_switch(self, caller);
    for (size_t i = 0; i < count; i++) {
        if (i % 10 == 0) caller->values[0] = allocate(self, type, sizeof *caller);
        coroutine *generator = caller->values[0];
        lull_value_stack_switch(self, generator);
        void *made = generator->values[i % 10] = allocate(self, value_type, 16);
        lull_value_stack_switch(self, caller);
        caller->values[1] = made;
    }
}

static void *allocate_one(lull_thread *self, void *type) { return allocate(self, *(lull_type *)type, 16); }

typedef struct {
    lull_thread *selves[2];
    lull_type types[2];
    size_t count;
} two_heaps;

static void *take_turns(void *data) {
    two_heaps *both = data;
    for (size_t i = 0; i < both->count; i++) lull_call_managed(both->selves[i % 2], allocate_one, &both->types[i % 2]);
    return NULL;
}

static void *attach_to_another(void *data) {
    two_heaps *both = data;
    lull_heap *heap;
    require(lull_heap_create(NULL, &heap) == LULL_OK && lull_attach(heap, NULL, &both->selves[1]) == LULL_OK);
    both->types[1] = define(heap, (lull_layout){.name = "value"});
    lull_call_native(both->selves[1], take_turns, both);
    lull_detach(both->selves[1]);
    return NULL;
}

static void heaps_in_turn(lull_heap *heap, lull_thread *self, size_t count) {
    lull_call_native(self, attach_to_another,
                     &(two_heaps){{self}, {define(heap, (lull_layout){.name = "value"})}, count});
}

const row rows[] = {
    {"plain strings", 5000000, plain_strings}, {"interned strings", 5000000, interned_strings},
    {"finalizers", 3000000, finalizers},       {"ordered finalizers", 3000000, ordered_finalizers},
    {"weak keys", 3000000, weak_keys},         {"append", 16000000, append},
    {"coroutine turns", 3000000, coroutines},  {"heaps in turn", 3000000, heaps_in_turn},
};
const size_t row_count = sizeof rows / sizeof *rows;
