// Each statistic of a live heap, against what the test did.
#include "tests/support/mutators.h"

#include <string.h>

COLLECTOR_TEST(statistics, a_new_heap_has_done_nothing, "heap_limit_bytes=64M") {
    cr_assert(!lull_last_cycle(heap, &(lull_cycle_info){0}));
    lull_stats s = stats_of(heap);
    cr_assert(s.enabled && !s.running && s.threads == 1 && s.application_ns > 0 && s.limit_bytes == 64 * MIB);
    cr_assert(!s.runs && !s.full_runs && !s.collected && !s.finalizers_queued && !s.finalizers_run);
    cr_assert(!s.heap_bytes && !s.live_bytes && !s.external_bytes && !s.allocated_bytes);
    cr_assert(!s.collector_ns && !s.destructor_ns && !s.free_ns && !delay_count(heap, LULL_DELAY_ANY));
}

PRECISE_TEST(statistics, objects_and_bytes_are_counted_exactly, "") {
    lull_type type = node_type(heap), bytes = bytes_type(heap);
    ROOTS(self, void *, kept, 2);
    lull_disable(self);
    kept[0] = list_new(self, type, 1000);
    kept[1] = lull_alloc(self, bytes, MIB);
    litter(self, type, 5000);
    CHECK(lull_alloc(self, bytes, 2 * MIB));
    int64_t live = 1000 * NODE_BYTES + MIB, all = 6000 * NODE_BYTES + 3 * MIB;
    // Between cycles, the unused part of the thread's run counts as allocated.
    cr_assert(stats_of(heap).heap_bytes >= all && stats_of(heap).heap_bytes <= all + (64 * KIB));
    cr_assert_geq(stats_of(heap).committed_bytes, all);

    lull_collect(self);
    lull_cycle_info cycle = last_cycle(heap);
    cr_assert_eq(cycle.marked_count, 1001);
    cr_assert_eq(cycle.kept_count, 1001);
    cr_assert_eq(cycle.swept_count, 5001);
    cr_assert(cycle.bytes_before >= all && cycle.bytes_before <= all + (64 * KIB));
    cr_assert(cycle.bytes_after == live && cycle.live_bytes == live);
    lull_stats stats = stats_of(heap);
    cr_assert(stats.heap_bytes == live && stats.live_bytes == live && stats.collected == 5001);
    cr_assert_eq(stats.allocated_bytes, all);

    kept[0] = NULL;
    lull_collect(self);
    cr_assert(last_cycle(heap).swept_count == 1000 && stats_of(heap).collected == 6001);
    cr_assert(stats_of(heap).allocated_bytes == all && stats_of(heap).heap_bytes == MIB);
}

PRECISE_TEST(statistics, bytes_add_up_after_any_history, "") {
    lull_type type = bytes_type(heap);
    ROOTS(self, void *, kept, 64);
    uint64_t random = random_seed(), count = 0;
    int64_t allocated = 0, live = 0;
    for (; count < 20000; count++) {
        size_t size = random_below(&random, (size_t)1 << random_below(&random, 18));
        void *object = kept[random_below(&random, 64)] = lull_alloc(self, type, size);
        allocated += counted_bytes(heap, object);
        if (count % 3000 == 0) lull_schedule(heap);
    }
    for (size_t i = 0; i < 64; i++) live += counted_bytes(heap, kept[i]);
    lull_collect(self);
    lull_stats stats = stats_of(heap);
    cr_assert(stats.live_bytes == live && stats.heap_bytes == live);
    cr_assert_eq(stats.allocated_bytes, allocated);
    cr_assert_eq(stats.collected, count - 64);
}

static void allocate_many_sizes(lull_thread *self, mutator *own) {
    lull_type type = bytes_type(own->heap);
    for (size_t i = 0; i < 20000; i++) {
        CHECK(lull_alloc(self, type, 16 + i % 16 * 16));
        if (i % 5000 == 0) lull_collect_young(self);
    }
    *(atomic_bool *)own->data = true;
}

PRECISE_TEST(statistics, no_counter_falls_while_threads_come_and_go, "") {
    lull_stats last = {0};
    for (int round = 1; round <= 4; round++) {
        atomic_bool done = false;
        mutator other = {.heap = heap, .body = allocate_many_sizes, .data = &done};
        mutator_start(&other);
        for (lull_stats now; !atomic_load(&done); last = now, lull_safepoint(self)) {
            now = stats_of(heap);
            CHECK(now.allocated_bytes >= last.allocated_bytes && now.collected >= last.collected);
            CHECK(now.runs >= last.runs && now.collector_ns >= last.collector_ns && now.free_ns >= last.free_ns);
        }
        mutator_join(self, &other);
        cr_assert_eq(stats_of(heap).allocated_bytes, round * 20000 * 136);
    }
    CHECK(lull_alloc(self, bytes_type(heap), 16));
    cr_assert_eq(stats_of(heap).allocated_bytes, 4 * 20000 * 136 + 16, "a thread's own bytes count at once");
}

static void trace_two(void *slots, lull_tracer *tracer) { lull_trace_slots(tracer, slots, 2); }

static void hold_roots_of_each_kind(lull_thread *self, mutator *own) {
    lull_type type = node_type(own->heap);
    node **traced = own->options.data, *range[3] = {0};
    ROOTS(self, node *, frame, 1);
    CHECK(lull_roots_add(own->heap, range, 3) == LULL_OK);
    frame[0] = node_new(self, type, 0);
    for (int i = 0; i < 2; i++) traced[i] = node_new(self, type, 0);
    for (int i = 0; i < 3; i++) range[i] = node_new(self, type, 0);
    for (int i = 0; i < 4; i++) lull_handle_new(self, node_new(self, type, 0));
    lull_collect(self);
    CHECK(lull_roots_remove(own->heap, range) == LULL_OK);
}

PRECISE_TEST(statistics, roots_are_counted_by_kind, "") {
    node *traced[2] = {0};
    mutator other = {.heap = heap, .body = hold_roots_of_each_kind};
    other.options = (lull_thread_options){.flags = LULL_PRECISE_ROOTS, .trace_roots = trace_two, .data = traced};
    mutator_start(&other);
    mutator_join(self, &other);
    lull_cycle_info cycle = last_cycle(heap);
    cr_assert_eq(cycle.roots.stack, 1);
    cr_assert_eq(cycle.roots.thread_local_, 2);
    cr_assert_eq(cycle.roots.global, 3);
    cr_assert_eq(cycle.roots.stable, 4);
}

static void trace_slowly(const void *object, lull_tracer *tracer) {
    (void)object, (void)tracer;
    for (int64_t until = lull_now_ns() + 5 * LULL_MS; lull_now_ns() < until;) continue;
}

PRECISE_TEST(statistics, times_come_in_order_and_show_where_marking_ran, "") {
    ROOTS(self, void *, slow, 1);
    slow[0] = lull_alloc(self, define(heap, (lull_layout){.trace = trace_slowly}), 16);
    litter(self, node_type(heap), 1000);
    int64_t before = lull_now_ns();
    lull_collect(self);
    lull_cycle_info c = last_cycle(heap);
    int64_t times[] = {before,   c.start_ns,     c.pauses[0].request_ns, c.pauses[0].start_ns, c.pauses[0].end_ns,
                       c.end_ns, c.finalized_ns, lull_now_ns()};
    for (size_t i = 1; i < sizeof times / sizeof *times; i++) cr_assert_leq(times[i - 1], times[i], "time %zu", i);
    cr_assert(!c.pauses[1].request_ns && !c.pauses[1].start_ns && !c.pauses[1].end_ns);
    cr_assert_geq(collector.concurrent ? c.end_ns - c.pauses[0].end_ns : c.pauses[0].end_ns - c.pauses[0].start_ns,
                  5 * LULL_MS);
    lull_stats stats = stats_of(heap);
    cr_assert(stats.free_ns > 0 && stats.collector_ns > stats.free_ns + stats.destructor_ns);
    cr_assert_geq(stats.application_ns, c.end_ns - before);
}

COLLECTOR_TEST(statistics, delays_are_sampled_by_kind, "") {
    node *list = list_new(self, node_type(heap), 1000);
    for (uint64_t epoch = 1; epoch <= 5; epoch++) {
        lull_schedule(heap);
        while (stats_of(heap).runs < epoch) lull_safepoint(self);
    }
    lull_keep_alive(list);
    lull_summary any, stops, kind[LULL_DELAY_KINDS], sum = {0};
    for (lull_delay_kind k = LULL_DELAY_PAUSE; (int)k < LULL_DELAY_KINDS; k++) {
        lull_delays(heap, k, &kind[k]);
        sum.count += kind[k].count;
        sum.total_ns += kind[k].total_ns;
    }
    lull_delays(heap, LULL_DELAY_ANY, &any);
    cr_assert(any.count == sum.count && any.total_ns == sum.total_ns);
    cr_assert(0 < any.p50_ns && any.p50_ns <= any.p99_ns && any.p99_ns <= any.p999_ns && any.p999_ns <= any.max_ns);
    cr_assert_leq(any.max_ns, any.total_ns);
    cr_assert(kind[LULL_DELAY_PAUSE].count == 5 && kind[LULL_DELAY_OVERFLOW].count == 0);
    cr_assert_eq(kind[LULL_DELAY_HANDSHAKE].count > 0, collector.concurrent);
    lull_time_to_safepoint(heap, &stops);
    cr_assert(stops.count == 5 && stops.max_ns > 0);
}

COLLECTOR_TEST(statistics, the_summary_goes_to_the_stream_that_it_is_given, "") {
    for (int i = 0; i < 37; i++) lull_collect(self);
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    lull_stats_print(heap, stream);
    cr_assert_eq(fclose(stream), 0);
    cr_assert(strstr(text, "37 ") && strstr(text, "safepoint"), "%s", text);
    free(text);
}

static void outrun_the_marker(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    lull_type type = node_type(heap);
    ROOTS(self, node *, lists, 64);
    for (size_t i = 0; !delay_count(heap, LULL_DELAY_ASSIST); i++) lists[i % 64] = list_new(self, type, 2000);
    lull_summary assists;
    lull_delays(heap, LULL_DELAY_ASSIST, &assists);
    cr_assert(assists.max_ns > 0 && assists.total_ns >= assists.max_ns);
}

// A collector that stops the world leaves only sweeping to assist with, and may always get there first.
Test(statistics, a_thread_that_outruns_a_concurrent_collector_assists, .timeout = TEST_TIMEOUT_S) {
    for (int generational = 0; generational < 2; generational++)
        collector_run(outrun_the_marker, (collector_kind){true, generational}, LULL_PRECISE_ROOTS, (lull_options){0});
}

static void finalize_slowly(lull_thread *self, void *object, void *data) {
    (void)self, (void)data;
    trace_slowly(object, NULL);
}

PRECISE_TEST(statistics, finalizers_are_counted_and_timed, "") {
    lull_type type = node_type(heap);
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
    for (int i = 0; i < 3; i++)
        CHECK(lull_finalizer_add(self, node_new(self, type, 0), finalize_slowly, NULL, 0) == LULL_OK);
    lull_collect(self);
    cr_assert(stats_of(heap).finalizers_queued == 3 && stats_of(heap).finalizers_run == 0);
    cr_assert_eq(lull_finalizers_drain(self), 3);
    lull_stats stats = stats_of(heap);
    cr_assert(stats.finalizers_run == 3 && stats.destructor_ns >= 15 * LULL_MS &&
              stats.collector_ns > stats.destructor_ns);
}
