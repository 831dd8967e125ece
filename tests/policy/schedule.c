// The scheduler's arithmetic, with no heap, thread or clock. The tables of boundaries, retuning, runs
// and epochs are the numbers of Kotlin/Native's unit tests.
#include "policy/schedule.h"
#include "tests/support/test.h"

#include <inttypes.h>

typedef struct {
    lull_settings settings;
    lull_target target;
    lull_epochs epochs;
} scheduler;

static scheduler s;

static void start_with(const char *text) {
    cr_assert_eq(lull_settings_create(&s.settings, text, NULL), LULL_OK, "%s", lull_last_error());
    lull_target_set(&s.target, &s.settings);
    s.epochs = (lull_epochs){0};
}

static void expect_target(int64_t target, int64_t trigger) {
    cr_assert(s.target.target_bytes == target && s.target.trigger_bytes == trigger &&
                  s.settings.target_heap_bytes == target,
              "(%" PRId64 ", %" PRId64 "), not (%" PRId64 ", %" PRId64 ")", s.target.target_bytes,
              s.target.trigger_bytes, target, trigger);
}

static void retune(int64_t live, int64_t target, int64_t trigger) {
    lull_target_retune(&s.target, &s.settings, live);
    expect_target(target, trigger);
}

static uint64_t manual(void) { return lull_epochs_request(&s.epochs, (lull_request){true, LULL_BY_REQUEST}); }
static uint64_t automatic(void) { return lull_epochs_request_automatic(&s.epochs, (lull_request){true, LULL_BY_HEAP}); }
static uint64_t young(void) { return lull_epochs_request_automatic(&s.epochs, (lull_request){false, LULL_BY_HEAP}); }
static void start(uint64_t epoch) { cr_assert_eq(lull_epochs_start(&s.epochs), epoch); }
static bool suspended(void) { return s.epochs.suspended_until > s.epochs.finished; }

static void finish(uint64_t epoch) {
    if (s.epochs.started < epoch) start(epoch);
    lull_epochs_finish(&s.epochs);
    cr_assert_eq(s.epochs.finished, epoch);
}

// The epoch that a heap of this size asks for, or 0.
static uint64_t report(int64_t heap_bytes) {
    lull_verdict verdict = lull_target_judge(&s.target, &s.settings, heap_bytes);
    uint64_t epoch = verdict == LULL_CARRY_ON ? 0 : automatic();
    if (verdict == LULL_COLLECT_AND_SUSPEND) lull_epochs_suspend_until(&s.epochs, epoch);
    return epoch;
}

Test(schedule, both_boundaries_are_inclusive) {
    start_with("target_heap_bytes=10 heap_trigger_coefficient=0.7");
    for (int64_t bytes = 0; bytes <= 11; bytes++) {
        lull_verdict below_target = bytes < 7 ? LULL_CARRY_ON : LULL_COLLECT;
        s.settings.pause_on_target_heap_overflow = LULL_ON;
        cr_assert_eq(lull_target_judge(&s.target, &s.settings, bytes),
                     bytes < 10 ? below_target : LULL_COLLECT_AND_SUSPEND);
        s.settings.pause_on_target_heap_overflow = LULL_OFF;
        cr_assert_eq(lull_target_judge(&s.target, &s.settings, bytes), below_target);
    }
}

Test(schedule, without_autotune_the_target_stays) {
    start_with("autotune=off target_heap_bytes=10 heap_trigger_coefficient=0.7");
    retune(0, 10, 7);
    retune(10, 10, 7);
    retune(10000, 10, 7);
    retune(4294967295, 10, 7);
    s.settings.heap_trigger_coefficient = 0.5;
    retune(0, 10, 5);
}

Test(schedule, autotune_keeps_between_min_and_max) {
    start_with("min_heap_bytes=10 max_heap_bytes=1000 target_heap_bytes=100 heap_trigger_coefficient=0.7");
    expect_target(100, 70);
    retune(0, 10, 7);
    retune(10, 20, 14);
    retune(100, 200, 140);
    retune(10000, 1000, 700);
    retune(4294967295, 1000, 700);
}

Test(schedule, rounding_and_the_edges_of_the_formula) {
    static const struct {
        const char *settings;
        int64_t live, target, trigger;
    } rows[] = {
        {"", 0, 5242880, 4718592},
        {"", 8388608, 16777216, 15099494},
        {"min_heap_bytes=0 target_heap_utilization=0.3", 100, 333, 300},
        {"min_heap_bytes=0 heap_trigger_coefficient=0.7", 45, 90, 62},
        {"min_heap_bytes=1000 max_heap_bytes=500", 10, 500, 450},
        {"min_heap_bytes=0 target_heap_utilization=1 heap_trigger_coefficient=1", 100, 100, 100},
        {"min_heap_bytes=0", 0, 0, 0},
        {"heap_trigger_coefficient=1", INT64_MAX, INT64_MAX, INT64_MAX},
        {"target_heap_utilization=1e-300", INT64_MAX, 10485760, 9437184}, // not finite, so nothing changes
        {"target_heap_utilization=1e-300 target_heap_bytes=104857600", INT64_MAX, 104857600, 94371840},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        start_with(rows[i].settings);
        retune(rows[i].live, rows[i].target, rows[i].trigger);
    }
}

Test(schedule, a_run_with_autotune) {
    static const struct {
        int64_t heap, live, target;
    } rows[] = {{10, 10, 20}, {20, 20, 40}, {60, 60, 50}, {60, 60, 50}, {60, 40, 50}, {50, 1, 5}};
    start_with("target_heap_bytes=10 min_heap_bytes=5 max_heap_bytes=50");
    for (uint64_t epoch = 1; epoch <= 6; epoch++) {
        cr_assert_eq(report(rows[epoch - 1].heap), epoch);
        finish(epoch);
        lull_target_retune(&s.target, &s.settings, rows[epoch - 1].live);
        cr_assert_eq(s.settings.target_heap_bytes, rows[epoch - 1].target);
    }
}

Test(schedule, a_run_without_autotune) {
    start_with("autotune=off target_heap_bytes=10");
    cr_assert_eq(report(10), 1);
    retune(10, 10, 9);
    for (int pausing = 0; pausing < 2; pausing++) {
        start_with("autotune=off target_heap_bytes=1010");
        s.settings.pause_on_target_heap_overflow = pausing ? LULL_ON : LULL_OFF;
        for (int64_t thread = 1; thread <= 100; thread++) cr_assert_eq(report(9 * thread), 0);
        cr_assert(report(909) == 1 && s.epochs.suspended_until == 0);
        finish(1);
        retune(0, 1010, 909);
        cr_assert_eq(report(10), 0);
        cr_assert(report(1010) == 2 && s.epochs.suspended_until == (pausing ? 2 : 0));
    }
}

Test(schedule, the_timer_counts_from_the_last_start) {
    start_with("regular_interval=10us");
    cr_assert_eq(lull_timer_deadline(&s.settings, 0), 10000);
    cr_assert_eq(lull_timer_deadline(&s.settings, 10000), 20000);
    cr_assert_eq(lull_timer_deadline(&s.settings, 5000), 15000);
    start_with("regular_interval=off");
    cr_assert_eq(lull_timer_deadline(&s.settings, 5000), INT64_MAX);
}

Test(schedule, a_manual_request_never_settles_for_a_running_cycle) {
    cr_assert_eq(manual(), 1);
    cr_assert_eq(manual(), 1);
    start(1);
    cr_assert_eq(manual(), 2);
    finish(1);
    start(2);
    cr_assert_eq(manual(), 3);
    finish(2);
    finish(3);
    cr_assert_eq(manual(), 4);
}

Test(schedule, automatic_requests_merge) {
    cr_assert_eq(automatic(), 1);
    cr_assert_eq(automatic(), 1);
    finish(1);
    cr_assert_eq(automatic(), 2);
}

Test(schedule, an_automatic_request_takes_the_newest_epoch) {
    cr_assert_eq(automatic(), 1);
    start(1);
    cr_assert_eq(automatic(), 1);
    cr_assert_eq(manual(), 2);
    cr_assert_eq(automatic(), 2);
    finish(1);
    cr_assert_eq(automatic(), 2);
    finish(2);
    cr_assert_eq(automatic(), 3);
}

Test(schedule, a_young_cycle_does_not_stand_in_for_a_full_one) {
    cr_assert_eq(young(), 1);
    start(1);
    cr_assert_eq(young(), 1);
    cr_assert_eq(automatic(), 2);
    finish(1);
    finish(2);
    cr_assert_eq(young(), 3);
    cr_assert_eq(manual(), 3);
    start(3);
    cr_assert(s.epochs.running.full && s.epochs.running.cause == LULL_BY_REQUEST);
}

Test(schedule, suspension_lasts_until_the_highest_epoch_asked_for) {
    cr_assert(lull_epochs_suspend_until(&s.epochs, manual()) && suspended());
    start(1);
    cr_assert(lull_epochs_suspend_until(&s.epochs, manual()) && suspended());
    cr_assert(!lull_epochs_suspend_until(&s.epochs, 1));
    finish(1);
    cr_assert(suspended());
    finish(2);
    cr_assert(!suspended());
    cr_assert(lull_epochs_suspend_until(&s.epochs, manual()) && suspended());
    finish(3);
    cr_assert(!suspended());
    finish(manual());
    cr_assert(!lull_epochs_suspend_until(&s.epochs, 4) && !suspended());
}

static int64_t any_size(uint64_t *random) {
    uint64_t bits = random_next(random);
    return (int64_t)(bits >> (1 + random_below(random, 63)));
}

Test(schedule, for_any_settings_more_live_bytes_never_lower_the_target) {
    uint64_t random = random_seed();
    start_with("");
    for (int round = 0; round < 100000; round++) {
        s.settings.min_heap_bytes = any_size(&random);
        s.settings.max_heap_bytes = round % 2 ? any_size(&random) : INT64_MAX;
        s.settings.target_heap_utilization = (double)(1 + random_below(&random, 100)) / 100;
        s.settings.heap_trigger_coefficient = (double)(1 + random_below(&random, 100)) / 100;
        int64_t more = any_size(&random), less = (int64_t)random_below(&random, (uint64_t)more + 1);
        lull_target low = {0}, high = {0};
        lull_target_retune(&low, &s.settings, less);
        lull_target_retune(&high, &s.settings, more);
        CHECK(low.target_bytes <= high.target_bytes && low.trigger_bytes <= high.trigger_bytes);
        CHECK(0 <= low.trigger_bytes && low.trigger_bytes <= low.target_bytes);
        // As doubles, in which the formula works.
        double target = (double)high.target_bytes, most = (double)s.settings.max_heap_bytes;
        CHECK(target == most ||
              (target < most && target >= (double)s.settings.min_heap_bytes && target >= (double)more));
    }
}

Test(schedule, in_any_order_of_events_each_request_gets_a_cycle_that_serves_it) {
    enum { EVENTS = 100000 };
    static bool asked[EVENTS + 2], must_be_full[EVENTS + 2];
    uint64_t random = random_seed();
    lull_epochs *e = &s.epochs;
    for (int event = 0; event < EVENTS; event++) {
        uint64_t choice = random_below(&random, 6);
        if (choice < 2) {
            lull_request request = {.full = random_below(&random, 2)};
            uint64_t epoch = choice ? lull_epochs_request(e, request) : lull_epochs_request_automatic(e, request);
            CHECK(epoch > (choice ? e->started : e->finished) && epoch <= e->scheduled);
            asked[epoch] = true;
            must_be_full[epoch] |= request.full;
        } else if (e->started > e->finished) {
            CHECK(asked[e->started] && e->running.full == must_be_full[e->started]);
            lull_epochs_finish(e);
        } else if (e->scheduled > e->started) {
            lull_epochs_start(e);
        }
        CHECK(e->finished <= e->started && e->started <= e->scheduled && e->scheduled <= e->started + 1);
    }
    cr_assert_gt(e->finished, EVENTS / 20);
}
