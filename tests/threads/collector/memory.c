// The heap and the operating system: memory goes back, idleness is free, and refusal is survived.
#include "api/heap.h"
#include "tests/support/mutators.h"
#include "tests/support/process.h"

#include <string.h>
#include <sys/resource.h>

// A sanitizer's shadow or an emulator's own memory would be counted as the heap's.
static int64_t footprint(const lull_heap *heap) {
    return SCALED(process_status("VmRSS"), stats_of(heap).committed_bytes);
}

enum { SPIKE_BYTES = SCALED(256, 64) * MIB };

// Small and large objects by turns, every page of them written.
static void spike(lull_heap *heap, lull_thread *self) {
    lull_type type = define(heap, (lull_layout){.ref_words = 1});
    ROOTS(self, void *, chain, 1);
    for (size_t total = 0, size; total < SPIKE_BYTES; total += size) {
        size = total / (4 * MIB) % 2 ? MIB : 1024;
        void **link = lull_alloc(self, type, size);
        CHECK(link);
        memset(link + 1, 1, size - sizeof *link);
        *link = chain[0];
        chain[0] = link;
    }
    cr_assert_geq(footprint(heap), SPIKE_BYTES);
}

PRECISE_TEST(memory, a_spike_goes_back_within_five_idle_seconds, "") {
    spike(heap, self);
    lull_collect(self);
    int64_t deadline = lull_now_ns() + 5 * LULL_SECOND;
    while (footprint(heap) >= 32 * MIB && lull_now_ns() < deadline) lull_sleep_ns(self, 10 * LULL_MS);
    cr_assert_lt(footprint(heap), 32 * MIB);
}

PRECISE_TEST(memory, trim_gives_it_back_at_once_and_spares_what_lives, "") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, list, 1);
    list[0] = list_new(self, type, 10000);
    spike(heap, self);
    lull_collect(self);
    lull_trim(self);
    cr_assert_lt(stats_of(heap).committed_bytes, 4 * MIB);
    cr_assert_lt(footprint(heap), 32 * MIB);
    litter(self, type, 100000);
    cr_assert(list_intact(list[0], 10000));
}

// Times that a thread other than the caller has gone to sleep, and CPU time that such threads have used.
typedef struct {
    int64_t sleeps, cpu_ns;
} activity;

static activity activity_of_other_threads(void) {
    struct rusage all, own;
    struct timespec all_time, own_time;
    CHECK(getrusage(RUSAGE_SELF, &all) == 0 && getrusage(RUSAGE_THREAD, &own) == 0);
    CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own_time) == 0 &&
          clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all_time) == 0);
    return (activity){all.ru_nvcsw - own.ru_nvcsw,
                      (all_time.tv_sec - own_time.tv_sec) * LULL_SECOND + all_time.tv_nsec - own_time.tv_nsec};
}

// ThreadSanitizer has a thread of its own that wakes ten times a second.
Test(memory, an_idle_heap_wakes_no_thread, .disabled = UNDER_TSAN) {
    lull_heap *heap;
    lull_thread *self;
    const char *settings = "workers=3 regular_interval=1h log=/dev/null"; // a log starts the reporter too
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = settings}, &heap), LULL_OK);
    cr_assert_eq(lull_attach(heap, NULL, &self), LULL_OK);
    litter(self, node_type(heap), 100000);
    lull_collect(self);
    lull_trim(self);
    // The service may still be settling. One that polls or spins never has a quiet second.
    for (int second = 0;; second++) {
        cr_assert_lt(second, 10);
        activity before = activity_of_other_threads();
        lull_sleep_ns(self, 1100 * LULL_MS);
        activity after = activity_of_other_threads();
        if (after.sleeps == before.sleeps && after.cpu_ns - before.cpu_ns < LULL_MS) break;
    }
    lull_detach(self);
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK);
}

static void fill_until_refused(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    lull_type type = array_type(heap), nodes = node_type(heap);
    ROOTS(self, void *, roots, 2);
    roots[0] = list_new(self, nodes, 1000);
    int64_t total = 0;
    lull_disable(self);
    for (void **link; (link = lull_alloc(self, type, MIB)); total += MIB) {
        *link = roots[1];
        roots[1] = link;
    }
    CHECK(total >= 16 * MIB && total < 256 * MIB && *lull_last_error());
    roots[1] = NULL;
    CHECK(lull_alloc(self, type, 8 * MIB) && list_intact(roots[0], 1000));
}

// Sanitizers need address space without bound, and qemu does not pass these limits on.
#define UNLIMITABLE (UNDER_TSAN || UNDER_ASAN || UNDER_QEMU)

Test(memory, the_reservation_shrinks_to_fit_ulimit_v, .disabled = UNLIMITABLE) {
    process_limit(RLIMIT_AS, 256 * MIB);
    collector_run(fill_until_refused, (collector_kind){true, true}, LULL_PRECISE_ROOTS,
                  (lull_options){.settings = "heap_limit_bytes=64G workers=2"});
}

static void insist_on_verifier(lull_heap *heap, lull_thread *self, collector_kind collector) {
    fill_until_refused(heap, self, collector);
    cr_assert_not_null(heap->marking.verifier);
}

Test(memory, the_reservation_leaves_room_for_the_verifier, .disabled = UNLIMITABLE) {
    process_limit(RLIMIT_AS, 512 * MIB);
    collector_run(insist_on_verifier, (collector_kind){true, true}, LULL_PRECISE_ROOTS,
                  (lull_options){.settings = "heap_limit_bytes=64G workers=2 verify=on"});
}

Test(memory, a_refusal_to_commit_gives_null_and_the_heap_works_on, .disabled = UNLIMITABLE) {
    process_limit(RLIMIT_DATA, 256 * MIB);
    collector_run(fill_until_refused, (collector_kind){true, true}, LULL_PRECISE_ROOTS,
                  (lull_options){.settings = "heap_limit_bytes=1G workers=2"});
}

// Each step lets creation get a little further before the kernel refuses it something.
Test(memory, a_creation_that_is_refused_says_why_and_leaves_no_thread, .disabled = UNLIMITABLE) {
    int64_t threads = process_status("Threads"), extra = 0;
    lull_heap *heap;
    for (;; extra += MIB / 2) {
        process_limit(RLIMIT_AS, extra);
        lull_result result = lull_heap_create(&(lull_options){.settings = "workers=3"}, &heap);
        process_unlimit(RLIMIT_AS);
        if (result == LULL_OK) break;
        cr_assert((result == LULL_NO_MEMORY || result == LULL_SYSTEM) && *lull_last_error());
        while (process_status("Threads") > threads) sched_yield();
    }
    cr_assert_gt(extra, 0);
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK);
}
