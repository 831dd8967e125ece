// What the tests of weak references and of finalizers share. They use precise roots, so that counts are exact.
#ifndef LULL_TESTS_SUPPORT_WEAKLY_H
#define LULL_TESTS_SUPPORT_WEAKLY_H

#include "mutators.h"

#include <string.h>

// Keeps an object for as long as the heap lasts.
static inline void *rooted(lull_thread *self, void *object) {
    CHECK(object && lull_handle_new(self, object));
    return object;
}

static inline void **rooted_array(lull_heap *heap, size_t count) {
    lull_thread *self = lull_current(heap);
    return rooted(self, lull_alloc(self, array_type(heap), count * sizeof(void *)));
}

static inline void *array_set(lull_thread *self, void **array, size_t index, void *value) {
    lull_store(self, array, &array[index], value);
    return value;
}

static inline bool error_has(const char *text) { return strstr(lull_last_error(), text); }

enum { MOST_MUTATORS = 4 };

typedef struct {
    void (*body)(lull_thread *self, size_t index, void *data);
    void *data;
    _Atomic size_t started, finished;
} mutator_group;

static inline void run_group_member(lull_thread *self, mutator *own) {
    mutator_group *group = own->data;
    group->body(self, group->started++, group->data);
    group->finished++;
}

// Runs body on that many threads, while the caller runs young and full cycles back to back, and its finalizers.
static inline void run_beside_cycles(lull_heap *heap, size_t count, void (*body)(lull_thread *, size_t, void *),
                                     void *data) {
    lull_thread *self = lull_current(heap);
    mutator_group group = {.body = body, .data = data};
    mutator threads[MOST_MUTATORS];
    for (size_t i = 0; i < count; i++) {
        threads[i] = (mutator){heap, run_group_member, &group, .options.flags = LULL_PRECISE_ROOTS};
        mutator_start(&threads[i]);
    }
    for (size_t cycle = 0; group.finished < count; cycle++) {
        (cycle % 3 ? lull_collect_young : lull_collect)(self);
        lull_finalizers_run(self);
    }
    for (size_t i = 0; i < count; i++) mutator_join(self, &threads[i]);
}

// For such a body's loop: it goes on until it has made enough steps and has met enough cycles.
static inline bool keeps_going(const lull_heap *heap, size_t step) {
    return step < SCALED(20000, 2000) || step % 256 || stats_of(heap).runs < SCALED(20, 8);
}

#endif
