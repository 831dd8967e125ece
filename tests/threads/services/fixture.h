#ifndef LULL_TESTS_THREADS_SERVICES_FIXTURE_H
#define LULL_TESTS_THREADS_SERVICES_FIXTURE_H

#include "tests/support/weakly.h"

typedef struct {
    _Atomic size_t runs, on_main;
    pthread_t main;
} tally;

static inline tally tally_here(void) { return (tally){.main = pthread_self()}; }

static inline void count_run(lull_thread *self, void *object, void *data) {
    (void)self, (void)object;
    tally *counts = data;
    counts->on_main += pthread_equal(pthread_self(), counts->main) != 0;
    counts->runs++;
}

// Makes that many objects with a finalizer each, and keeps none.
static inline void drop_finalizable(lull_heap *heap, size_t count, lull_finalizer fn, void *data, unsigned flags) {
    lull_thread *self = lull_current(heap);
    lull_type type = node_type(heap);
    for (size_t id = 0; id < count; id++) CHECK(!lull_finalizer_add(self, node_new(self, type, id), fn, data, flags));
}

#endif
