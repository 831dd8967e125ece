// The hard limit, met while another cycle is running.
#include "tests/support/mutators.h"
#include "threads/heap.h"

#include <unistd.h>

static void collect_young(lull_thread *self, mutator *own) {
    (void)own;
    lull_collect_young(self);
}

static void *open_at_the_limit(void *argument) {
    const mutator *young = argument;
    while (!lull_control_suspension(young->heap)) usleep(100);
    gate_open(young->data);
    return NULL;
}

// Each time, the young cycle makes the room, so the limit needs no cycle of its own.
static void refill_during_young_cycles(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    lull_type type = bytes_type(heap);
    ROOTS(self, gate *, at, 1);
    lull_disable(self);
    cr_assert(lull_alloc(self, type, 5 * MIB));
    for (uint64_t round = 1; round <= 8; round++) {
        at[0] = gate_new(heap, self);
        at[0]->shut = true;
        mutator young = {.heap = heap, .body = collect_young, .data = at[0], .options.flags = LULL_PRECISE_ROOTS};
        mutator_start(&young);
        AWAIT(self, at[0]->reached);
        pthread_t opener;
        cr_assert_eq(pthread_create(&opener, NULL, open_at_the_limit, &young), 0);
        cr_assert(lull_alloc(self, type, 5 * MIB), "round %ju: %s", (uintmax_t)round, lull_last_error());
        cr_assert_eq(lull_join(self, opener, NULL), 0);
        mutator_join(self, &young);
        cr_assert_eq(stats_of(heap).runs_by_cause[LULL_BY_LIMIT], 0);
    }
}

Test(limit, room_that_a_young_cycle_made_is_not_refused) {
    collector_run(refill_during_young_cycles, (collector_kind){.concurrent = true, .generational = true},
                  LULL_PRECISE_ROOTS, (lull_options){.settings = "heap_limit_bytes=8M"});
}

// The thread is left holding a fresh block that the limit will not let it use, while the sweep lists others.
static void fill_holes_made_meanwhile(lull_heap *heap, lull_thread *self, collector_kind collector) {
    lull_type type = node_type(heap);
    ROOTS(self, void *, roots, 2);
    lull_disable(self);
    gate *at = roots[0] = gate_new(heap, self);
    for (int i = 0; i < 3 * MIB / NODE_BYTES / 10; i++) {
        litter(self, type, 9);
        node *kept = node_new(self, type, 0);
        LULL_SET(self, kept, next, (node *)roots[1]);
        roots[1] = kept;
    }
    gate_start_cycle(heap, self, at, collector);
    mutator waiting = {.heap = heap, .data = at};
    pthread_t opener;
    cr_assert_eq(pthread_create(&opener, NULL, open_at_the_limit, &waiting), 0);
    litter(self, type, 2 * MIB / NODE_BYTES);
    cr_assert_eq(lull_join(self, opener, NULL), 0);
    cr_assert_eq(stats_of(heap).runs_by_cause[LULL_BY_LIMIT], 0);
}

Test(limit, holes_that_a_running_cycle_made_need_no_further_one) {
    collector_run(fill_holes_made_meanwhile, (collector_kind){.concurrent = true}, LULL_PRECISE_ROOTS,
                  (lull_options){.settings = "heap_limit_bytes=4M"});
}
