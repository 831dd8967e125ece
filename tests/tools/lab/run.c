// lull-lab run: its options, its files, and an injected stall as a known answer.
#include <jansson.h>
#include <unistd.h>

#include "lab.h"
#include "tools/lab/results.h"

LAB_SUITE(run);

#define BRIEF "--live", "256K", "--allocate", "2K", "--rate", "1k", "--warmup", "10ms", "--threads", "1"

static plan parse(const char **arguments) {
    int count = 0;
    while (arguments[count]) count++;
    return plan_parse(count, (char **)arguments);
}

Test(run, expands_lists_into_configurations_with_their_noise) {
    plan made =
        parse((const char *[]){"run", "--vary", "mode = concurrent, stop_the_world,", "--rate=1k,2500/s", "--set",
                               "pacing=off", "--live", "1.5MB", "--survival", "5%", "-o", "x.html", NULL});
    const char *const labels[] = {"mode=concurrent rate=1k",     "mode=concurrent rate=2500/s",
                                  "mode=stop_the_world rate=1k", "mode=stop_the_world rate=2500/s",
                                  "no collector rate=1k",        "no collector rate=2500/s"};
    cr_assert_eq(made.configurations.count, LENGTH(labels));
    for (size_t i = 0; i < LENGTH(labels); i++) {
        const configuration *one = &made.configurations.items[i];
        cr_assert_str_eq(one->label, labels[i]);
        cr_assert(one->load.rate == (i % 2 ? 2500 : 1000) && one->noise == 4 + i % 2);
        cr_assert(one->load.live_bytes == 3 << 19 && one->load.survival == 0.05);
    }
    cr_assert_str_eq(made.configurations.items[2].settings, "pacing=off mode=stop_the_world");
    cr_assert(strcmp(made.page, "x.html") == 0 && strcmp(made.directory, "x") == 0);
    plan_free(&made);
}

Test(run, refuses_bad_options_before_it_runs_anything) {
    const char *const cases[][3] = {
        {"--vary", "mode=concurrent,parallel", "parallel"},
        {"--vary", "pasing=on,off", "pasing"},
        {"--vary", "pacing", "has no values"},
        {"--vary", "pacing=", "has no values"},
        {"--vary", "pacing=on,mode=concurrent", "of its own"},
        {"--vary", "target_heap_utilization=0.5,1.5", "target_heap_utilization"},
        {"--set", "trace=x.json", "trace cannot be set"},
        {"--threads", "0", "from 1 to"},
        {"--rate", "fast", "requests a second"},
        {"--rate", "2,500", "one number or a list"},
        {"--rate", "1,000,000", "one number or a list"},
        {"--vary", "min_heap_bytes=1,5G", "one number or a list"},
        {"--rate", "nan", "requests a second"},
        {"--live", "64", "give a unit"},
        {"--duration", "3", "duration"},
        {"--survival", "5", "from 0 to 1"},
        {"--pacing", "on", "unknown option --pacing"},
        {"-q", "pacing=on", "unexpected"},
        {"-q", "--rate", "--rate needs a value"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) ASSERT_REFUSED(LAB("run", cases[i][0], cases[i][1]), 2, cases[i][2]);
    cr_assert_neq(access("lull-lab-results", F_OK), 0);
    scratch_write("file", "", 0);
    ASSERT_REFUSED(LAB("run", "-o", "file"), 1, "cannot write in file: Not a directory");
    ASSERT_REFUSED(LAB("run", "-o", "file/below"), 1, "cannot create file/below: Not a directory");
}

Test(run, takes_a_list_that_cannot_be_one_number) {
    const char *const lists[] = {"--rate=2, 500", "--rate=100,200", "--rate=500,1k", "--threads=50,100",
                                 "--live=0,64M"};
    for (size_t i = 0; i < LENGTH(lists); i++) {
        plan made = parse((const char *[]){"run", lists[i], NULL});
        cr_assert_eq(made.factors.items->values.count, 2, "%s", lists[i]);
        plan_free(&made);
    }
}

Test(run, removes_the_files_of_the_sweep_before_and_no_others) {
    cr_assert_eq(LAB("run", BRIEF, "--duration", "5ms", "--repeats", "1", "--vary", "pacing=on", "-o", ".").status, 0);
    scratch_write("07-mine.trace.json", "", 0);
    cr_assert_eq(access("01-pacing-on.trace.json", F_OK), 0);
    cr_assert_eq(LAB("run", BRIEF, "--duration", "5ms", "--repeats", "1", "-o", ".").status, 0);
    cr_assert(access("01-pacing-on.trace.json", F_OK) && access("01-pacing-on.hgrm", F_OK));
    cr_assert(!access("07-mine.trace.json", F_OK) && !access("01-defaults.trace.json", F_OK));
}

Test(run, says_when_the_heap_cannot_hold_the_live_data) {
    ASSERT_REFUSED(LAB("run", "--live", "64M", "--set", "heap_limit_bytes=8M"), 1, "the heap is full");
}

// Noise can only add to a latency, so these bounds hold on any machine.
Test(run, charges_a_stall_to_every_request_that_it_held_up) {
    finished result =
        LAB("run", BRIEF, "--arrivals", "even", "--duration", "400ms", "--stall", "100ms", "--repeats", "1", "-o", ".");
    cr_assert_eq(result.status, 0, "%s", result.err);
    const char *const files[] = {"01-defaults.hgrm", "02-no-collector.hgrm"};
    for (size_t i = 0; i < LENGTH(files); i++) {
        char *line = strstr(scratch_read(files[i]), "\n\n");
        double rank = 0;
        for (; line[1] != '#'; line = strchr(line, '\n')) {
            double ms = strtod(line, &line), share = strtod(line, &line);
            rank = strtod(line, &line);
            // One of the 400 arrives each millisecond: the stalled one waits 100 ms, the next 99, and so on.
            cr_assert_geq(ms, 0.99 * (rank - 300), "%g ms at %g", ms, share);
        }
        cr_assert_eq(rank, 400);
    }
}

Test(run, counts_the_requests_that_an_overloaded_server_never_reached) {
    finished result = LAB("run", "--threads", "1", "--live", "0", "--allocate", "1M", "--rate", "10M", "--arrivals",
                          "even", "--warmup", "0", "--duration", "10ms", "--repeats", "1", "-o", "out");
    cr_assert_eq(result.status, 0, "%s", result.err);
    ASSERT_HAS(result.out, "defaults is overloaded");
    ASSERT_HAS(scratch_read("out/results.csv"), ",100000,100000,100000,");
}

static void assert_spread(json_t *figure) {
    double median, low, high, values[3];
    cr_assert_eq(json_unpack(figure, "{sf sf sf s[fff!]}", "median", &median, "low", &low, "high", &high, "repeats",
                             &values[0], &values[1], &values[2]),
                 0);
    cr_assert(low > 0 && low <= median && median <= high && low + median + high == values[0] + values[1] + values[2]);
}

Test(run, interleaves_a_sweep_and_writes_every_file) {
    setenv("LULL_SETTINGS", "pacing=on stress=500 verify=on", 1);
    finished result =
        LAB("run", BRIEF, "--duration", "50ms", "--arrivals", "even", "--vary", "pacing=on,off", "-o", "a/b");
    cr_assert_eq(result.status, 0, "%s", result.err);
    const char *at = result.err;
    const char *const order[] = {"=on", "=off", "no coll", "=off", "no coll", "=on", "no coll", "=on", "=off"};
    for (size_t i = 0; i < LENGTH(order); i++) cr_assert(at = strstr(at + 1, order[i]), "%s", result.err);
    ASSERT_HAS(result.out, "has the lowest p99.9");

    json_t *results = json_load_file("a/b/results.json", 0, NULL), *each;
    cr_assert_eq(json_integer_value(json_object_get(results, "lull_lab_results")), 1);
    cr_assert_eq(json_array_size(json_object_get(results, "configurations")), 3);
    size_t index;
    json_array_foreach(json_object_get(results, "configurations"), index, each)
        assert_spread(json_object_get(json_object_get(each, "figures"), "p999_ns"));
    json_decref(results);

    const char *csv = scratch_read("a/b/results.csv");
    cr_assert(count_of(csv, "\n") == 4 && count_of(csv, ",") == 4 * (3 + 3 * METRICS));
    ASSERT_HAS(csv, "\n1,\"pacing=off\",true,\"off\",");
    ASSERT_HAS(scratch_read("a/b/03-no-collector.hgrm"), "Total count    =          150]");
    ASSERT_HAS(scratch_read("a/b/02-pacing-off.trace.json"), "\"pacing\":false"); // over the environment's
    ASSERT_HAS(scratch_read("a/b/report.html"), scratch_read("a/b/latency.svg"));
}

Test(run, writes_percentiles_as_hdrhistogram_does) {
    lull_histogram *latency = allocate(1, sizeof *latency);
    for (int64_t ns = 1; ns <= 100; ns++) lull_histogram_add(latency, ns);
    FILE *out = output_open("x.hgrm");
    write_percentiles(out, latency);
    output_close(out, "x.hgrm");
    free(latency);
    const char *text = scratch_read("x.hgrm");
    ASSERT_HAS(text, "       Value     Percentile TotalCount 1/(1-Percentile)\n\n"
                     "    0.000001 0.000000000000          1           1.00\n"
                     "    0.000010 0.100000000000         10           1.11\n");
    ASSERT_HAS(text, "    0.000050 0.500000000000         50           2.00\n    0.000055 0.550000000000         55");
    ASSERT_HAS(text, "    0.000100 1.000000000000        100\n#[Mean    =     0.00005");
    ASSERT_HAS(text, "StdDeviation   =     0.000029]\n");
}

Test(run, writes_no_formula_into_csv) {
    FILE *out = output_open("x.csv");
    const char *const fields[] = {"=1+1", " +x", "-x", "@x", "a,\"b\"", ""};
    for (size_t i = 0; i < LENGTH(fields); i++) put_csv(out, fields[i]);
    output_close(out, "x.csv");
    cr_assert_str_eq(scratch_read("x.csv"), "\"'=1+1\"\"' +x\"\"'-x\"\"'@x\"\"a,\"\"b\"\"\"\"\"");
}
