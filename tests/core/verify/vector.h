// A growable array whose slots lie outside the heap.
#ifndef LULL_TESTS_CORE_VERIFY_VECTOR_H
#define LULL_TESTS_CORE_VERIFY_VECTOR_H

#include <stdatomic.h>
#include <string.h>

#include "tests/support/nodes.h"

typedef struct {
    _Atomic size_t count;
    void *slots[];
} buffer;

typedef struct {
    _Atomic(buffer *) items;
} vector;

static inline void trace_vector(const void *object, lull_tracer *tracer) {
    buffer *items = ((const vector *)object)->items;
    if (items) lull_trace_slots(tracer, items->slots, items->count);
}

static inline vector *vector_new(lull_heap *heap, lull_thread *self) {
    return lull_alloc(self, define(heap, (lull_layout){.name = "vector", .trace = trace_vector}), sizeof(vector));
}

// Moves the slots to a buffer with one more, and returns that one.
static inline void **vector_grow(lull_thread *self, vector *list) {
    buffer *old = list->items;
    size_t count = old ? old->count : 0;
    buffer *grown = calloc(1, sizeof *grown + (count + 1) * sizeof(void *));
    CHECK(grown);
    if (old) memcpy(grown->slots, old->slots, count * sizeof(void *));
    grown->count = count + 1;
    list->items = grown;
    if (old) lull_defer_free(self, old, free);
    return &grown->slots[count];
}

static inline void vector_clear(lull_thread *self, vector *list) {
    buffer *items = list->items;
    lull_fill(self, list, items->slots, NULL, items->count);
    list->items = NULL;
    lull_defer_free(self, items, free);
}

#endif
