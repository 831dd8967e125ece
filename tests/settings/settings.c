#include "settings/settings.h"
#include "base/arithmetic.h"
#include "base/cores.h"
#include "base/machine.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <criterion/redirect.h>
#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static lull_settings created(const char *text, const char *environment) {
    lull_settings settings;
    cr_assert_eq(lull_settings_create(&settings, text, environment), LULL_OK, "%s: %s", text, lull_last_error());
    return settings;
}

static void error_says(const char *words) { cr_assert(strstr(lull_last_error(), words), "%s", lull_last_error()); }

static void refused(const char *text, const char *culprit, const char *advice) {
    lull_settings settings;
    cr_assert_eq(lull_settings_create(&settings, text, NULL), LULL_INVALID, "%s", text);
    error_says(culprit);
    error_says(advice);
    cr_assert_eq(lull_settings_create(&settings, NULL, text), LULL_INVALID, "%s", text);
    error_says("LULL_SETTINGS");
    error_says(culprit);
    error_says(advice);
}

Test(settings, defaults) {
    lull_settings s = created(NULL, NULL);
    cr_assert(s.autotune && s.pacing && s.generational && !s.stop_the_world && !s.verify);
    cr_assert_eq(s.pause_on_target_heap_overflow, LULL_UNSET);
    cr_assert_eq(s.target_heap_bytes, 10 << 20);
    cr_assert_eq(s.min_heap_bytes, 5 << 20);
    cr_assert_eq(s.max_heap_bytes, INT64_MAX);
    int64_t memory_bytes = lull_least(lull_machine_memory_bytes(""), lull_process_allowance_bytes());
    cr_assert_float_eq((double)s.heap_limit_bytes, 0.9 * (double)memory_bytes, 10);
    cr_assert_eq(s.target_heap_utilization, 0.5);
    cr_assert_eq(s.heap_trigger_coefficient, 0.9);
    cr_assert_eq(s.regular_interval_ns, 10000000000);
    cr_assert_eq(s.watchdog_ns, 5000000000);
    cr_assert_eq(s.finalizer_batch_size, 100);
    cr_assert_eq(s.finalizer_max_time_in_task_ns, 5000000);
    cr_assert_eq(s.finalizer_min_time_between_tasks_ns, 10000000);
    cr_assert_eq(s.workers, lull_cores_count() < 16 ? lull_cores_count() : 16);
    cr_assert(s.stress == 0 && !*s.log && !*s.trace);
    cr_assert_eq(lull_settings_check(&s), LULL_OK);
}

Test(settings, each_name_sets_its_own_field) {
    lull_settings s = created("autotune=off target_heap_bytes=1 min_heap_bytes=2 max_heap_bytes=3 heap_limit_bytes=4 "
                              "target_heap_utilization=0.25 heap_trigger_coefficient=1 regular_interval=5ns "
                              "pause_on_target_heap_overflow=on finalizer_batch_size=6 finalizer_max_time_in_task=7ns "
                              "finalizer_min_time_between_tasks=8ns watchdog=9ns workers=10 stress=11 pacing=off "
                              "mode=stop_the_world generational=off verify=on log=a trace=b",
                              NULL);
    cr_assert(!s.autotune && !s.pacing && !s.generational && s.stop_the_world && s.verify);
    cr_assert_eq(s.pause_on_target_heap_overflow, LULL_ON);
    cr_assert(s.target_heap_utilization == 0.25 && s.heap_trigger_coefficient == 1);
    int64_t numbers[] = {s.target_heap_bytes,
                         s.min_heap_bytes,
                         s.max_heap_bytes,
                         s.heap_limit_bytes,
                         s.regular_interval_ns,
                         s.finalizer_batch_size,
                         s.finalizer_max_time_in_task_ns,
                         s.finalizer_min_time_between_tasks_ns,
                         s.watchdog_ns,
                         s.workers,
                         s.stress};
    for (int i = 0; i < 11; i++) cr_assert_eq(numbers[i], i + 1);
    cr_assert_str_eq(s.log, "a");
    cr_assert_str_eq(s.trace, "b");
}

Test(settings, words_stand_in_for_numbers) {
    lull_settings s =
        created("max_heap_bytes=1G stress=5", "max_heap_bytes=Unlimited watchdog=off stress=off regular_interval=off");
    cr_assert(s.max_heap_bytes == INT64_MAX && s.regular_interval_ns == INT64_MAX);
    cr_assert(s.watchdog_ns == 0 && s.stress == 0);
    refused("max_heap_bytes=endless", "endless", "or use unlimited");
    refused("min_heap_bytes=unlimited", "unlimited", "64M");
}

Test(settings, text_with_no_pairs_changes_nothing) {
    cr_assert_eq(created("", " ,, \r\n").target_heap_bytes, 10 << 20);
}

Test(settings, a_later_pair_wins_but_an_earlier_one_is_still_checked) {
    cr_assert_eq(created("workers=3,workers=4", NULL).workers, 4);
    refused("workers=0,workers=4", "workers: 0", "1 to 256");
}

Test(settings, paths) {
    cr_assert_str_eq(created("log=\"/tmp/My Logs/a,b.log\",verify=on", NULL).log, "/tmp/My Logs/a,b.log");
    cr_assert_str_eq(created("trace = 'say \"hi\"' ", NULL).trace, "say \"hi\"");
    cr_assert_str_eq(created("log=/tmp/Run=1/it's.LOG", NULL).log, "/tmp/Run=1/it's.LOG");
    cr_assert_str_eq(created("log=STDERR", NULL).log, "stderr");
    cr_assert_str_eq(created("log=on", NULL).log, "stderr");
    cr_assert_str_empty(created("log=a", "log=off").log);
    cr_assert_str_empty(created("trace=a", "trace=''").trace);
    refused("trace=stderr", "stderr", "a file");
    refused("log=/tmp/My Logs/a", "Logs/a", "quotes");
    refused("log='a b", "'a b", "closing quote");
    refused("log='a'b", "\"b\"", "closing quote");
}

Test(settings, a_dash_or_stdout_is_the_standard_output) {
    cr_assert_str_eq(created("log=-", NULL).log, "stdout");
    cr_assert_str_eq(created("trace=StdOut", NULL).trace, "stdout");
    cr_assert_str_eq(created("log=./stdout", NULL).log, "./stdout");
}

Test(settings, a_semicolon_splits_pairs_but_not_a_path) {
    lull_settings s = created("log=gc.log;trace='x;y.json';workers=3; min_heap_bytes=2 M;stress=4;", NULL);
    cr_assert(!strcmp(s.log, "gc.log") && !strcmp(s.trace, "x;y.json"));
    cr_assert(s.workers == 3 && s.min_heap_bytes == 2 << 20 && s.stress == 4);
    cr_assert_str_eq(created("log=gc;1.log", NULL).log, "gc;1.log");
    cr_assert_str_eq(created("log=12:30:run=1", NULL).log, "12:30:run=1");
    refused("log=gc.log;trac=x", "\"trac\"", "not a setting");
    refused("log=gc.log:trace=x.json", "gc.log:trace=x.json", "between pairs");
}

Test(settings, what_cannot_be_seen_is_skipped_or_shown) {
    cr_assert_eq(created(NULL, "\xEF\xBB\xBFworkers=3\r\n\xEF\xBB\xBFstress=1").workers, 3);
    refused("pacing=on\u200b", "\"on\\u200b\"", "not a switch");
    refused("workers=3\u00a0pacing=on", "3\\u00a0pacing", "workers");
    refused("log=\u201cgc.log\u201d", "gc.log", "curly quote");
}

Test(settings, the_longest_path_is_kept_whole_and_a_longer_one_is_refused) {
    char text[PATH_MAX + 8] = "log=";
    memset(text + 4, 'p', PATH_MAX - 1);
    cr_assert_eq(strlen(created(text, NULL).log), PATH_MAX - 1);
    text[strlen(text)] = 'p';
    refused(text, "log", "the most is");
}

Test(settings, an_error_names_the_cause_and_what_is_accepted) {
    refused("target_heap=1M", "\"target_heap\"", "target_heap_bytes");
    refused("regular_interval_ns=1", "\"regular_interval_ns\"", "stress, log, trace");
    refused("verify", "\"verify\"", "name=value");
    refused("verify=on # slow", "# slow", "no comments");
    refused("=1", "\"=1\"", "no name");
    refused("pacing=", "pacing", "no value");
    refused("log= verify=on", "log", "no value");
    refused("pacing=maybe", "maybe", "on, true, yes, 1");
    refused("mode=parallel", "parallel", "concurrent or stop_the_world");
    refused("target_heap_bytes=1,5G", "\"1,5G\"", "comma");
    refused("target_heap_bytes=1,000,000", "\"1,000,000\"", "comma");
    refused("target_heap_utilization=0,5", "\"0,5\"", "comma");
    refused("target_heap_bytes=64 megs", "\"64 megs\"", "64MiB");
    refused("target_heap_bytes=99999999T", "99999999T", "too large");
    refused("regular_interval=10", "\"10\"", "5ms");
    refused("target_heap_utilization=0", "target_heap_utilization: 0", "more than 0");
    refused("heap_trigger_coefficient=1.01", "1.01", "at most 1");
    refused("finalizer_batch_size=0", "finalizer_batch_size: 0", "1 or more");
    refused("heap_limit_bytes=0", "heap_limit_bytes: 0", "1 or more");
    refused("workers=257", "257", "1 to 256");
}

Test(settings, the_environment_goes_on_top) {
    lull_settings s = created("workers=3 min_heap_bytes=1K", "workers=5 mode=Stop-The-World generational=no");
    cr_assert(s.workers == 5 && s.min_heap_bytes == 1024 && s.stop_the_world && !s.generational);
}

Test(settings, the_environment_cannot_change_the_collector_that_the_program_names, .init = cr_redirect_stderr) {
    lull_settings s = created("mode=stop_the_world generational=off", "mode=concurrent generational=off verify=on");
    cr_assert(s.stop_the_world && !s.generational && s.verify);
    s = created("generational=on", "mode=stop_the_world generational=off");
    cr_assert(s.stop_the_world && s.generational);
    cr_assert_stderr_eq_str("lull: LULL_SETTINGS: mode is ignored, because the program sets it\n"
                            "lull: LULL_SETTINGS: generational is ignored, because the program sets it\n");
}

Test(settings, a_change_is_all_or_nothing) {
    lull_settings s = created(NULL, NULL);
    const char *fixed[] = {"mode=concurrent", "generational=on", "workers=1", "verify=on",
                           "stress=1",        "log=a",           "trace=a"};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++) {
        char text[64];
        snprintf(text, sizeof text, "pacing=off %s", fixed[i]);
        cr_assert_eq(lull_settings_change(&s, text), LULL_INVALID, "%s", text);
        error_says("when the heap is created");
    }
    cr_assert_eq(lull_settings_change(&s, "pacing=off target_heap_utilization=2"), LULL_INVALID);
    cr_assert(s.pacing && s.target_heap_utilization == 0.5);
    cr_assert_eq(lull_settings_change(&s, "pacing=off min_heap_bytes=2G max_heap_bytes=1G"), LULL_OK);
    cr_assert(!s.pacing && s.min_heap_bytes > s.max_heap_bytes);
}

Test(settings, their_description_would_set_them_again) {
    lull_settings s = created("heap_trigger_coefficient=0.125 watchdog=off mode=stop_the_world log='a b'", NULL);
    lull_text json = {0}, again = {0}, pairs = {0};
    lull_settings_describe(&s, &json);
    ASSERT_HAS(json.bytes, "\"max_heap_bytes\":\"unlimited\"");
    for (const char *name = json.bytes + 2; *name; name += strspn(name, "\",}")) {
        const char *value = strchr(name, ':') + 1, *end = strchr(value + 1, '"') + 1;
        lull_text_format(&pairs, "%.*s=%.*s ", (int)(value - name - 2), name, (int)(end - value), value);
        name = end;
    }
    s = created(pairs.bytes, NULL);
    cr_assert(s.heap_trigger_coefficient == 0.125 && !s.watchdog_ns && s.stop_the_world && !strcmp(s.log, "a b"));
    lull_settings_describe(&s, &again);
    cr_assert_str_eq(again.bytes, json.bytes);
    lull_text_free(&json);
    lull_text_free(&again);
    lull_text_free(&pairs);
}

Test(settings, the_check_finds_what_text_cannot_say) {
    lull_settings s = created(NULL, NULL);
    s.heap_trigger_coefficient = NAN;
    cr_assert_eq(lull_settings_check(&s), LULL_INVALID);
    error_says("heap_trigger_coefficient: nan");
    s = created(NULL, NULL);
    s.finalizer_min_time_between_tasks_ns = -1;
    cr_assert_eq(lull_settings_check(&s), LULL_INVALID);
    error_says("finalizer_min_time_between_tasks: -1");
}

Test(settings, a_turkish_locale_changes_nothing) {
    cr_assert_eq(setenv("LOCPATH", TEST_LOCALES, 1), 0);
    cr_assert(setlocale(LC_ALL, "tr_TR"), "make suite builds this locale");
    cr_assert(tolower('I') != 'i' && *localeconv()->decimal_point == ',');
    lull_settings s = created("MIN_HEAP_BYTES=1.5MIB TARGET_HEAP_UTILIZATION=0.75", NULL);
    cr_assert(s.min_heap_bytes == 3 << 19 && s.target_heap_utilization == 0.75);
}

static const char *pick(uint64_t *random, const char *const choices[4]) { return choices[random_below(random, 4)]; }

Test(settings, case_spacing_and_order_do_not_matter) {
    static const char *const between[] = {",", " ", " , ", "\r\n"}, *const equals[] = {"=", " = ", "= ", "\t="};
    static const char *const names[] = {"target_heap_bytes", "regular_interval", "stress", "min-heap-bytes"};
    static const char *const units[][4] = {
        {"k", " kb", "kib", " k"}, {"us", " us", "\tus", "us"}, {"", "", "", ""}, {"", "b", " b", " bytes"}};
    static const int64_t scales[] = {1024, 1000, 1, 1};
    uint64_t random = random_seed();
    lull_settings s;
    for (int round = 0; round < 2000; round++) {
        char text[1024], *end = text;
        int64_t expected[] = {10 << 20, 10000000000, 0, 5 << 20};
        for (uint64_t pairs = 1 + random_below(&random, 8); pairs > 0; pairs--) {
            uint64_t which = random_below(&random, 4), number = random_below(&random, 100000);
            end += sprintf(end, "%s%s%" PRIu64, names[which], pick(&random, equals), number);
            end = stpcpy(end, pick(&random, units[which]));
            end = stpcpy(end, pick(&random, between));
            expected[which] = (int64_t)number * scales[which];
        }
        for (char *c = text; *c; c++)
            if (random_below(&random, 2)) *c = (char)toupper(*c);

        if (lull_settings_create(&s, text, NULL) != LULL_OK || s.target_heap_bytes != expected[0] ||
            s.regular_interval_ns != expected[1] || s.stress != expected[2] || s.min_heap_bytes != expected[3])
            cr_assert_fail("\"%s\", with seed %" PRIu64 ": %s", text, random_seed(), lull_last_error());
    }
}
