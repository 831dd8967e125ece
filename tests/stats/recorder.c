// The recorder and its writers, fed with events of known length and with no heap.
#include "stats/recorder.h"

#include <jansson.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

TestSuite(recorder, .init = scratch_enter, .fini = scratch_leave, .timeout = TEST_TIMEOUT_S);

static lull_recorder *recorder;

static lull_track *open_recorder(const char *log, const char *trace, const char *thread) {
    cr_assert_eq(lull_recorder_create(log, trace, NULL, &recorder), LULL_OK, "%s", lull_last_error());
    return lull_track_open(recorder, thread);
}

static void close_recorder(lull_track *track) {
    lull_track_close(track);
    lull_recorder_destroy(recorder);
}

static void count_event(const lull_event *event, void *counts) { ((size_t *)counts)[event->kind]++; }

Test(recorder, sums_each_kind_of_delay_apart_and_together) {
    lull_track *track = open_recorder("", "", "t");
    for (int i = 0; i < 99; i++) lull_record_delay(track, LULL_DELAY_PAUSE, 1, 500, 600);
    lull_record_delay(track, LULL_DELAY_OVERFLOW, 1, 0, 7 * LULL_MS);
    lull_summary pauses, assists, all;
    lull_recorder_delays(recorder, LULL_DELAY_PAUSE, &pauses);
    lull_recorder_delays(recorder, LULL_DELAY_ASSIST, &assists);
    lull_recorder_delays(recorder, LULL_DELAY_ANY, &all);
    cr_assert(pauses.count == 99 && pauses.max_ns == 100 && assists.count == 0);
    cr_assert(all.count == 100 && all.total_ns == 9900 + 7 * LULL_MS && all.p99_ns == 100 &&
              all.p999_ns == 7 * LULL_MS);
    cr_assert_null(lull_recorder_queue(recorder), "nobody listens, so nothing is queued");
    close_recorder(track);
}

Test(recorder, names_the_last_thread_of_the_slowest_stop) {
    lull_track *track = open_recorder("", "", "t");
    lull_record_stop(track, 1, 0, 10, 99, "a much longer name");
    lull_record_stop(track, 2, 100, 120, 199, "second");
    lull_record_stop(track, 3, 200, 250, 299, "slow");
    lull_record_stop(track, 4, 300, 330, 399, "later");
    char name[LULL_RECORD_NAME_BYTES];
    lull_recorder_slowest_thread(recorder, name);
    cr_assert_str_eq(name, "slow");
    lull_summary waits;
    lull_recorder_time_to_safepoint(recorder, &waits);
    cr_assert(waits.count == 4 && waits.total_ns == 110 && waits.max_ns == 50);
    close_recorder(track);
}

Test(recorder, drops_spans_before_delays_and_delays_before_cycles) {
    enum { TRIES = LULL_QUEUE_RECORDS + 10 };
    lull_track *track = open_recorder("", "", "t");
    cr_assert_eq(lull_recorder_listen(recorder, true), LULL_OK);
    for (int i = 0; i < TRIES; i++) lull_record_span(track, "flood", 1, 2, -1);
    for (int i = 0; i < TRIES; i++) lull_record_delay(track, LULL_DELAY_ASSIST, 1, 1, 2);
    lull_record_cycle(track, &(lull_cycle_info){.epoch = 1}, 0, 0);

    size_t counts[LULL_EVENT_SPAN + 1] = {0}, delivered = lull_recorder_deliver(recorder, count_event, counts);
    cr_assert(counts[LULL_EVENT_SPAN] == 8192 && counts[LULL_EVENT_DELAY] == 6144 && counts[LULL_EVENT_CYCLE] == 1);
    cr_assert_eq(delivered + lull_recorder_dropped(recorder), 2 * TRIES + 1);
    lull_summary all;
    lull_recorder_delays(recorder, LULL_DELAY_ANY, &all);
    cr_assert_eq(all.count, TRIES, "the histograms drop nothing");
    close_recorder(track);
}

enum { WRITERS = 4, EVENTS_EACH = 40000 };
static atomic_int writers_left = WRITERS;

static void *write_events(void *track) {
    for (int64_t i = 1; i <= EVENTS_EACH; i++) {
        lull_record_delay(track, LULL_DELAY_ASSIST, (uint64_t)i, i, 3 * i);
        if (i % 1000 == 0) sched_yield();
    }
    lull_track_close(track); // with its events still queued
    writers_left--;
    return NULL;
}

static void check_order(const lull_event *event, void *data) {
    int64_t *last = (int64_t *)data + event->thread_id - 1;
    CHECK(event->start_ns > *last && event->end_ns == 3 * event->start_ns && event->epoch == (uint64_t)event->start_ns);
    CHECK(strcmp(event->thread_name, "writer") == 0);
    *last = event->start_ns;
}

Test(recorder, delivers_or_counts_every_event_of_racing_threads) {
    cr_assert_eq(lull_recorder_create("", "", NULL, &recorder), LULL_OK);
    cr_assert_eq(lull_recorder_listen(recorder, true), LULL_OK);
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, write_events, lull_track_open(recorder, "writer")), 0);
    int64_t last[WRITERS] = {0};
    size_t delivered = 0;
    while (writers_left) delivered += lull_recorder_deliver(recorder, check_order, last);
    for (int i = 0; i < WRITERS; i++) pthread_join(threads[i], NULL);
    delivered += lull_recorder_deliver(recorder, check_order, last);
    cr_assert_eq(delivered + lull_recorder_dropped(recorder), WRITERS * EVENTS_EACH);
    lull_recorder_destroy(recorder);
}

static void keep_span(const lull_event *event, void *name) { snprintf(name, 200, "%s", event->span); }

Test(recorder, cuts_a_long_name_between_characters) {
    lull_track *track = open_recorder("", "", "t");
    cr_assert_eq(lull_recorder_listen(recorder, true), LULL_OK);
    char name[200] = "", got[200];
    for (size_t i = 0; i < 60; i++) memcpy(name + 3 * i, "线", 4);
    lull_record_span(track, name, 1, 2, -1);
    lull_recorder_deliver(recorder, keep_span, got);
    name[126] = '\0';
    cr_assert_str_eq(got, name);
    close_recorder(track);
}

static void record_a_cycle(lull_track *track, const char *last_thread) {
    int64_t start = lull_now_ns();
    lull_record_stop(track, 7, start, start + 20 * LULL_US, start + 50 * LULL_US, last_thread);
    lull_record_phase(track, LULL_PHASE_MARK, 7, start + LULL_MS, start + 4 * LULL_MS);
    lull_record_delay(track, LULL_DELAY_ASSIST, 7, 1234567, 1234567 + 250001);
    lull_cycle_info cycle = {.epoch = 7, .cause = LULL_BY_HEAP, .full = true, .start_ns = start};
    cycle.end_ns = start + 5 * LULL_MS;
    cycle.bytes_before = 9 << 20;
    cycle.bytes_after = 3 << 20;
    cycle.live_bytes = 2 << 20;
    lull_record_cycle(track, &cycle, 10 << 20, 9 << 20);
}

Test(recorder, appends_one_line_for_each_cycle_to_the_log) {
    scratch_write("gc.log", "earlier\n", 8);
    lull_track *track = open_recorder("gc.log", "", "collector");
    record_a_cycle(track, "two\nlines");
    record_a_cycle(track, "two\nlines");
    close_recorder(track);
    const char *log = scratch_read("gc.log");
    cr_assert_eq(count_of(log, "\n"), 3);
    cr_assert_eq(count_of(log,
                          "s cycle 7 full by heap: heap 9.00 MiB -> 3.00 MiB, live 2.00 MiB, target 10.0 MiB; took "
                          "5.00 ms, mark 3.00 ms; stop 50.0 us, to safepoint 20.0 us, last \"two\\nlines\"; assist "
                          "250 us\n"),
                 2, "%s", log);
}

static json_t *load(const char *path) {
    json_error_t error;
    json_t *events = json_load_file(path, 0, &error);
    cr_assert(json_is_array(events), "%s: line %d: %s", path, error.line, error.text);
    return events;
}

// The last event of that name.
static json_t *event_named(json_t *events, const char *name) {
    for (size_t i = json_array_size(events); i--;)
        if (strcmp(json_string_value(json_object_get(json_array_get(events, i), "name")), name) == 0)
            return json_array_get(events, i);
    return NULL;
}

static json_t *argument(json_t *event, const char *key) { return json_object_get(json_object_get(event, "args"), key); }

Test(recorder, keeps_the_trace_whole_after_every_flush) {
    static const char name[] = "\"},{\\ </script>\n\t线";
    lull_track *track = open_recorder("", "trace.json", name);
    json_decref(load("trace.json"));
    record_a_cycle(track, name);
    lull_recorder_deliver(recorder, NULL, NULL);
    lull_trace_writer_flush(lull_recorder_trace(recorder), 3);

    json_t *events = load("trace.json"), *assist = event_named(events, "assist"),
           *row = event_named(events, "thread_name");
    cr_assert_eq(json_real_value(json_object_get(assist, "ts")), 1234.567);
    cr_assert_eq(json_real_value(json_object_get(assist, "dur")), 250.001);
    cr_assert(json_equal(json_object_get(assist, "tid"), json_object_get(row, "tid")));
    cr_assert_str_eq(json_string_value(argument(row, "name")), name);
    cr_assert_str_eq(json_string_value(argument(event_named(events, "stop"), "last_thread")), name);
    cr_assert_str_eq(json_string_value(argument(event_named(events, "full"), "cause")), "heap");
    cr_assert_eq(json_integer_value(argument(event_named(events, "target"), "bytes")), 10 << 20);
    cr_assert_eq(json_integer_value(argument(event_named(events, "dropped"), "events")), 3);
    cr_assert_null(event_named(events, "lull_end"));
    json_decref(events);

    close_recorder(track);
    events = load("trace.json");
    cr_assert_not_null(event_named(events, "lull_end"));
    json_decref(events);
}

Test(recorder, gives_a_second_heap_a_trace_of_its_own) {
    lull_track *track = open_recorder("", "trace.json", "first");
    lull_record_span(track, "kept", 1, 2, -1);
    lull_recorder *second;
    cr_assert_eq(lull_recorder_create("", "trace.json", NULL, &second), LULL_OK);
    close_recorder(track);
    lull_recorder_destroy(second);
    cr_assert_eq(count_of(scratch_read("trace.json"), "kept"), 1);
    json_decref(load("trace.json.2"));
}

Test(recorder, names_the_cause_when_it_cannot_write) {
    cr_assert_eq(lull_recorder_create("missing/gc.log", "", NULL, &recorder), LULL_SYSTEM);
    cr_assert_str_eq(lull_last_error(), "log: cannot write to \"missing/gc.log\": No such file or directory");
    cr_assert_eq(lull_recorder_create("gc.log", ".", NULL, &recorder), LULL_SYSTEM);
    cr_assert_str_eq(lull_last_error(), "trace: cannot write to \".\": Is a directory");
    cr_assert_eq(lull_recorder_create("", "/dev/full", NULL, &recorder), LULL_SYSTEM);
    ASSERT_HAS(lull_last_error(), "No space left on device");
}

Test(recorder, refuses_one_file_under_two_names) {
    scratch_write("kept", "text", 4);
    cr_assert_eq(symlink("kept", "link"), 0);
    const char *const pairs[][2] = {{"z", "z"}, {"./z", "z"}, {"link", "kept"}, {"stdout", "stdout"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        cr_assert_eq(lull_recorder_create(pairs[i][0], pairs[i][1], NULL, &recorder), LULL_INVALID);
        ASSERT_HAS(lull_last_error(), "the same file");
    }
    cr_assert(strcmp(scratch_read("kept"), "text") == 0 && access("z", F_OK) != 0);
}

Test(recorder, logs_to_the_standard_output) {
    cr_assert(freopen("printed", "w", stdout));
    lull_track *track = open_recorder("stdout", "", "collector");
    record_a_cycle(track, "");
    close_recorder(track);
    ASSERT_HAS(scratch_read("printed"), "cycle 7 full");
}
