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
