// The main of every suite. It closes the ways in which Criterion's own hangs, or passes untested.
#include "tests/support/test.h"

#include <criterion/hooks.h>
#include <criterion/internal/ordered-set.h>
#include <criterion/options.h>
#include <stdio.h>

static size_t tests_run;

ReportHook(POST_ALL)(struct criterion_global_stats *stats) { tests_run = stats->tests_passed + stats->tests_failed; }

// Criterion's --timeout only lowers a timeout that a test already has.
static void give_every_test_a_timeout(struct criterion_test_set *all) {
    struct criterion_suite_set *suite;
    struct criterion_test *test;
    FOREACH_SET (suite, all->suites) {
        if (!suite->tests || (suite->suite.data && suite->suite.data->timeout > 0)) continue;
        FOREACH_SET (test, suite->tests) {
            if (test->data->timeout <= 0) test->data->timeout = TEST_TIMEOUT_S;
        }
    }
}

// Criterion finds main by name, to divert it in the process of each test.
__attribute__((visibility("default"))) int main(int argc, char **argv) {
    struct criterion_test_set *all = criterion_initialize();
    bool passed = true;
    if (criterion_handle_args(argc, argv, true)) {
        criterion_options.jobs = 1; // With more, Criterion loses the longer of two timeouts.
        give_every_test_a_timeout(all);
        passed = criterion_run_all_tests(all);
        if (tests_run == 0) {
            fputs("No test ran. A filter is suite/test, with wildcards; --list shows the names.\n", stderr);
            passed = false;
        }
    }
    criterion_finalize(all);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
