// Figures and advice, from traces whose answers can be worked out by hand.
#include <math.h>

#include "lab.h"

LAB_SUITE(analysis);

static const lull_trace_setup CONCURRENT = {.generational = true, .pacing = true};

static recording *read_back(void) {
    trace_end();
    return recording_read("trace.json", "t");
}

static void delay_ms(lull_track *thread, lull_delay_kind kind, int64_t start, int64_t end) {
    lull_record_delay(thread, kind, 1, start * LULL_MS, end * LULL_MS);
}

static void assert_utilisation(const recording *run, int64_t window_ms, double wanted) {
    cr_assert_float_eq(minimum_utilisation(run, window_ms * LULL_MS), wanted, 1e-12, "window of %d ms", (int)window_ms);
}

Test(analysis, gives_the_utilisation_curve_of_the_worst_thread) {
    trace_begin(100 * LULL_MS, CONCURRENT);
    lull_track *a = trace_thread("a"), *b = trace_thread("b");
    delay_ms(a, LULL_DELAY_PAUSE, 10, 14);
    delay_ms(a, LULL_DELAY_ASSIST, 16, 18);
    for (int64_t start = 20; start < 100; start += 10) delay_ms(b, LULL_DELAY_ASSIST, start, start + 1);
    recording *run = read_back();
    assert_utilisation(run, 1, 0);
    assert_utilisation(run, 4, 0);
    assert_utilisation(run, 5, 1.0 / 5);
    assert_utilisation(run, 6, 2.0 / 6);
    assert_utilisation(run, 8, 2.0 / 8); // the curve falls again, when both of a's delays fit
    assert_utilisation(run, 20, 14.0 / 20);
    assert_utilisation(run, 100, 92.0 / 100); // now b, with its eight
    assert_utilisation(run, 5000, 92.0 / 100);
    recording_free(run);
}

Test(analysis, agrees_with_trying_every_window) {
    enum { RUN_MS = 200 };
    uint64_t random = random_seed();
    for (int round = 0; round < 30; round++) {
        bool delayed[RUN_MS + 20] = {0};
        trace_begin(RUN_MS * LULL_MS, CONCURRENT);
        lull_track *thread = trace_thread("a");
        for (int i = 0; i <= round; i++) { // they overlap, and some pass the end
            int64_t start = (int64_t)random_below(&random, RUN_MS), end = start + (int64_t)random_below(&random, 15);
            delay_ms(thread, LULL_DELAY_ASSIST, start, end);
            for (int64_t ms = start; ms < end; ms++) delayed[ms] = true;
        }
        recording *run = read_back();
        for (int window = 1; window <= RUN_MS; window += 7) {
            int most = 0;
            for (int start = 0; start + window <= RUN_MS; start++) {
                int sum = 0;
                for (int ms = start; ms < start + window; ms++) sum += delayed[ms];
                if (sum > most) most = sum;
            }
            assert_utilisation(run, window, 1 - (double)most / window);
        }
        recording_free(run);
    }
}

Test(analysis, ranks_delays_exactly_and_leaves_out_the_warm_up) {
    trace_begin(10 * LULL_SECOND, CONCURRENT);
    lull_track *tracks[] = {trace_thread("even"), trace_thread("odd")};
    for (int64_t i = 0; i < 1000; i++) {
        int64_t us = i * 7 % 1000 + 1; // each of 1 to 1,000 once
        lull_record_delay(tracks[us % 2], LULL_DELAY_ASSIST, 1, i * 2 * LULL_MS, i * 2 * LULL_MS + us * LULL_US);
    }
    delay_ms(tracks[0], LULL_DELAY_OVERFLOW, 11000, 12000);
    recording *run = read_back();
    lengths all = delay_lengths(run, LULL_DELAY_ANY);
    lull_summary got = summary_of(all), wanted = {1000, 500500000, 500000, 990000, 999000, 1000000};
    cr_assert(memcmp(&got, &wanted, sizeof got) == 0);
    found_slice worst[WORST_COUNT];
    cr_assert_eq(worst_delays(run, worst), 10);
    for (int i = 0; i < 10; i++) {
        cr_assert_eq(length_of(worst[i].slice), (1000 - i) * LULL_US);
        cr_assert_str_eq(worst[i].thread->name, i % 2 ? "odd" : "even");
    }
    free(all.items);
    recording_free(run);
}

static void assert_words(const char *explanation, const char *advice) {
    recording *run = read_back();
    found_slice worst[WORST_COUNT];
    cr_assert(worst_delays(run, worst));
    char *explained = explain_delay(run, worst[0]), *advised = advise(run);
    ASSERT_HAS(explained, explanation);
    ASSERT_HAS(advised, advice);
    free(explained);
    free(advised);
    recording_free(run);
}

// A pause from 10 to 30 ms, for a stop that is asked for at 10 ms.
static void record_pause(lull_trace_setup setup, int64_t stopped_ms, int64_t resumed_ms) {
    trace_begin(LULL_SECOND, setup);
    lull_record_stop(trace_thread("collector"), 1, 10 * LULL_MS, stopped_ms * LULL_MS, resumed_ms * LULL_MS, "parser");
    delay_ms(trace_thread("a"), LULL_DELAY_PAUSE, 10, 30);
}

Test(analysis, tells_the_three_parts_of_a_pause_apart) {
    record_pause(CONCURRENT, 28, 29);
    assert_words("18.0 ms of it waiting for “parser”", "Look at “parser”");
    record_pause((lull_trace_setup){.stop_the_world = true}, 11, 29);
    assert_words("18.0 ms of it with the world stopped for marking", "mode=concurrent");
    record_pause(CONCURRENT, 11, 29);
    assert_words("18.0 ms of it with the world stopped.", "lull_roots_add");
    record_pause(CONCURRENT, 11, 12);
    assert_words("18.0 ms of it after the stop", "workers=1");
}

Test(analysis, gives_a_boehm_program_only_advice_that_it_can_follow) {
    record_pause((lull_trace_setup){.stop_the_world = true, .is_boehm = true}, 28, 29);
    assert_words("waiting for “parser”", "fewer busy threads");
    record_pause((lull_trace_setup){.stop_the_world = true, .is_boehm = true}, 11, 29);
    assert_words("stopped for marking", "makes pauses rarer");
}

static void record_delay_in_cycle(lull_trace_setup setup, lull_delay_kind kind, lull_cause cause) {
    trace_begin(LULL_SECOND, setup);
    lull_track *thread = trace_thread("a");
    lull_record_cycle(thread, &(lull_cycle_info){.epoch = 1, .cause = cause, .full = true, .end_ns = LULL_MS}, 0, 0);
    lull_record_span(thread, "connection", 0, 90 * LULL_MS, -1);
    lull_record_span(thread, "GET /", 5 * LULL_MS, 35 * LULL_MS, -1);
    lull_record_span(thread, "parse", 6 * LULL_MS, 7 * LULL_MS, -1);
    delay_ms(thread, kind, 10, 30);
}

Test(analysis, leads_from_a_delay_to_its_cycle_its_span_and_a_setting) {
    record_delay_in_cycle((lull_trace_setup){0}, LULL_DELAY_OVERFLOW, LULL_BY_HEAP);
    assert_words("over its target. Full cycle 1, started by heap growth, took 1.00 ms. Inside “GET /” (30.0 ms).",
                 "pacing=on");
    record_delay_in_cycle(CONCURRENT, LULL_DELAY_OVERFLOW, LULL_BY_HEAP);
    assert_words("over its target", "lower target_heap_utilization");
    record_delay_in_cycle(CONCURRENT, LULL_DELAY_OVERFLOW, LULL_BY_LIMIT);
    assert_words("at its limit", "heap_limit_bytes");
}

Test(analysis, offers_pacing_off_only_where_assists_mark) {
    record_delay_in_cycle(CONCURRENT, LULL_DELAY_ASSIST, LULL_BY_HEAP);
    assert_words("pay for its allocation", "pacing=off ends assists for marking, though not for sweeping");
    record_delay_in_cycle((lull_trace_setup){.generational = true}, LULL_DELAY_ASSIST, LULL_BY_HEAP);
    assert_words("pay for its allocation", "sweep, which no setting ends");
    record_delay_in_cycle((lull_trace_setup){.stop_the_world = true, .pacing = true}, LULL_DELAY_ASSIST, LULL_BY_HEAP);
    assert_words("pay for its allocation", "sweep, which no setting ends");
}

Test(analysis, tells_the_tail_from_the_bulk) {
    trace_begin(LULL_SECOND, CONCURRENT);
    lull_track *thread = trace_thread("a");
    delay_ms(thread, LULL_DELAY_OVERFLOW, 0, 20);
    for (int64_t i = 0; i < 80; i++) delay_ms(thread, LULL_DELAY_ASSIST, 100 + 2 * i, 101 + 2 * i);
    recording *run = read_back();
    char *words = explain_run(run);
    cr_assert_str_eq(words, "Overflow suspensions dominate the tail: 1 of the 10 worst delays, up to 20.0 ms. Assists "
                            "are 80% of all delay. The most delayed thread lost 10.00% of the run.");
    free(words);
    recording_free(run);
}

Test(analysis, says_how_much_of_a_slow_span_was_the_collectors) {
    trace_begin(LULL_SECOND, CONCURRENT);
    lull_track *thread = trace_thread("a");
    lull_record_span(thread, "delayed", 0, 40 * LULL_MS, -1);
    lull_record_span(thread, "slow by itself", 100 * LULL_MS, 150 * LULL_MS, -1);
    delay_ms(thread, LULL_DELAY_ASSIST, 1, 3);
    delay_ms(thread, LULL_DELAY_PAUSE, 10, 18);
    delay_ms(trace_thread("b"), LULL_DELAY_ASSIST, 110, 111);
    lull_record_stop(thread, 0, 10 * LULL_MS, 11 * LULL_MS, 18 * LULL_MS, "");
    recording *run = read_back();
    found_slice slowest[WORST_COUNT];
    cr_assert_eq(slowest_spans(run, slowest), 2);
    char *first = explain_span(run, slowest[0]), *second = explain_span(run, slowest[1]);
    ASSERT_HAS(first, "No collector delay");
    ASSERT_HAS(second,
               "The collector had 10.0 ms (25%). Its chief delay: pause, 8.00 ms. Parked while the heap was walked");
    free(first);
    free(second);
    recording_free(run);
}
