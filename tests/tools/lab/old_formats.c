// The files in format1/ were written by Lull 0.1.0, and are never to be made again.
#include <jansson.h>
#include <limits.h>
#include <unistd.h>

#include "lab.h"
#include "tools/lab/saved.h"

#define OLD "old"

static void enter(void) {
    char folder[PATH_MAX];
    cr_assert(realpath("tests/tools/lab/format1", folder), "the suite runs from the top of the tree");
    scratch_enter();
    cr_assert_eq(symlink(folder, OLD), 0);
}

TestSuite(old_formats, .init = enter, .fini = scratch_leave, .timeout = TEST_TIMEOUT_S);

Test(old_formats, every_event_of_a_version_1_trace_is_read) {
    const char *path = OLD "/01-defaults.trace.json", *text = scratch_read(path);
    recording *run = recording_read(path, "old");
    size_t delays = 0, phases = 0;
    EACH (thread, run->tracks) {
        delays += thread->delays.count;
        phases += thread->phases.count;
    }
    cr_assert(!run->warnings.count && run->generational && run->cycles.count && delays);
    cr_assert_eq(delays, count_of(text, "\"cat\":\"delay\""));
    cr_assert_eq(phases, count_of(text, "\"cat\":\"phase\""));
    cr_assert_eq(run->stops.count, count_of(text, "\"cat\":\"stop\""));
    cr_assert_eq(run->cycles.count, count_of(text, "\"cat\":\"cycle\""));
    cr_assert_eq(run->counters[COUNTER_HEAP].count, count_of(text, "{\"name\":\"heap\""));
    cr_assert_str_eq(run->tracks.items->name, "server 1");
    recording_free(run);
}

Test(old_formats, version_1_results_give_the_table_that_their_sweep_printed) {
    finished result = LAB("report", OLD);
    cr_assert_eq(result.status, 0, "%s", result.err);
    const char *table = scratch_read(OLD "/table.txt");
    ASSERT_HAS(result.out, table);
    ASSERT_HAS(scratch_read("report.html"), "<title>server 1</title>");
}

static void assert_has_the_keys_of(json_t *now, json_t *old) {
    cr_assert_eq(json_typeof(now), json_typeof(old));
    const char *key;
    json_t *value;
    json_object_foreach(old, key, value) {
        cr_assert(json_object_get(now, key), "%s", key);
        assert_has_the_keys_of(json_object_get(now, key), value);
    }
    if (json_is_array(old)) assert_has_the_keys_of(json_array_get(now, 0), json_array_get(old, 0));
}

Test(old_formats, a_sweep_still_writes_version_1_results) {
    cr_assert_eq(LAB("run", "--live", "256K", "--duration", "5ms", "--warmup", "0", "--repeats", "1", "-o", ".").status,
                 0);
    json_t *now = json_load_file("results.json", 0, NULL), *old = json_load_file(OLD "/results.json", 0, NULL);
    cr_assert(now && old &&
              json_equal(json_object_get(now, "lull_lab_results"), json_object_get(old, "lull_lab_results")));
    assert_has_the_keys_of(now, old);
    json_decref(now);
    json_decref(old);
    const char *heading = scratch_read(OLD "/results.csv");
    cr_assert_eq(strncmp(scratch_read("results.csv"), heading, strcspn(heading, "\n") + 1), 0);
}
