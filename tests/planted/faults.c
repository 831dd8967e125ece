// Tests that are wrong on purpose, though all their assertions hold. ./check expects each to fail.
#include "tests/support/test.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static volatile int unguarded;
static atomic_bool written;
static char *volatile block;

static void *write_unguarded(void *unused) {
    unguarded = 1;
    // Relaxed: it orders the two writes in time without making either happen before the other.
    atomic_store_explicit(&written, true, memory_order_relaxed);
    return unused;
}

static void race(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, write_unguarded, NULL) == 0);
    while (!atomic_load_explicit(&written, memory_order_relaxed)) sched_yield();
    unguarded = 2;
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *fail_a_check(void *unused) {
    CHECK(unguarded == 1);
    return unused;
}

// The control: the others do not fail merely because the program cannot start.
Test(planted, nothing) { cr_assert_eq(unguarded, 0); }

Test(planted, race) { race(); }

// By then Criterion has counted the test as passed.
Test(planted, race_at_exit) { cr_assert_eq(atexit(race), 0); }

Test(planted, undefined_behaviour) {
    unguarded = INT_MAX;
    unguarded = unguarded + 1;
}

Test(planted, use_after_free) {
    block = malloc(8);
    free(block);
    unguarded = block[0] == 0; // NOLINT(clang-analyzer-unix.Malloc): the planted fault
}

Test(planted, leak) {
    // Many, since a stale copy of an address on the stack hides that one block.
    for (int i = 0; i < 100; i++) block = malloc(8);
}

Test(planted, check_on_another_thread) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, fail_a_check, NULL), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
}

Test(planted, hang, .timeout = 0.3) { pause(); }
