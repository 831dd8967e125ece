// The life cycle of a service thread. A step that never comes runs into the test's timeout.
#include "base/service.h"
#include "base/clock.h"
#include "tests/support/test.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

static lull_service service;
static atomic_int steps, asked, answered;

#define UNTIL(condition) \
    while (!(condition)) sched_yield()

static void start(lull_service_step *step, void *data) {
    lull_service_init(&service, "test", step, data);
    cr_assert_not(lull_service_is_running(&service));
    cr_assert_eq(lull_service_start(&service), LULL_OK, "%s", lull_last_error());
    cr_assert(lull_service_is_running(&service));
}

// The load is relaxed, since the wake alone must make the request visible.
static int64_t answer(void *data) {
    (void)data;
    answered = atomic_load_explicit(&asked, memory_order_relaxed);
    steps++;
    return LULL_NEVER;
}

Test(service, the_first_step_needs_no_wake_and_the_next_does) {
    start(answer, NULL);
    UNTIL(steps);
    usleep(20000);
    cr_assert_eq(steps, 1);
    lull_service_stop(&service);
    cr_assert_not(lull_service_is_running(&service));
}

// Each wake comes just as the step before it ends, when the thread is on its way to sleep.
Test(service, no_wake_is_lost) {
    start(answer, NULL);
    for (int request = 1; request <= 2000; request++) {
        atomic_store_explicit(&asked, request, memory_order_relaxed);
        lull_service_wake(&service);
        UNTIL(answered == request);
    }
    lull_service_stop(&service);
    cr_assert_leq(steps, 2002, "more steps than the start, the wakes and the stop asked for");
}

static int64_t tick(void *data) {
    (void)data;
    steps++;
    return lull_now_ns() + LULL_MS;
}

Test(service, a_step_runs_at_the_time_that_the_last_one_gave_and_does_not_keep_it_from_stopping) {
    int64_t start_ns = lull_now_ns();
    start(tick, NULL);
    UNTIL(steps > 5);
    cr_assert_geq(lull_now_ns() - start_ns, 5 * LULL_MS);
    lull_service_stop(&service);
}

static int64_t answer_one(void *data) {
    (void)data;
    if (answered == asked) return LULL_NEVER;
    answered++;
    return LULL_AT_ONCE;
}

Test(service, a_stop_finishes_the_work_that_was_asked_for_before_it) {
    for (int round = 1; round <= 50; round++) {
        start(answer_one, NULL);
        asked += 100;
        lull_service_stop(&service);
        cr_assert_eq(answered, round * 100);
    }
}

static int64_t count_threads(void *threads) {
    static _Thread_local bool counted;
    if (!counted) ++*(atomic_int *)threads;
    counted = true;
    return LULL_NEVER;
}

Test(service, it_has_one_thread_however_often_it_is_started_and_none_after_a_stop) {
    atomic_int threads = 0;
    start(count_threads, &threads);
    cr_assert_eq(lull_service_start(&service), LULL_OK);
    lull_service_stop(&service);
    cr_assert_eq(lull_service_start(&service), LULL_OK);
    cr_assert_not(lull_service_is_running(&service));
    lull_service_stop(&service);
    cr_assert_eq(threads, 1);
}

Test(service, one_that_never_started_can_be_woken_and_stopped) {
    lull_service_init(&service, "test", answer, NULL);
    lull_service_wake(&service);
    lull_service_stop(&service);
    cr_assert(!lull_service_is_running(&service) && steps == 0);
}

static int64_t read_mask(void *mask) {
    CHECK(pthread_sigmask(SIG_SETMASK, NULL, mask) == 0);
    return LULL_NEVER;
}

Test(service, its_thread_blocks_signals_and_the_starter_keeps_its_own_mask) {
    sigset_t theirs, ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGUSR1);
    cr_assert_eq(pthread_sigmask(SIG_SETMASK, &ours, NULL), 0);
    start(read_mask, &theirs);
    lull_service_stop(&service);
    read_mask(&ours);
    cr_assert(sigismember(&theirs, SIGINT) && sigismember(&theirs, SIGTERM) && sigismember(&theirs, SIGCHLD));
    cr_assert(sigismember(&ours, SIGUSR1) && !sigismember(&ours, SIGINT));
}
