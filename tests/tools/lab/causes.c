// Each cause is planted in a span on a real heap, and the report must name it.
#include "lab.h"
#include "tests/support/mutators.h"
#include "tests/support/plants.h"

LAB_SUITE(causes);

static const char *report_on(lull_heap *heap) {
    cr_assert_eq(lull_tracing_stop(heap), LULL_OK, "%s", lull_last_error());
    finished result = LAB("report", "trace.json");
    cr_assert_eq(result.status, 0, "%s", result.err);
    return result.out;
}

static void plant_each(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    garden in;
    garden_open(&in, heap, self);
    for (const plant *each = PLANTS; each->name; each++) {
        cr_assert_eq(lull_tracing_start(heap, "trace.json"), LULL_OK, "%s", lull_last_error());
        if (each->prepare) each->prepare(&in);
        lull_span span = lull_span_begin(self, each->name);
        each->call(&in);
        lull_span_end(self, span);
        const char *printed = report_on(heap), *page = scratch_read("report.html");
        cr_assert(!strstr(page, "No collector delay"), "%s", each->name);
        // On a busy machine, the finalizer's own wait may outlast its work.
        ASSERT_HAS(strstr(page, each->kind == LULL_DELAY_FINALIZE ? "The worst delays" : "The slowest spans"),
                   each->cause);
        if (each->kind <= LULL_DELAY_FINALIZE) cr_assert(!strstr(printed, "No setting needs"), "%s", printed);
    }
    garden_close(&in);
}

Test(causes, that_a_thread_brings_on_itself_are_named) {
    collector_run(plant_each, (collector_kind){true, true}, LULL_PRECISE_ROOTS, (lull_options){0});
}

typedef struct {
    atomic_bool serving, done;
} bystander;

static void serve(lull_thread *self, mutator *own) {
    bystander *state = own->data;
    lull_span span = lull_span_begin(self, "request");
    state->serving = true;
    while (!state->done) lull_safepoint(self);
    lull_span_end(self, span);
}

static void take_census_beside(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    garden in;
    garden_open(&in, heap, self);
    bystander state = {0};
    mutator other = {.heap = heap, .body = serve, .data = &state};
    mutator_start(&other);
    AWAIT(self, state.serving);
    lull_census *census;
    CHECK(lull_census_take(self, &census) == LULL_OK);
    lull_census_free(census);
    state.done = true;
    mutator_join(self, &other);
    report_on(heap);
    ASSERT_HAS(strstr(scratch_read("report.html"), "The slowest spans"), "walked for lull_census_take on “test”");
    garden_close(&in);
}

Test(causes, another_threads_census_is_named_with_that_thread) {
    collector_run(take_census_beside, (collector_kind){true, true}, LULL_PRECISE_ROOTS,
                  (lull_options){.settings = "trace=trace.json"});
}

// Of 2,000 requests of 1 ms, 27 more wait 3 ms for a core, and the slowest 3 lose 8 ms to a pause.
Test(causes, the_headline_splits_each_percentile_of_each_name) {
    lull_recorder *recorder = trace_begin(100 * LULL_SECOND, (lull_trace_setup){0});
    lull_track *thread = trace_thread("server");
    for (int64_t i = 0; i < 2000; i++) {
        int64_t start = i * 20 * LULL_MS, paused = i < 3 ? 8 * LULL_MS : 0,
                waited = paused   ? LULL_MS
                         : i < 30 ? 3 * LULL_MS
                                  : 0;
        if (paused) lull_record_delay(thread, LULL_DELAY_PAUSE, 1, start, start + paused);
        lull_record_span(thread, "GET /", start, start + LULL_MS + paused + waited, waited);
        lull_recorder_deliver(recorder, NULL, NULL);
    }
    lull_record_span(thread, "start-up", 50 * LULL_SECOND, 51 * LULL_SECOND, -1);
    trace_end();
    finished result = LAB("report", "trace.json");
    ASSERT_HAS(result.out,
               "trace.json\n"
               "  “GET /”, 2000 spans: p50 1.00 ms.\n"
               "    p99 4.00 ms: collector 0%, scheduler 75%, program 25%.\n"
               "    p99.9 10.0 ms: collector 80% (pause), scheduler 10%, program 10%.\n"
               "    max 10.0 ms: collector 80% (pause), scheduler 10%, program 10%.\n"
               "  “start-up”, 1 span: p50 1.00 s.\n    max 1.00 s: collector 0%, program or scheduler 100%.\n");
    ASSERT_HAS(result.out, "For “GET /”: Threads waited for a core.");
    ASSERT_HAS(scratch_read("report.html"), "<td>10.0 ms<small>4.00 ms</small>");
}
