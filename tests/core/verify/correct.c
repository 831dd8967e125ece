// What a correct program may do under verify=on.
#include <sys/resource.h>

#include "tests/core/verify/vector.h"
#include "tests/support/mistakes.h"
#include "tests/support/mutators.h"
#include "tests/support/process.h"

PRECISE_TEST(correct, the_check_is_the_second_pause_of_a_concurrent_cycle, "verify=on") {
    lull_collect(self);
    lull_cycle_info cycle = last_cycle(heap);
    if (collector.concurrent)
        cr_assert(cycle.pauses[0].end_ns <= cycle.pauses[1].request_ns &&
                  cycle.pauses[1].start_ns < cycle.pauses[1].end_ns && cycle.pauses[1].end_ns <= cycle.end_ns);
    else
        cr_assert_eq(cycle.pauses[1].end_ns, 0);
}

PRECISE_TEST(correct, integers_whose_targets_are_allocated_later, "verify=on") {
    enum { COUNT = 64 };
    lull_type type = node_type(heap);
    ROOTS(self, void *, root, 4);
    uintptr_t next_cell = (uintptr_t)(root[0] = node_new(self, type, 0)) + NODE_BYTES;
    uintptr_t *initialised = root[1] = lull_alloc(self, array_type(heap), COUNT * sizeof(void *));
    for (size_t i = 0; i < COUNT; i++) initialised[i] = next_cell + i * NODE_BYTES;
    uintptr_t *stored = root[2] = lull_alloc(self, array_type(heap), COUNT * sizeof(void *));
    root[3] = vector_new(heap, self);
    lull_collect(self);
    lull_copy(self, stored, stored, initialised, COUNT);
    for (size_t i = 0; i < COUNT; i++) lull_store_word(self, root[3], vector_grow(self, root[3]), stored[i]);
    for (int round = 0; round < 6; round++) {
        cr_assert_eq((uintptr_t)node_new(self, type, 1), next_cell);
        litter(self, type, COUNT);
        if (!collector.generational) break; // a full cycle keeps them
        lull_collect_young(self);
        cr_assert_eq(last_cycle(heap).swept_count, COUNT + 1);
    }
    lull_collect(self);
    vector_clear(self, root[3]);
}

PRECISE_TEST(correct, integers_that_meet_dead_objects_during_marking, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, void *, root, 5);
    root[0] = gate_new(heap, self);
    node *holder = root[1] = node_new(self, type, 1);
    root[2] = vector_new(heap, self);
    lull_collect(self);
    node *dead = list_new(self, type, 2);
    uint64_t epoch = gate_start_cycle(heap, self, root[0], collector);
    node *newborn = root[3] = node_new(self, array_type(heap), 0);
    newborn->next = root[4] = dead;
    lull_store_word(self, root[2], vector_grow(self, root[2]), (uintptr_t)dead);
    LULL_SET(self, holder, next, dead);
    gate_open(root[0]);
    lull_wait(self, epoch);
    litter(self, type, 100);
    lull_collect_young(self);
    lull_collect(self);
    cr_assert(node_intact(holder, 1));
    vector_clear(self, root[2]);
}

PRECISE_TEST(correct, a_pop_after_longjmp_and_a_reused_handle, "verify=on") {
    lull_frame frames[3];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++) lull_frame_push(self, &frames[i], NULL, 0);
        lull_frame_pop(self, &frames[1 - round]);
        lull_collect(self);
        if (!round) lull_frame_pop(self, &frames[0]);
        lull_handle_free(self, lull_handle_new(self, NULL));
    }
    cr_assert_null(LULL_HEAD(self)->frames);
}

enum { SHARED_SLOTS = 32 };

// Moves nodes, and integers that lie near them, among shared slots and a buffer of its own.
static void shuffle(lull_thread *self, mutator *own) {
    void **shared = own->data;
    lull_type type = node_type(own->heap);
    uint64_t state = random_seed() + (uintptr_t)own->options.data;
    vector *list = vector_new(own->heap, self);
    for (int i = 0; i < SCALED(40000, 4000); i++) {
        node *fresh = node_new(self, type, 7);
        fresh->other = (node *)((uintptr_t)fresh + random_below(&state, 8192) - 4096);
        node *taken = lull_exchange(self, shared, &shared[random_below(&state, SHARED_SLOTS)], fresh);
        if (!taken) continue;
        CHECK(node_intact(taken, 7));
        LULL_SET(self, taken, other, (node *)((uintptr_t)fresh + random_below(&state, 8192)));
        if (i % 8 == 0) lull_store(self, list, vector_grow(self, list), taken);
        if (i % 256 == 0) vector_clear(self, list);
    }
    if (list->items) vector_clear(self, list);
}

COLLECTOR_TEST(correct, threads_that_share_objects_under_stress, "verify=on stress=100") {
    void **shared = lull_alloc(self, array_type(heap), SHARED_SLOTS * sizeof *shared);
    mutator threads[3];
    for (uintptr_t i = 0; i < 3; i++) {
        threads[i] = (mutator){.heap = heap, .body = shuffle, .data = shared, .options.data = (void *)i};
        mutator_start(&threads[i]);
    }
    for (size_t i = 0; i < 3; i++) mutator_join(self, &threads[i]);
    lull_collect(self);
    for (size_t i = 0; i < SHARED_SLOTS; i++) cr_assert(node_intact(shared[i], 7));
}

#if !UNDER_ASAN && !UNDER_TSAN && !UNDER_QEMU // these need memory of their own
PRECISE_TEST(correct, a_check_with_no_memory_says_so_and_is_skipped, "verify=on workers=1") {
    enum { COUNT = 1 << 19 };
    lull_type type = node_type(heap);
    ROOTS(self, node **, root, 1);
    lull_disable(self);
    root[0] = lull_alloc(self, array_type(heap), COUNT * sizeof(void *));
    for (size_t i = 0; i < COUNT; i++) lull_store(self, root[0], &root[0][i], node_new(self, type, i));
    capture_stderr();
    process_limit(RLIMIT_DATA, 0);
    lull_collect(self);
    process_unlimit(RLIMIT_DATA);
    cr_assert(strstr(captured_stderr(), "no memory to retrace cycle 1, so that check is skipped"));
    lull_collect(self);
    cr_assert_null(strstr(captured_stderr(), "cycle 2"));
    cr_assert(node_intact(root[0][COUNT - 1], COUNT - 1));
}
#endif
