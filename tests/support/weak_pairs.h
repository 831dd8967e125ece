// A weak table of a program's own: an array of pairs, each of which says how it is held.
#ifndef LULL_TESTS_SUPPORT_WEAK_PAIRS_H
#define LULL_TESTS_SUPPORT_WEAK_PAIRS_H

#include "weakly.h"

typedef enum { STRONG, WEAK, LATE, EPHEMERON, LATE_EPHEMERON } holding;

typedef struct {
    void *key, *value;
    _Atomic uintptr_t how; // three words, so that pairs straddle cards and pages
} weak_pair;

typedef struct {
    _Atomic size_t deaths; // of keys
    weak_pair pairs[];
} weak_pairs;

static inline void trace_weak_pairs(const void *object, size_t first, size_t end, lull_tracer *tracer) {
    weak_pairs *table = (weak_pairs *)(uintptr_t)object;
    for (const weak_pair *each = &table->pairs[first]; each < &table->pairs[end]; each++) {
        holding how = (holding)each->how;
        unsigned flags = how == LATE || how == LATE_EPHEMERON ? LULL_WEAK_LATE : 0;
        if (how == STRONG) lull_trace_slot(tracer, &each->key);
        if (how < EPHEMERON) lull_trace_slot(tracer, &each->value);
        if (how != STRONG && (how < EPHEMERON ? lull_trace_weak(tracer, &each->key, flags)
                                              : lull_trace_ephemeron(tracer, &each->key, &each->value, flags)))
            table->deaths++;
    }
}

static inline lull_type weak_pairs_type(lull_heap *heap) {
    return define(heap, (lull_layout){.name = "weak pairs",
                                      .first_ref = 1,
                                      .entry_bytes = sizeof(weak_pair),
                                      .trace_entries = trace_weak_pairs});
}

static inline weak_pairs *weak_pairs_new(lull_thread *self, lull_type type, size_t count) {
    weak_pairs *made = lull_alloc(self, type, sizeof *made + count * sizeof(weak_pair));
    CHECK(made);
    return made;
}

static inline void pair_set(lull_thread *self, weak_pairs *table, size_t index, holding how, void *key, void *value) {
    lull_store(self, table, &table->pairs[index].key, key);
    lull_store(self, table, &table->pairs[index].value, value);
    table->pairs[index].how = how;
}

static inline node *pair_key(lull_thread *self, weak_pairs *table, size_t index) {
    return (node *)lull_weak_load(self, &table->pairs[index].key);
}

static inline node *pair_value(lull_thread *self, weak_pairs *table, size_t index) {
    return (node *)lull_weak_load(self, &table->pairs[index].value);
}

#endif
