// Statistics as text, JSON and Prometheus metrics.
#include "stats/export.h"

#include <jansson.h>
#include <regex.h>
#include <string.h>

#include "tests/support/collectors.h"
#include "tests/support/scratch.h"

TestSuite(export, .init = scratch_enter, .fini = scratch_leave, .timeout = TEST_TIMEOUT_S);

static const lull_readings KNOWN = {
    .heap = {.runs = 7,
             .full_runs = 2,
             .runs_by_cause = {1, 6},
             .heap_bytes = 3 << 20,
             .target_bytes = 10 << 20,
             .limit_bytes = INT64_MAX,
             .application_ns = 2000000000,
             .collector_ns = 250000000},
    .delays = {[LULL_DELAY_ASSIST] = {4, 1000000, 1500, 20000, 300000, 678500}},
    .time_to_safepoint = {7, 900, 1, 2, 3, 400},
    .slowest_thread = "a\"} 1\n\\",
    .events_dropped = 9,
};

#define WRITTEN(write, subject, format)                                               \
    ({                                                                                \
        FILE *file = fopen("out", "w");                                               \
        cr_assert_eq(write(subject, format, file), LULL_OK, "%s", lull_last_error()); \
        fclose(file);                                                                 \
        scratch_read("out");                                                          \
    })

Test(export, writes_text) {
    const char *text = WRITTEN(lull_readings_write, &KNOWN, LULL_FORMAT_TEXT);
    ASSERT_HAS(text, "7 (5 young, 2 full); by request 1, heap 6, timer 0, limit 0\n");
    ASSERT_HAS(text, "3.00 MiB against a target of 10.0 MiB");
    ASSERT_HAS(text, "12.5% of the time (250 ms of 2.00 s)");
    ASSERT_HAS(text, "assist                   4   1.00 ms   1.50 us   20.0 us    300 us    679 us\n");
}

Test(export, writes_json) {
    json_t *root = json_loads(WRITTEN(lull_readings_write, &KNOWN, LULL_FORMAT_JSON), JSON_REJECT_DUPLICATES, NULL);
    json_int_t version, limit, by_heap, p999, longest;
    const char *thread;
    cr_assert_eq(json_unpack(root, "{sI sI s{sI} s{s{sI}} s{sI} ss}", "lull_stats", &version, "limit_bytes", &limit,
                             "runs_by_cause", "heap", &by_heap, "delays", "assist", "p999_ns", &p999,
                             "time_to_safepoint", "max_ns", &longest, "slowest_thread", &thread),
                 0);
    cr_assert(version == 2 && limit == INT64_MAX && by_heap == 6 && p999 == 300000 && longest == 400);
    cr_assert_str_eq(thread, KNOWN.slowest_thread);
    json_decref(root);
}

// Every line is a comment or a sample, by the exposition format's grammar.
static void assert_metrics(char *text) {
    regex_t line;
    cr_assert_eq(regcomp(&line,
                         "^(# HELP lull_[a-z_]+ .+|# TYPE lull_[a-z_]+ (gauge|counter|summary)|"
                         "lull_[a-z_]+(\\{([a-z]+=\"([^\"\\]|\\\\[\"\\n])*\",?)+\\})? ([0-9.]+|NaN))$",
                         REG_EXTENDED),
                 0);
    for (char *each; (each = strsep(&text, "\n")) && text;)
        cr_assert_eq(regexec(&line, each, 0, NULL, 0), 0, "%s", each);
    regfree(&line);
}

Test(export, writes_prometheus_metrics_in_seconds) {
    char *text = WRITTEN(lull_readings_write, &KNOWN, LULL_FORMAT_PROMETHEUS);
    ASSERT_HAS(text, "# TYPE lull_heap_bytes gauge\nlull_heap_bytes 3145728\n");
    ASSERT_HAS(text, "# TYPE lull_collector_seconds_total counter\nlull_collector_seconds_total 0.250000000\n");
    ASSERT_HAS(text, "lull_delay_seconds{kind=\"assist\",quantile=\"0.999\"} 0.000300000\n");
    ASSERT_HAS(text, "lull_delay_seconds_count{kind=\"assist\"} 4\n");
    ASSERT_HAS(text, "lull_slowest_safepoint_seconds{thread=\"a\\\"} 1\\n\\\\\"} 0.000000400\n");
    assert_metrics(text);
}

Test(export, labels_each_heap_and_gives_no_quantile_of_nothing) {
    lull_heap *heaps[2];
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "name=a"}, &heaps[0]), LULL_OK);
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "name='b \"2\"'"}, &heaps[1]), LULL_OK);
    FILE *file = fopen("out", "w");
    cr_assert_eq(lull_metrics_write((const lull_heap *[]){heaps[0], heaps[0]}, 2, file), LULL_INVALID);
    cr_assert_eq(lull_metrics_write((const lull_heap *[]){heaps[0], heaps[1]}, 2, file), LULL_OK);
    fclose(file);
    char *text = scratch_read("out");
    ASSERT_HAS(text, "gauge\nlull_heap_bytes{heap=\"a\"} 0\nlull_heap_bytes{heap=\"b \\\"2\\\"\"} 0\n# HELP");
    ASSERT_HAS(text, "lull_delay_seconds{heap=\"a\",kind=\"wait\",quantile=\"0.99\"} NaN\n");
    ASSERT_HAS(text, "lull_time_to_safepoint_seconds_sum{heap=\"a\"} 0.000000000\n");
    assert_metrics(text);
    for (int i = 0; i < 2; i++) cr_assert_eq(lull_heap_destroy(heaps[i]), LULL_OK);
}

Test(export, keeps_type_names_as_text) {
    const lull_census_entry types[] = {{{3}, "Map<\"k\",\\v>\n", 2, 64, {(void *)0x10, (void *)0x30}},
                                       {{4}, "Map<\"k\",\\v>\n", 1, 16, {0}}};
    const lull_census census = {3, 80, 2, types, NULL};
    char *metrics = WRITTEN(lull_census_write, &census, LULL_FORMAT_PROMETHEUS);
    ASSERT_HAS(metrics, "lull_census_bytes{type=\"Map<\\\"k\\\",\\\\v>\\n\",id=\"4\"} 16\n");
    assert_metrics(metrics);
    cr_assert_eq(count_of(WRITTEN(lull_census_write, &census, LULL_FORMAT_TEXT), "\n"), 4);
    json_t *root = json_loads(WRITTEN(lull_census_write, &census, LULL_FORMAT_JSON), 0, NULL);
    const char *name, *first, *second;
    cr_assert_eq(json_unpack(root, "{s[{ss s[ss!]}]}", "types", "name", &name, "samples", &first, &second), 0);
    cr_assert(strcmp(first, "0x10") == 0 && strcmp(second, "0x30") == 0);
    cr_assert_str_eq(name, types[0].name);
    json_decref(root);
}

Test(export, shortens_a_list_in_text_but_not_in_json) {
    lull_path_step steps[100];
    for (size_t i = 0; i < 100; i++) steps[i] = (lull_path_step){(void *)(16 * i + 16), "link", 16, i ? 8 : -1, NULL};
    const lull_path path = {LULL_ROOT_FRAME, "main", (void *)0x50, 100, steps};
    cr_assert_str_eq(WRITTEN(lull_path_write, &path, LULL_FORMAT_TEXT), "a frame slot at 0x50 of thread \"main\"\n"
                                                                        "  holds \"link\" 0x10, 16 bytes\n"
                                                                        "  at +8: \"link\" 0x20, 16 bytes\n"
                                                                        "  ... 97 more like it\n"
                                                                        "  at +8: \"link\" 0x640, 16 bytes\n");
    json_t *root = json_loads(WRITTEN(lull_path_write, &path, LULL_FORMAT_JSON), 0, NULL);
    cr_assert_eq(json_array_size(json_object_get(root, "steps")), 100);
    json_decref(root);
    cr_assert_eq(lull_path_write(&path, LULL_FORMAT_PROMETHEUS, stdout), LULL_INVALID);
}

COLLECTOR_TEST(export, reads_a_running_heap_and_reports_a_failed_write, "") {
    lull_collect(self);
    lull_collect(self);
    char *text = WRITTEN(lull_stats_write, heap, LULL_FORMAT_PROMETHEUS);
    ASSERT_HAS(text, "lull_cycles_total{cause=\"request\"} 2\n");
    assert_metrics(text);

    FILE *full = fopen("/dev/full", "w");
    cr_assert_eq(lull_stats_write(heap, LULL_FORMAT_JSON, full), LULL_SYSTEM);
    ASSERT_HAS(lull_last_error(), "No space left");
    cr_assert_eq(lull_stats_write(heap, (lull_format)3, full), LULL_INVALID);
    cr_assert_eq(lull_stats_write(heap, LULL_FORMAT_TEXT, NULL), LULL_INVALID);
    fclose(full);
}
