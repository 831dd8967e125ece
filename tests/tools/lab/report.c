// lull-lab report, on whole, damaged and foreign files.
#include <jansson.h>
#include <unistd.h>

#include "lab.h"

LAB_SUITE(report);

static void write_trace(const char *name) {
    trace_begin(LULL_SECOND, (lull_trace_setup){0});
    lull_track *thread = trace_thread(name);
    lull_record_span(thread, name, 0, 90 * LULL_MS, -1);
    lull_record_delay(thread, LULL_DELAY_PAUSE, 1, 10 * LULL_MS, 52 * LULL_MS);
    lull_record_stop(thread, 1, 10 * LULL_MS, 51 * LULL_MS, 52 * LULL_MS, name);
    lull_cycle_info cycle = {.epoch = 1, .full = true, .start_ns = 1, .end_ns = 60 * LULL_MS, .bytes_before = 7 << 20};
    lull_record_cycle(thread, &cycle, INT64_MAX, 6 << 20);
    trace_end();
}

static const char *page_of(const char *path) {
    finished result = LAB("report", path, "-o", "page.html");
    cr_assert_eq(result.status, 0, "%s", result.err);
    return scratch_read("page.html");
}

static void write_text(const char *path, const char *text) { scratch_write(path, text, strlen(text)); }

Test(report, is_one_self_contained_page_with_every_chart) {
    write_trace("worker");
    const char *page = page_of("trace.json");
    const char *const wanted[] = {">Collector delays by percentile<",
                                  ">Minimum mutator utilisation<",
                                  ">Timeline<",
                                  ">Heap against target and trigger<",
                                  "target (above the chart)",
                                  "<td>42.0 ms<",
                                  "peaked at 7.00 MiB",
                                  "Pauses dominate"};
    for (size_t i = 0; i < LENGTH(wanted); i++) ASSERT_HAS(page, wanted[i]);
    const char *const unwanted[] = {"<script", "<link", "src=", "href=", "url(", "nan", "inf", "Warning"};
    for (size_t i = 0; i < LENGTH(unwanted); i++) cr_assert_null(strstr(page, unwanted[i]), "%s", unwanted[i]);
}

Test(report, keeps_names_as_text) {
    write_trace("<script>alert(\"x\")</script>&\x1b[2J");
    cr_assert_eq(rename("trace.json", "<img>.json"), 0);
    const char *page = page_of("<img>.json");
    cr_assert(!strstr(page, "<script") && !strstr(page, "<img") && !strchr(page, '\x1b'));
    ASSERT_HAS(page, "&#60;script&#62;alert(&#34;x&#34;)&#60;/script&#62;&#38;");
    cr_assert_null(strchr(scratch_read("out.txt"), '\x1b'));
}

Test(report, shows_what_would_reverse_a_sentence) {
    const char name[] = {'a', '\xE2', '\x80', '\xAE', 'b', 0}; // U+202E
    write_trace(name);
    const char *page = page_of("trace.json"), *printed = scratch_read("out.txt");
    cr_assert(!strstr(page, name) && !strstr(printed, name));
    ASSERT_HAS(printed, "“a\\u202eb”");
}

Test(report, shortens_a_wide_label_in_the_middle) {
    write_trace("HTTP-WORKER-POOL-NUMBER-17");
    ASSERT_HAS(page_of("trace.json"), "</title>HTTP-…BER-17</text>");
    write_trace("线程线程线程线程线程7");
    ASSERT_HAS(page_of("trace.json"), "</title>线程线…线程7</text>");
}

static size_t read_joined(const char *first, size_t length, const char *second, const char *warning) {
    char *text = format_text("%.*s%s", (int)length, first, second);
    write_text("joined.json", text);
    free(text);
    recordings runs = {0};
    recordings_read(&runs, "joined.json", "j");
    cr_assert_eq(runs.items[0]->warnings.count, warning != NULL);
    if (warning) ASSERT_HAS(runs.items[0]->warnings.items[0], warning);
    if (runs.count > 1) {
        cr_assert_str_eq(runs.items[1]->title, "j, trace 2 of 2");
        cr_assert_str_eq(runs.items[1]->tracks.items->name, "second");
        cr_assert(!runs.items[1]->warnings.count && runs.items[1]->tracks.items->delays.count == 1);
    }
    EACH (run, runs) recording_free(*run);
    free(runs.items);
    return runs.count;
}

Test(report, reads_each_of_two_traces_that_were_joined) {
    write_trace("first");
    const char *first = scratch_read("trace.json");
    write_trace("second");
    const char *second = scratch_read("trace.json");
    size_t length = strlen(first);
    cr_assert_eq(read_joined(first, length, second, NULL), 2);
    cr_assert_eq(read_joined(first, length - 2, second, NULL), 2, "the first came from a pipe");
    cr_assert_eq(read_joined(first, length - 20, second, "damaged"), 2);
    cr_assert_eq(read_joined(first, length, "Segmentation fault\n", "no part of a trace"), 1);
    cr_assert_eq(read_joined(first, length, "[{\"ph\":\"i\",\"ts\":1}]", "no Lull trace"), 1);
}

Test(report, shows_types_and_wall_time_and_blames_no_span_that_the_trace_cuts) {
    write_text("ring.json",
               "[{\"name\":\"lull_trace\",\"ph\":\"M\",\"args\":{\"version\":2}},\n"
               "{\"name\":\"lull_start\",\"ph\":\"i\",\"ts\":1000,\"args\":{\"partial\":true}},\n"
               "{\"name\":\"lull_clock\",\"ph\":\"i\",\"ts\":1000,\"args\":{\"unix_us\":86400000000}},\n"
               "{\"name\":\"type entry\",\"cat\":\"type\",\"id\":6,\"ph\":\"C\",\"ts\":1000,\"args\":{\"bytes\":5}},\n"
               "{\"name\":\"cut\",\"ph\":\"X\",\"tid\":77,\"ts\":900,\"dur\":90000},\n"
               "{\"name\":\"thread_name\",\"ph\":\"M\",\"tid\":77,\"args\":{\"name\":\"before\"}},\n"
               "{\"name\":\"whole\",\"ph\":\"X\",\"tid\":77,\"ts\":251000,\"dur\":5},\n"
               "{\"name\":\"lull_end\",\"ph\":\"i\",\"ts\":300000}]");
    const char *page = page_of("ring.json");
    ASSERT_HAS(page, "began before the trace does: 1.");
    ASSERT_HAS(page, "It starts at 1970-01-02 00:00:00.000 UTC.");
    ASSERT_HAS(page, "<td>0.2500 s<small>00:00:00.250</small><td class=\"text name\">before<small>tid 77</small>");
    ASSERT_HAS(strstr(page, "by type"), ">entry</text>");
    cr_assert_null(strstr(page, "“cut”"));
}

Test(report, warns_wherever_a_trace_is_cut) {
    write_trace("线程");
    const char *whole = scratch_read("trace.json"), *delay_end = strchr(strstr(whole, "\"pause\""), '\n') - 1;
    for (const char *cut = strstr(whole, "}}") + 2; cut <= strstr(whole, "lull_end"); cut++) {
        scratch_write("cut.json", whole, (size_t)(cut - whole));
        recording *run = recording_read("cut.json", "cut");
        lengths delays = delay_lengths(run, LULL_DELAY_ANY);
        CHECK(run->warnings.count == 1 && strstr(run->warnings.items[0], "cut short"));
        CHECK(delays.count == (cut >= delay_end));
        free(delays.items);
        recording_free(run);
    }
    ASSERT_HAS(page_of("cut.json"), "Warning. The trace is cut short");
    ASSERT_HAS(scratch_read("err.txt"), "warning: cut.json");
}

Test(report, warns_of_damage_and_of_dropped_events) {
    write_text("odd.json", "[{\"name\":\"lull_trace\",\"ph\":\"M\",\"args\":{\"version\":1}},\n"
                           "{\"name\":\"pause\",\"cat\":\"delay\",\"ph\":\"X\",\"ts\":5,\"dur\":-1},\n"
                           "{\"name\":\"pause\",\"cat\":\"delay\",\"ph\":\"X\",\"ts\":1e300,\"dur\":1},\n"
                           "{\"name\":\"dropped\",\"ph\":\"C\",\"ts\":9,\"args\":{\"events\":12}},\n"
                           "{\"name\": oops},\n{}]");
    const char *page = page_of("odd.json");
    ASSERT_HAS(page, "damaged on line 5");
    ASSERT_HAS(page, "invalid field: 2.");
    ASSERT_HAS(page, "than they were written: 12.");
    ASSERT_HAS(page, "No thread was delayed");
}

Test(report, reads_a_trace_that_another_tool_saved) {
    write_trace("worker");
    const char *wanted = page_of("trace.json");
    json_t *wrapped =
        json_pack("{ss so}", "displayTimeUnit", "ms", "traceEvents", json_load_file("trace.json", 0, NULL));
    FILE *file = fopen("trace.json", "w");
    fputs("\xEF\xBB\xBF", file);
    cr_assert_eq(json_dumpf(wrapped, file, JSON_INDENT(2) | JSON_SORT_KEYS), 0);
    fclose(file);
    json_decref(wrapped);
    cr_assert_str_eq(page_of("trace.json"), wanted);
}

Test(report, names_the_cause_when_it_refuses_a_file) {
    const char *const cases[][2] = {
        {"", "is empty"},
        {" \r\n", "is empty"},
        {"a,b\n1,2\n", "not a Lull trace"},
        {"{\"name\":1}", "not a Lull trace"},
        {"[1,2,3]", "not a usable Lull trace"},
        {"{\"traceEvents\":[{\"name\":\"x\",\"ph\":\"X\",\"ts\":1,\"dur\":1}]}", "none of its 1 events"},
        {"[{\"name\":\"lull_tr", "cut short"},
        {"[{\"name\":\"lull_trace\",\"ph\":\"M\",\"args\":{\"version\":3}}]", "format 3 is newer"},
        {"\x1F\x8B\x08", "gunzip"},
        {"lull: 0.001s cycle 1", "is a log"},
        {"{\"lull_lab_results\": 1}", "lacks its version, its repeats or its configurations"},
        {"{\"lull_lab_results\": 2}", "format 2 is newer"},
        {"{\"lull_lab_results\": 1, ", "a sweep's results that are damaged"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        write_text("input", cases[i][0]);
        ASSERT_REFUSED(LAB("report", "input", "-o", "page.html"), 1, cases[i][1]);
    }
    ASSERT_REFUSED(LAB("report", "absent.json"), 1, "cannot read absent.json: No such file");
    ASSERT_REFUSED(LAB("report", "."), 1, "Is a directory");
    cr_assert_neq(access("page.html", F_OK), 0);
}

Test(report, names_the_cause_when_it_cannot_write) {
    write_trace("worker");
    ASSERT_REFUSED(LAB("report", "trace.json", "-o", "no/page.html"), 1, "cannot write no/page.html: No such");
    ASSERT_REFUSED(LAB("report", "trace.json", "-o", "/dev/full"), 1, "No space left");
    ASSERT_REFUSED(LAB("report", "trace.json", "-o", "trace.json"), 2, "would replace it");
    ASSERT_REFUSED(LAB("report", "-o", "page.html"), 2, "needs a trace");
}

Test(report, stays_small_for_a_million_events_and_loses_no_outlier) {
    enum { THREADS = 100, EVENTS = SCALED(1000000, 50000) };
    lull_recorder *recorder = trace_begin(EVENTS * LULL_MS, (lull_trace_setup){0});
    lull_track *tracks[THREADS];
    for (int i = 0; i < THREADS; i++) tracks[i] = trace_thread(i == 77 ? "unlucky" : "worker");
    uint64_t random = random_seed();
    for (int64_t i = 0; i < EVENTS; i++) {
        int64_t ns = i == 12377 ? 77 * LULL_MS : INT64_C(1) << random_below(&random, 20);
        lull_delay_kind kind = LULL_DELAY_PAUSE + (lull_delay_kind)random_below(&random, 4);
        lull_record_delay(tracks[i % THREADS], kind, 1, i * LULL_MS, i * LULL_MS + ns);
        if (i % 1000 == 0) lull_recorder_deliver(recorder, NULL, NULL);
    }
    trace_end();
    const char *page = page_of("trace.json");
    cr_assert_lt(strlen(page), 1 << 20);
    ASSERT_HAS(page, "<tr><td>77.0 ms<td>12.3770 s<small>");
    ASSERT_HAS(page, "</small><td class=\"text name\">unlucky");
    ASSERT_HAS(page, "<title>unlucky</title>");
    ASSERT_HAS(page, "76 less delayed threads");
    cr_assert_null(strstr(page, "Warning"));
}
