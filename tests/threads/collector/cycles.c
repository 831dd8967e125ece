// When cycles run in a live heap: on request, by the target, by the timer, and not while disabled.
#include "tests/support/mutators.h"

#include <unistd.h>

#define BY_THE_BOOK "pacing=off autotune=off target_heap_bytes=4M heap_trigger_coefficient=0.5 "

// Long enough for a cycle that should not start to have done so.
static void linger(lull_thread *self) { lull_sleep_ns(self, 20 * LULL_MS); }

COLLECTOR_TEST(cycles, epochs_count_from_1, "") {
    lull_wait(self, 0);
    lull_wait(self, 99);
    cr_assert_eq(stats_of(heap).runs, 0);
    cr_assert_eq(lull_collect(self), 1);
    cr_assert(last_cycle(heap).full && last_cycle(heap).cause == LULL_BY_REQUEST);
    cr_assert_eq(lull_collect_young(self), 2);
    cr_assert(last_cycle(heap).epoch == 2 && last_cycle(heap).full == !collector.generational);
    lull_wait(self, 1);
    cr_assert(stats_of(heap).runs == 2 && stats_of(heap).full_runs == (collector.generational ? 1 : 2));
}

// No cycle can start before this thread polls.
COLLECTOR_TEST(cycles, requests_before_a_cycle_starts_merge_into_it, "") {
    cr_assert_eq(lull_schedule(heap), 1);
    while (!stats_of(heap).running) usleep(100);
    cr_assert_eq(lull_schedule(heap), 1);
    lull_wait(self, 1);
    linger(self);
    cr_assert_eq(stats_of(heap).runs, 1);
}

PRECISE_TEST(cycles, requests_during_a_cycle_make_one_more, "") {
    ROOTS(self, gate *, at, 1);
    at[0] = gate_new(heap, self);
    cr_assert_eq(gate_start_cycle(heap, self, at[0], collector), 1);
    for (int i = 0; i < 10; i++) cr_assert_eq(lull_schedule(heap), 2);
    gate_open(at[0]);
    lull_wait(self, 2);
    linger(self);
    cr_assert_eq(stats_of(heap).runs, 2);
}

PRECISE_TEST(cycles, a_young_cycle_frees_the_young_and_walks_nothing_old, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, lists, 3);
    lull_disable(self);
    lists[0] = list_new(self, type, 10000);
    lists[1] = list_new(self, type, 500);
    lull_collect(self);
    lists[1] = NULL;
    lists[2] = list_new(self, type, 7);
    litter(self, type, 3000);
    lull_collect_young(self);
    cr_assert_eq(last_cycle(heap).marked_count, collector.generational ? 7 : 10007);
    cr_assert_eq(last_cycle(heap).swept_count, collector.generational ? 3000 : 3500);
    cr_assert_eq(live_bytes(heap, self), 10007 * NODE_BYTES);
    cr_assert(list_intact(lists[0], 10000) && list_intact(lists[2], 7));
}

PRECISE_TEST(cycles, garbage_is_collected_unasked, "") {
    litter(self, node_type(heap), SCALED(64, 24) * MIB / NODE_BYTES);
    lull_stats stats = stats_of(heap);
    cr_assert(stats.runs > 0 && stats.runs_by_cause[LULL_BY_REQUEST] == 0 && stats.runs_by_cause[LULL_BY_HEAP] > 0);
    cr_assert_eq(stats.runs > stats.full_runs, collector.generational);
    cr_assert_lt(stats.committed_bytes, 32 * MIB);
}

PRECISE_TEST(cycles, a_full_cycle_starts_at_the_trigger_and_not_before, BY_THE_BOOK) {
    lull_type type = node_type(heap);
    ROOTS(self, node *, lists, 2);
    lists[0] = list_new(self, type, (2 * MIB - 256 * KIB) / NODE_BYTES);
    linger(self);
    cr_assert_eq(stats_of(heap).full_runs, 0);
    lists[1] = list_new(self, type, 512 * KIB / NODE_BYTES);
    AWAIT(self, stats_of(heap).full_runs > 0);
    cr_assert_eq(last_cycle(heap).cause, LULL_BY_HEAP);
    cr_assert_eq(lull_target_heap_bytes(heap), 4 * MIB);
}

PRECISE_TEST(cycles, only_a_full_cycle_retunes_the_target, "pacing=off") {
    lull_type type = bytes_type(heap);
    ROOTS(self, void *, kept, 1);
    lull_disable(self);
    kept[0] = lull_alloc(self, type, 8388608);
    lull_collect(self);
    cr_assert(lull_target_heap_bytes(heap) == 16777216 && stats_of(heap).trigger_bytes == 15099494);
    kept[0] = lull_alloc(self, type, 16);
    lull_collect_young(self);
    cr_assert_eq(lull_target_heap_bytes(heap), collector.generational ? 16777216 : 5242880);
    lull_collect(self);
    cr_assert(lull_target_heap_bytes(heap) == 5242880 && stats_of(heap).trigger_bytes == 4718592);
}

COLLECTOR_TEST(cycles, the_timer_fires_in_an_idle_heap_and_never_early, "regular_interval=off") {
    linger(self);
    cr_assert_eq(stats_of(heap).runs, 0);
    int64_t start = lull_now_ns();
    lull_collect(self);
    cr_assert_eq(lull_set_regular_interval_ns(heap, 10 * LULL_MS), LULL_OK);
    AWAIT(self, stats_of(heap).runs >= 4);
    lull_cycle_info cycle = last_cycle(heap);
    cr_assert(cycle.full && cycle.cause == LULL_BY_TIMER);
    cr_assert_geq(cycle.start_ns - start, (int64_t)(cycle.epoch - 1) * 10 * LULL_MS);
}

COLLECTOR_TEST(cycles, young_cycles_do_not_put_off_the_timer, "regular_interval=20ms") {
    while (!stats_of(heap).runs_by_cause[LULL_BY_TIMER]) {
        if (collector.generational) lull_collect_young(self);
        lull_sleep_ns(self, LULL_MS);
    }
    cr_assert_gt(stats_of(heap).full_runs, 0);
}

COLLECTOR_TEST(cycles, a_thread_makes_progress_under_continuous_collection, "regular_interval=0 verify=on") {
    AWAIT(self, stats_of(heap).runs >= 10);
    cr_assert(list_intact(list_new(self, node_type(heap), 20000), 20000));
}

PRECISE_TEST(cycles, a_target_of_0_still_lets_a_thread_finish,
             "autotune=off target_heap_bytes=0 pause_on_target_heap_overflow=on") {
    cr_assert(list_intact(list_new(self, node_type(heap), 20000), 20000));
    cr_assert_gt(stats_of(heap).full_runs, 0);
}

typedef struct {
    gate *at;
    atomic_bool finished;
} overflow;

static void overrun_the_target(lull_thread *self, mutator *own) {
    overflow *test = own->data;
    litter(self, node_type(own->heap), 8 * MIB / NODE_BYTES);
    test->finished = true;
}

static void *open_when_over_the_target(void *argument) {
    mutator *runner = argument;
    overflow *test = runner->data;
    bool pausing = lull_pause_on_target_heap_overflow(runner->heap);
    while (pausing ? stats_of(runner->heap).heap_bytes < 4 * MIB : !test->finished) usleep(100);
    usleep(20000);
    CHECK(test->finished == !pausing);
    CHECK(pausing == (stats_of(runner->heap).heap_bytes < 5 * MIB));
    gate_open(test->at);
    return NULL;
}

// Marking cannot end while the gate is shut, so the heap must reach its target.
static void check_overflow(lull_heap *heap, lull_thread *self, collector_kind collector) {
    ROOTS(self, gate *, at, 1);
    overflow test = {.at = at[0] = gate_new(heap, self)};
    gate_start_cycle(heap, self, test.at, collector);
    mutator runner = {.heap = heap, .body = overrun_the_target, .data = &test};
    mutator_start(&runner);
    lull_call_native(self, open_when_over_the_target, &runner);
    mutator_join(self, &runner);
    cr_assert_eq(delay_count(heap, LULL_DELAY_OVERFLOW) > 0, lull_pause_on_target_heap_overflow(heap));
}

Test(cycles, at_the_target_a_thread_is_suspended_until_the_cycle_ends) {
    for (int generational = 0; generational < 2; generational++)
        collector_run(check_overflow, (collector_kind){true, generational}, LULL_PRECISE_ROOTS,
                      (lull_options){.settings = BY_THE_BOOK "pause_on_target_heap_overflow=on"});
}

Test(cycles, with_pausing_off_a_thread_runs_past_the_target) {
    for (int generational = 0; generational < 2; generational++)
        collector_run(check_overflow, (collector_kind){true, generational}, LULL_PRECISE_ROOTS,
                      (lull_options){.settings = BY_THE_BOOK "pause_on_target_heap_overflow=off"});
}

static void drop_buffers(lull_thread *self, mutator *own) {
    lull_type type = bytes_type(own->heap);
    for (int64_t total = 0; total < SCALED(100, 15) * (2 * MIB); total += 64 * KIB) {
        CHECK(lull_alloc(self, type, 64 * KIB));
        CHECK(stats_of(own->heap).heap_bytes < 4 * MIB);
    }
}

COLLECTOR_TEST(cycles, collection_keeps_up_while_another_thread_idles,
               "verify=on target_heap_bytes=2M min_heap_bytes=2M") {
    mutator worker = {.heap = heap, .body = drop_buffers};
    mutator_start(&worker);
    mutator_join(self, &worker);
    cr_assert_lt(stats_of(heap).committed_bytes, 12 * MIB);
}

PRECISE_TEST(cycles, disable_counts_and_stops_all_but_requests,
             "target_heap_bytes=1M min_heap_bytes=1M regular_interval=1ms") {
    lull_type type = node_type(heap);
    lull_disable(self);
    lull_disable(self);
    lull_enable(self);
    lull_stats before = stats_of(heap);
    cr_assert(!before.enabled && !before.running);
    litter(self, type, 16 * MIB / NODE_BYTES);
    linger(self);
    cr_assert(stats_of(heap).runs == before.runs && stats_of(heap).heap_bytes >= 16 * MIB);
    cr_assert_eq(delay_count(heap, LULL_DELAY_OVERFLOW), 0);
    cr_assert_eq(lull_collect(self), before.runs + 1);
    cr_assert_eq(stats_of(heap).heap_bytes, 0);
    lull_enable(self);
    cr_assert(stats_of(heap).enabled);
    AWAIT(self, stats_of(heap).runs > before.runs + 1);
}

static void allocate_past_the_target(lull_thread *self, mutator *own) {
    litter(self, node_type(own->heap), 2 * MIB / NODE_BYTES);
}

// The plain join never polls, so any stop after lull_disable would hang both threads.
COLLECTOR_TEST(cycles, no_stop_begins_after_disable_returns, "verify=on autotune=off target_heap_bytes=1M") {
    node *list = list_new(self, node_type(heap), 20000);
    for (int round = 0; round < 4; round++) {
        uint64_t epoch = lull_schedule(heap);
        if (round % 2) AWAIT(self, stats_of(heap).running || stats_of(heap).runs >= epoch);
        lull_disable(self);
        cr_assert(!stats_of(heap).running && last_cycle(heap).epoch >= epoch);
        mutator other = {.heap = heap, .body = allocate_past_the_target};
        mutator_start(&other);
        cr_assert_eq(pthread_join(other.id, NULL), 0);
        lull_enable(self);
    }
    cr_assert(list_intact(list, 20000));
}

COLLECTOR_TEST(cycles, external_bytes_start_cycles_but_do_not_meet_the_limit, "verify=on heap_limit_bytes=16M") {
    for (int i = 0; i < 1000; i++) {
        lull_external_bytes_add(self, MIB);
        lull_safepoint(self);
    }
    AWAIT(self, stats_of(heap).full_runs > 0);
    cr_assert_eq(stats_of(heap).external_bytes, 1000 * MIB);
    cr_assert(list_intact(list_new(self, node_type(heap), 1000), 1000));
    cr_assert_lt(stats_of(heap).runs, 50);
}

PRECISE_TEST(cycles, the_target_follows_external_bytes_down, "") {
    lull_external_bytes_add(self, 100 * MIB);
    cr_assert_eq(live_bytes(heap, self), 100 * MIB);
    cr_assert_eq(lull_target_heap_bytes(heap), 200 * MIB);
    lull_external_bytes_add(self, -90 * MIB);
    cr_assert_eq(lull_target_heap_bytes(heap), 20 * MIB);
    lull_external_bytes_add(self, 5 * MIB);
    cr_assert(lull_target_heap_bytes(heap) == 20 * MIB && stats_of(heap).external_bytes == 15 * MIB);
}
