// What dead objects hold beside their bytes does not pile up.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "policy/backlog.h"
#include "tests/support/weakly.h"

static _Atomic int64_t finalized;
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

static void finalize_slowly(lull_thread *self, void *object, void *data) {
    (void)self, (void)object, (void)data;
    for (int64_t until_ns = lull_now_ns() + 10 * LULL_US; lull_now_ns() < until_ns;) {
    }
    finalized++;
}

PRECISE_TEST(pressure, a_thread_that_outruns_its_finalizers_is_slowed_and_never_refused, "heap_limit_bytes=32M") {
    lull_type type = bytes_type(heap);
    int64_t most_waiting = 0;
    for (int64_t made = 0; made < SCALED(30000, 12000); made++) {
        void *object = lull_alloc(self, type, 4 * KIB);
        CHECK(object && lull_finalizer_add(self, object, finalize_slowly, NULL, LULL_FINALIZE_WITH_OBJECT) == LULL_OK);
        most_waiting = lull_most(most_waiting, made - finalized);
    }
    cr_assert_lt(most_waiting, 8192);
}

static void finalize_under_lock(lull_thread *self, void *object, void *data) {
    (void)object, (void)data;
    CHECK(lull_mutex_lock(self, &shared_lock) == 0 && pthread_mutex_unlock(&shared_lock) == 0);
    finalized++;
}

static void make_finalizable(lull_heap *heap, lull_thread *self, int64_t count) {
    lull_type type = bytes_type(heap);
    for (int64_t i = 0; i < count; i++)
        CHECK(lull_finalizer_add(self, lull_alloc(self, type, 512), finalize_under_lock, NULL, 0) == LULL_OK);
}

PRECISE_TEST(pressure, one_that_holds_the_lock_which_they_want_goes_on, "") {
    CHECK(lull_mutex_lock(self, &shared_lock) == 0);
    make_finalizable(heap, self, 40000);
    cr_assert(!finalized && stats_of(heap).finalizers_queued);
    pthread_mutex_unlock(&shared_lock);
    lull_collect(self);
    cr_assert_eq(finalized, 40000);
}

PRECISE_TEST(pressure, so_does_the_thread_that_would_have_to_run_them, "") {
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
    make_finalizable(heap, self, 40000);
    lull_collect(self);
    cr_assert_eq(lull_finalizers_drain(self), 40000);
}

static void close_file(lull_thread *self, void *object, void *fd) {
    (void)self, (void)object;
    CHECK(close((int)(intptr_t)fd) == 0);
}

// Each file outlives many allocations, so young cycles alone would not close them.
PRECISE_TEST(pressure, dropped_files_do_not_use_up_the_descriptors, "min_heap_bytes=1G target_heap_bytes=1G") {
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){512, 512}) == 0);
    lull_type type = bytes_type(heap);
    ROOTS(self, void *, kept, 100);
    for (size_t i = 0; i < 5000; i++) {
        int fd = open("/dev/null", O_RDONLY);
        CHECK(fd >= 0);
        CHECK(lull_finalizer_add(self, kept[i % 100] = lull_alloc(self, type, 16), close_file, (void *)(intptr_t)fd,
                                 0) == LULL_OK);
    }
    cr_assert_lt(stats_of(heap).runs, 200);
}

static void count_release(void *data) { (void)data, finalized++; }

PRECISE_TEST(pressure, dead_tied_fibers_are_released_however_little_they_allocate,
             "min_heap_bytes=1G target_heap_bytes=1G") {
    enum { KEPT = 3000 };
    lull_type type = bytes_type(heap);
    void **owners = rooted_array(heap, KEPT);
    for (int64_t made = 0; made < SCALED(60000, 25000); made++) {
        lull_fiber *fiber;
        void *owner = array_set(self, owners, (size_t)made % KEPT, lull_alloc(self, type, 16));
        CHECK(lull_fiber_new(self, &(lull_fiber_options){.flags = LULL_PRECISE_ROOTS}, &fiber) == LULL_OK);
        CHECK(lull_fiber_tie(self, fiber, owner, count_release, NULL) == LULL_OK && made - finalized < 20000);
    }
}

PRECISE_TEST(pressure, external_bytes_bring_a_young_cycle, "min_heap_bytes=1G target_heap_bytes=1G") {
    lull_external_bytes_add(self, 16 * MIB);
    if (collector.generational) AWAIT(self, stats_of(heap).runs);
    cr_assert_eq(stats_of(heap).full_runs, 0);
}

PRECISE_TEST(pressure, the_target_counts_the_roots_that_a_cycle_must_read, "") {
    enum { SLOTS = 2 << 20 };
    static void *slots[SLOTS];
    cr_assert_eq(lull_roots_add(heap, slots, SLOTS), LULL_OK);
    lull_collect(self);
    cr_assert(lull_target_heap_bytes(heap) > 30 * MIB && lull_target_heap_bytes(heap) < 34 * MIB);
    cr_assert_eq(lull_configure(heap, "pacing=off"), LULL_OK);
    if (!collector.generational)
        cr_assert_eq(lull_target_heap_bytes(heap), 5 * MIB, "Kotlin/Native's counts only objects");
}

Test(pressure, a_backlog_allows_one_for_every_two_that_run_and_gives_way_when_none_does) {
    lull_backlog backlog;
    lull_backlog_begin(&backlog, (lull_backlog_counts){.added = 5000, .run = 1000, .queued = 4000});
    cr_assert_eq(lull_backlog_allows(&backlog, (lull_backlog_counts){.run = 1000, .queued = 4000}), 6000);
    cr_assert_eq(lull_backlog_allows(&backlog, (lull_backlog_counts){.run = 3000, .queued = 2000}), 7000);
    cr_assert_eq(lull_backlog_allows(&backlog, (lull_backlog_counts){.run = 5000}), INT64_MAX);
    lull_backlog_note_stuck(&backlog, (lull_backlog_counts){.added = 7000, .run = 3000, .queued = 2000});
    cr_assert_eq(lull_backlog_allows(&backlog, (lull_backlog_counts){.run = 3000, .queued = 3999}), INT64_MAX);
    cr_assert_lt(lull_backlog_allows(&backlog, (lull_backlog_counts){.run = 3000, .queued = 4000}), 8000);
}
