// The hard limit: a full cycle, then NULL, and the heap works on.
#include "tests/support/mutators.h"

#include <string.h>
#include <unistd.h>

// Grows a list, with garbage between its nodes, until the heap refuses. Returns its length.
static int64_t fill(lull_thread *self, lull_type type, node **head, int garbage_per_node) {
    for (int64_t length = 0;; length++) {
        for (int i = 0; i < garbage_per_node; i++)
            if (!lull_alloc(self, type, sizeof(node))) return length;
        node *first = lull_alloc(self, type, sizeof *first);
        if (!first) return length;
        *first = (node){.next = *head, .id = (uint64_t)length, .checksum = ~(uint64_t)length};
        *head = first;
    }
}

PRECISE_TEST(limit, a_full_heap_refuses_and_then_recovers, "verify=on heap_limit_bytes=4M") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, list, 1);
    for (int round = 0; round < 2; round++) {
        int64_t length = fill(self, type, list, 0);
        cr_assert(strstr(lull_last_error(), "heap_limit_bytes"), "%s", lull_last_error());
        cr_assert(length * NODE_BYTES > 3 * MIB + MIB / 2 && length * NODE_BYTES <= 4 * MIB, "%jd nodes",
                  (intmax_t)length);
        cr_assert(last_cycle(heap).full && list_intact(list[0], (size_t)length));
        cr_assert_leq(stats_of(heap).footprint_bytes, 4 * MIB);
        cr_assert_leq(stats_of(heap).committed_bytes, 5 * MIB); // with the side tables
        list[0] = NULL;
    }
}

PRECISE_TEST(limit, a_slow_leak_fails_promptly, "verify=on heap_limit_bytes=1M") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, list, 1);
    // A thirty-second of the limit must be at least a page, or a remainder that nothing can use would count as room.
    if (sysconf(_SC_PAGESIZE) > 32 * KIB) cr_assert_eq(lull_configure(heap, "heap_limit_bytes=2M"), LULL_OK);
    int64_t length = fill(self, type, list, 9);
    // The limit counts whole pages of the system's.
    cr_assert_gt(length * NODE_BYTES, 772 * KIB - sysconf(_SC_PAGESIZE));
    cr_assert(list_intact(list[0], (size_t)length));
    // A cycle at the limit frees nine tenths of the room that was left: 37 of them until it gives up, where going
    // on to the last cell takes about 100. How many start early depends on timing; at half the room, 53 at most.
    lull_stats stats = stats_of(heap);
    cr_assert(stats.runs_by_cause[LULL_BY_LIMIT] < 45 && stats.full_runs < 100, "%ju cycles, %ju at the limit",
              (uintmax_t)stats.full_runs, (uintmax_t)stats.runs_by_cause[LULL_BY_LIMIT]);
    list[0] = NULL;
    litter(self, type, 2 * MIB / NODE_BYTES);
}

PRECISE_TEST(limit, it_collects_even_when_disabled, "heap_limit_bytes=4M") {
    lull_disable(self);
    litter(self, node_type(heap), 16 * MIB / NODE_BYTES);
    lull_stats stats = stats_of(heap);
    cr_assert(stats.runs >= 3 && stats.runs_by_cause[LULL_BY_LIMIT] == stats.runs);
    cr_assert(last_cycle(heap).full && last_cycle(heap).cause == LULL_BY_LIMIT);
    cr_assert_gt(delay_count(heap, LULL_DELAY_OVERFLOW), 0);
}

PRECISE_TEST(limit, a_large_request_that_cannot_fit_does_not_collect_for_ever, "heap_limit_bytes=16M") {
    lull_type type = bytes_type(heap);
    ROOTS(self, void *, kept, 1);
    lull_disable(self);
    kept[0] = lull_alloc(self, type, 10 * MIB);
    cr_assert(kept[0] && !lull_alloc(self, type, 10 * MIB));
    cr_assert(stats_of(heap).runs == 1 || stats_of(heap).runs == 2);
    cr_assert(lull_alloc(self, type, 4 * MIB));
}

PRECISE_TEST(limit, it_can_be_lowered_and_raised_in_a_live_heap, "heap_limit_bytes=16M") {
    lull_type type = bytes_type(heap);
    ROOTS(self, void *, kept, 1);
    kept[0] = lull_alloc(self, type, 6 * MIB);
    cr_assert_eq(lull_configure(heap, "heap_limit_bytes=4M"), LULL_OK);
    cr_assert(stats_of(heap).limit_bytes == 4 * MIB && !lull_alloc(self, type, MIB));
    cr_assert_eq(lull_configure(heap, "heap_limit_bytes=16M"), LULL_OK);
    cr_assert(lull_alloc(self, type, 8 * MIB));
}

static void make_only_garbage(lull_thread *self, mutator *own) {
    lull_type nodes = node_type(own->heap), bytes = bytes_type(own->heap);
    for (int round = 0; round < 40; round++) {
        litter(self, nodes, 2000);
        CHECK(lull_alloc(self, bytes, 300 * KIB));
    }
}

// Others may take the room that a thread's own cycle made. That is no reason to refuse it.
PRECISE_TEST(limit, threads_that_keep_nothing_are_never_refused, "heap_limit_bytes=4M") {
    lull_disable(self);
    mutator threads[6];
    for (int i = 0; i < 6; i++) {
        threads[i] = (mutator){.heap = heap, .body = make_only_garbage, .options.flags = LULL_PRECISE_ROOTS};
        mutator_start(&threads[i]);
    }
    for (int i = 0; i < 6; i++) mutator_join(self, &threads[i]);
    cr_assert_gt(stats_of(heap).runs_by_cause[LULL_BY_LIMIT], 10);
}
