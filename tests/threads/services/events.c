// Listeners, spans, logs and traces on a running heap.
#include <jansson.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/support/collectors.h"
#include "tests/support/scratch.h"

TestSuite(events, .init = scratch_enter, .fini = scratch_leave, .timeout = TEST_TIMEOUT_S);

// Written by the listener, and read after a flush.
typedef struct {
    size_t counts[LULL_EVENT_SPAN + 1];
    int64_t delayed_ns, longest_wait_ns, longest_pause_ns, mark_ns, span_ns;
    char last_thread[64], span[64], span_thread[64];
    lull_cycle_info cycle;
} heard;

static void hear(const lull_event *event, void *data) {
    heard *so_far = data;
    int64_t ns = event->end_ns - event->start_ns;
    CHECK(ns >= 0 && event->thread_id > 0);
    so_far->counts[event->kind]++;
    if (event->kind == LULL_EVENT_DELAY) {
        so_far->delayed_ns += ns;
        if (event->delay == LULL_DELAY_PAUSE && ns > so_far->longest_pause_ns) so_far->longest_pause_ns = ns;
    } else if (event->kind == LULL_EVENT_STOP && event->stop.time_to_safepoint_ns > so_far->longest_wait_ns) {
        so_far->longest_wait_ns = event->stop.time_to_safepoint_ns;
        snprintf(so_far->last_thread, sizeof so_far->last_thread, "%s", event->stop.last_thread);
    } else if (event->kind == LULL_EVENT_CYCLE) {
        so_far->cycle = *event->cycle.info;
        so_far->mark_ns = event->cycle.phase_ns[LULL_PHASE_MARK];
    } else if (event->kind == LULL_EVENT_SPAN) {
        so_far->span_ns = ns;
        snprintf(so_far->span, sizeof so_far->span, "%s", event->span);
        snprintf(so_far->span_thread, sizeof so_far->span_thread, "%s", event->thread_name);
    }
}

// Polls, rather than waits, so that the cycle delays this thread.
static void poll_through_a_cycle(lull_heap *heap, lull_thread *self) {
    uint64_t epoch = lull_schedule(heap);
    for (lull_cycle_info last; !lull_last_cycle(heap, &last) || last.epoch < epoch;) lull_safepoint(self);
    lull_wait(self, epoch);
}

COLLECTOR_TEST(events, reach_a_listener_and_agree_with_the_statistics, "") {
    heard got = {0};
    cr_assert_eq(lull_listener_add(heap, hear, &got), LULL_OK);
    for (int i = 0; i < 5; i++) poll_through_a_cycle(heap, self);
    cr_assert_eq(lull_events_flush(heap), LULL_OK);
    cr_assert_eq(lull_listener_remove(heap, hear, &got), LULL_OK);

    lull_summary delays, stops;
    lull_delays(heap, LULL_DELAY_ANY, &delays);
    lull_time_to_safepoint(heap, &stops);
    cr_assert(delays.count >= 5 && got.counts[LULL_EVENT_DELAY] == delays.count && got.delayed_ns == delays.total_ns);
    cr_assert(stops.count >= 5 && got.counts[LULL_EVENT_STOP] == stops.count && got.longest_wait_ns == stops.max_ns);
    cr_assert(got.counts[LULL_EVENT_CYCLE] == 5 && got.cycle.epoch == 5 && got.cycle.cause == LULL_BY_REQUEST);
    cr_assert(got.mark_ns > 0 && got.mark_ns <= got.cycle.end_ns - got.cycle.start_ns);

    lull_collect(self);
    lull_events_flush(heap);
    cr_assert_eq(got.counts[LULL_EVENT_CYCLE], 5, "a listener that was removed hears no more");
    cr_assert_eq(lull_listener_remove(heap, hear, &got), LULL_INVALID);
    cr_assert_eq(lull_listener_add(heap, NULL, NULL), LULL_INVALID);
}

enum { INJECTED_NS = 30 * LULL_MS };

static void slow_roots(void *data, lull_tracer *tracer) {
    (void)data, (void)tracer;
    struct timespec length = lull_timespec(INJECTED_NS);
    nanosleep(&length, NULL);
}

Test(events, measure_a_pause_of_known_length) {
    lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){0});
    lull_thread *self;
    heard got = {0};
    cr_assert_eq(lull_attach(heap, &(lull_thread_options){.trace_roots = slow_roots}, &self), LULL_OK);
    cr_assert_eq(lull_listener_add(heap, hear, &got), LULL_OK);
    int64_t start_ns = lull_now_ns();
    poll_through_a_cycle(heap, self);
    int64_t elapsed_ns = lull_now_ns() - start_ns;
    lull_detach(self);
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK); // which flushes
    cr_assert_geq(got.delayed_ns, INJECTED_NS);
    cr_assert_leq(got.delayed_ns, elapsed_ns);
}

COLLECTOR_TEST(events, carry_a_span_with_a_copy_of_its_name, "") {
    heard got = {0};
    lull_span unheard = lull_span_begin(self, "too early");
    cr_assert_eq(lull_listener_add(heap, hear, &got), LULL_OK);
    lull_span_end(self, unheard);
    char name[] = "GET /";
    lull_span span = lull_span_begin(self, name);
    lull_sleep_ns(self, 2 * LULL_MS);
    lull_span_end(self, span);
    name[0] = 'X';
    lull_events_flush(heap);
    cr_assert(got.counts[LULL_EVENT_SPAN] == 1 && got.span_ns >= 2 * LULL_MS);
    cr_assert(strcmp(got.span, "GET /") == 0 && strcmp(got.span_thread, "test") == 0);

    lull_span_record(self, NULL, 500, 100);
    lull_events_flush(heap);
    cr_assert(strcmp(got.span, "unnamed") == 0 && got.span_ns == 0);
    lull_listener_remove(heap, hear, &got);
}

static void wait_once(const lull_event *event, void *gate) {
    (void)event;
    sem_wait(gate);
    sem_post(gate);
}

COLLECTOR_TEST(events, are_dropped_and_counted_while_a_listener_is_stuck, "") {
    enum { SPANS = 20000 };
    sem_t gate;
    sem_init(&gate, 0, 0);
    heard got = {0};
    cr_assert(lull_listener_add(heap, hear, &got) == LULL_OK && lull_listener_add(heap, wait_once, &gate) == LULL_OK);
    for (int i = 0; i < SPANS; i++) lull_span_record(self, "flood", 1, 2);
    lull_collect(self); // neither this thread nor the collector waits for the listener
    sem_post(&gate);
    lull_events_flush(heap);
    cr_assert(lull_listener_remove(heap, hear, &got) == LULL_OK &&
              lull_listener_remove(heap, wait_once, &gate) == LULL_OK);
    cr_assert_gt(lull_events_dropped(heap), 0);
    cr_assert_eq(got.counts[LULL_EVENT_SPAN] + lull_events_dropped(heap), SPANS);
    cr_assert_eq(got.counts[LULL_EVENT_CYCLE], 1);
}

static int once_calls;

static void hear_once(const lull_event *event, void *heap) {
    (void)event;
    lull_stats stats;
    lull_heap_stats(heap, &stats);
    CHECK(lull_events_flush(heap) == LULL_WRONG_STATE);
    CHECK(lull_listener_remove(heap, hear_once, heap) == LULL_OK);
    once_calls++;
}

COLLECTOR_TEST(events, let_a_listener_remove_itself, "") {
    cr_assert_eq(lull_listener_add(heap, hear_once, heap), LULL_OK);
    lull_collect(self);
    lull_events_flush(heap);
    cr_assert_eq(once_calls, 1);
}

static void post(const lull_event *event, void *arrived) {
    if (event->kind == LULL_EVENT_SPAN) sem_post(arrived);
}

// With no flush, and after gaps in which the reporter is dozing, falling asleep or asleep.
Test(events, wake_an_idle_reporter) {
    lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){0});
    lull_thread *self;
    sem_t arrived;
    sem_init(&arrived, 0, 0);
    cr_assert(lull_attach(heap, NULL, &self) == LULL_OK && lull_listener_add(heap, post, &arrived) == LULL_OK);
    for (int64_t gap_ms = 0; gap_ms <= 150; gap_ms += 25) {
        lull_sleep_ns(self, gap_ms * LULL_MS);
        lull_span_record(self, "x", 1, 2);
        cr_assert_eq(sem_wait(&arrived), 0);
    }
    lull_detach(self);
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK);
}

static void assert_three_cycles_written(void) {
    json_t *events = json_load_file("trace.json", 0, NULL);
    cr_assert(json_is_array(events));
    json_decref(events);
    cr_assert_eq(count_of(scratch_read("trace.json"), "\"cat\":\"cycle\""), 3);
    cr_assert_eq(count_of(scratch_read("gc.log"), " full by request: "), 3);
}

Test(events, are_all_written_when_a_program_just_exits) {
    finished result = SCRATCH_RUN("untidy");
    cr_assert_eq(result.status, 0, "%s", result.err);
    assert_three_cycles_written();
    ASSERT_HAS(scratch_read("trace.json"), "lull_end");
}

Test(events, are_written_as_the_run_goes) {
    cr_assert_eq(SCRATCH_RUN("untidy", "killed").status, -SIGKILL);
    assert_three_cycles_written();
    cr_assert_null(strstr(scratch_read("trace.json"), "lull_end"));
}

COLLECTOR_TEST(events, outlast_a_reader_that_goes_away, "") {
    int ends[2];
    char settings[64];
    cr_assert_eq(pipe(ends), 0);
    snprintf(settings, sizeof settings, "trace=/dev/fd/%d", ends[1]);
    lull_heap *traced = collector_heap(collector, (lull_options){.settings = settings});
    close(ends[0]);
    lull_schedule(traced);
    cr_assert_eq(lull_heap_destroy(traced), LULL_OK, "and no SIGPIPE");
}
