// Traces that start and stop while the program runs, that are bounded, and that join with other records.
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/mutators.h"
#include "tests/support/scratch.h"

TestSuite(tracing, .init = scratch_enter, .fini = scratch_leave, .timeout = TEST_TIMEOUT_S);

#define TRACING_TEST(name, text)                                                           \
    static void name##_body(lull_heap *heap, lull_thread *self, collector_kind collector); \
    Test(tracing, name) {                                                                  \
        collector_run(name##_body, (collector_kind){true, true}, LULL_PRECISE_ROOTS,       \
                      (lull_options){.settings = (text)});                                 \
    }                                                                                      \
    static void name##_body(lull_heap *heap, lull_thread *self, collector_kind collector __attribute__((unused)))

static const char *whole_trace(const char *path) {
    json_error_t error;
    json_t *events = json_load_file(path, 0, &error);
    cr_assert(json_is_array(events), "%s: %s", path, error.text);
    json_decref(events);
    return scratch_read(path);
}

static void mark(lull_thread *self, const char *name) { lull_span_end(self, lull_span_begin(self, name)); }

// About 110 bytes each.
static void flood(lull_heap *heap, lull_thread *self, int spans) {
    for (int i = 0; i < spans; i++) {
        mark(self, "flood");
        if (i % 1000 == 0) lull_events_flush(heap);
    }
}

static int64_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

TRACING_TEST(starts_and_stops_any_number_of_times, "log=gc.log") {
    cr_assert_eq(lull_tracing_stop(heap), LULL_WRONG_STATE);
    cr_assert_eq(lull_tracing_start(heap, "./gc.log"), LULL_INVALID);
    cr_assert_eq(lull_tracing_start(heap, NULL), LULL_INVALID);
    cr_assert_eq(lull_tracing_start(heap, "no/a.json"), LULL_SYSTEM);
    ASSERT_HAS(lull_last_error(), "lull_tracing_start: trace: cannot write to \"no/a.json\": No such file");
    const char *const paths[] = {"a.json", "b.json", "a.json"};
    for (size_t i = 0; i < 3; i++) {
        mark(self, "outside");
        cr_assert_eq(lull_tracing_start(heap, paths[i]), LULL_OK, "%s", lull_last_error());
        cr_assert_eq(lull_tracing_start(heap, "c.json"), LULL_WRONG_STATE);
        cr_assert_eq(lull_tracing_dump(heap, "c.json"), LULL_WRONG_STATE);
        mark(self, "inside");
        cr_assert_eq(lull_tracing_stop(heap), LULL_OK);
        const char *trace = whole_trace(paths[i]);
        cr_assert(count_of(trace, "inside") == 1 && !strstr(trace, "outside") && strstr(trace, "lull_end"));
        ASSERT_HAS(trace, "\"args\":{\"name\":\"test\"}");
    }
}

TRACING_TEST(costs_a_span_nothing_once_it_has_stopped, "trace=a.json") {
    cr_assert_neq(lull_span_begin(self, "x").start_ns, 0);
    cr_assert_eq(lull_tracing_stop(heap), LULL_OK);
    cr_assert_eq(lull_span_begin(self, "x").start_ns, 0);
}

static void toggle(lull_thread *self, mutator *own) {
    for (int i = 0; i < 30; i++) {
        lull_result started = lull_tracing_start(own->heap, "a.json");
        lull_collect_young(self);
        mark(self, "x");
        lull_result stopped = lull_tracing_stop(own->heap);
        CHECK((started == LULL_OK || started == LULL_WRONG_STATE) &&
              (stopped == LULL_OK || stopped == LULL_WRONG_STATE));
    }
}

TRACING_TEST(may_be_started_and_stopped_by_racing_threads, "") {
    mutator other = {.heap = heap, .body = toggle};
    mutator_start(&other);
    toggle(self, &other);
    mutator_join(self, &other);
    ASSERT_HAS(whole_trace("a.json"), "lull_end");
    cr_assert_eq(size_of("a.json.2"), -1);
}

TRACING_TEST(keeps_the_latest_events_within_its_limit, "trace=a.json trace_limit_bytes=256K") {
    mark(self, "first");
    flood(heap, self, 6000);
    mark(self, "last");
    cr_assert_eq(lull_tracing_stop(heap), LULL_OK);
    cr_assert_leq(size_of("a.json") + size_of("a.earlier.json"), 256 * KIB);
    const char *earlier = whole_trace("a.earlier.json"), *latest = whole_trace("a.json");
    cr_assert(!strstr(earlier, "first") && count_of(earlier, "flood") > 500);
    cr_assert(strstr(latest, "\"last\"") || strstr(earlier, "\"last\""));
    cr_assert(strstr(earlier, "\"name\":\"test\"") && strstr(earlier, "\"partial\":true") &&
              strstr(latest, "lull_settings"));
}

TRACING_TEST(in_a_ring_writes_only_when_it_is_asked_and_at_the_end,
             "trace=a.json trace_ring_bytes=128K trace_limit_bytes=384K") {
    mark(self, "first");
    cr_assert_eq(lull_tracing_dump(heap, "early.json"), LULL_OK, "%s", lull_last_error());
    cr_assert(strstr(whole_trace("early.json"), "\"partial\":false") && strstr(scratch_read("early.json"), "first"));
    flood(heap, self, 5000);
    mark(self, "last");
    for (int i = 0; i < 5; i++) cr_assert_eq(lull_tracing_dump(heap, NULL), LULL_OK);
    cr_assert(size_of("a.json") < 4 * KIB && size_of("a.dump-2.json") > 110 * KIB && size_of("a.dump-3.json") < 0);
    cr_assert_leq(size_of("a.dump-1.json"), 134 * KIB);
    const char *dump = whole_trace("a.dump-1.json");
    cr_assert(!strstr(dump, "first") && strstr(dump, "\"last\"") && strstr(dump, "\"partial\":true"));
    cr_assert(strstr(dump, "\"name\":\"test\"") && strstr(dump, "lull_settings") && strstr(dump, "lull_end"));
    cr_assert_eq(lull_tracing_dump(heap, "a.json"), LULL_SYSTEM);
    cr_assert_eq(lull_tracing_stop(heap), LULL_OK);
    ASSERT_HAS(whole_trace("a.json"), "\"last\"");
    cr_assert_eq(lull_tracing_start(heap, "/dev/null"), LULL_INVALID);
}

static void trace_slowly(const void *object, lull_tracer *tracer) {
    (void)object, (void)tracer;
    nanosleep(&(struct timespec){.tv_nsec = 5 * LULL_MS}, NULL);
}

TRACING_TEST(writes_its_ring_when_a_delay_passes_the_threshold, "trace=a.json trace_threshold=1h") {
    ROOTS(self, void *, slow, 1);
    slow[0] = lull_alloc(self, define(heap, (lull_layout){.trace = trace_slowly}), 16);
    lull_collect(self);
    cr_assert_eq(lull_tracing_stop(heap), LULL_OK);
    cr_assert_eq(size_of("a.dump-1.json"), -1);
    cr_assert(lull_configure(heap, "trace_threshold=5ms") == LULL_OK && lull_tracing_start(heap, "a.json") == LULL_OK);
    lull_collect(self);
    AWAIT(self, size_of("a.dump-1.json") > 0 && strstr(scratch_read("a.dump-1.json"), "lull_end"));
    ASSERT_HAS(whole_trace("a.dump-1.json"), "\"cause\":\"lull_collect\"");
}

static void dump_after_span(const lull_event *event, void *heap) {
    if (event->kind == LULL_EVENT_SPAN) CHECK(lull_tracing_dump(heap, "slow.json") == LULL_OK);
}

TRACING_TEST(lets_a_listener_write_the_ring, "trace=a.json trace_ring_bytes=1M") {
    cr_assert_eq(lull_listener_add(heap, dump_after_span, heap), LULL_OK);
    mark(self, "slow request");
    lull_events_flush(heap);
    ASSERT_HAS(whole_trace("slow.json"), "slow request");
}

// Of the last event of that name.
static json_t *last_named(json_t *events, const char *name) {
    for (size_t i = json_array_size(events); i--;)
        if (strcmp(json_string_value(json_object_get(json_array_get(events, i), "name")), name) == 0)
            return json_array_get(events, i);
    cr_assert_fail("no event is named %s", name);
    return NULL;
}

static double wall_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

TRACING_TEST(carries_the_wall_clock_thread_ids_settings_and_types, "trace=a.json name=cache") {
    ROOTS(self, node *, kept, 1);
    kept[0] = list_new(self, define(heap, (lull_layout){.name = "entry", .ref_words = 3}), 1000);
    lull_collect(self);
    cr_assert_eq(lull_configure(heap, "watchdog=2s"), LULL_OK);
    double before_us = wall_us();
    mark(self, "request");
    double after_us = wall_us(), clock_us, unix_us, span_us;
    cr_assert_eq(lull_tracing_stop(heap), LULL_OK);

    json_t *events = json_load_file("a.json", 0, NULL);
    int tid, bytes;
    const char *name, *watchdog;
    cr_assert_eq(
        json_unpack(last_named(events, "lull_clock"), "{sF s{sF}}", "ts", &clock_us, "args", "unix_us", &unix_us), 0);
    cr_assert_eq(json_unpack(last_named(events, "request"), "{sF si}", "ts", &span_us, "tid", &tid), 0);
    cr_assert(span_us - clock_us + unix_us > before_us - 2000 && span_us - clock_us + unix_us < after_us + 2000);
    cr_assert_eq(tid, gettid());
    cr_assert_eq(
        json_unpack(last_named(events, "lull_settings"), "{s{ss ss}}", "args", "name", &name, "watchdog", &watchdog),
        0);
    cr_assert(strcmp(name, "cache") == 0 && strcmp(watchdog, "2000000000ns") == 0);
    cr_assert_eq(json_unpack(last_named(events, "type entry"), "{s{si}}", "args", "bytes", &bytes), 0);
    cr_assert_eq(bytes, 1000 * NODE_BYTES);
    json_decref(events);
}
