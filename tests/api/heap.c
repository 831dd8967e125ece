// Making and destroying heaps, and several of them in one process.
#include "tests/support/mutators.h"
#include "tests/support/process.h"

#include <dirent.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

Test(heap, bad_options_are_refused_with_the_cause) {
    lull_heap *heap;
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "wrokers=2"}, &heap), LULL_INVALID);
    cr_assert(strstr(lull_last_error(), "wrokers"), "%s", lull_last_error());
    cr_assert_eq(lull_heap_create(&(lull_options){.tag_mask = 1, .tag = 2, .address_mask = ~7UL}, &heap), LULL_INVALID);
    cr_assert(strstr(lull_last_error(), "tag"), "%s", lull_last_error());
    cr_assert_eq(lull_heap_create(NULL, NULL), LULL_INVALID);
}

COLLECTOR_TEST(heap, destroy_is_refused_while_a_thread_is_attached, "") {
    node *list = list_new(self, node_type(heap), 10);
    cr_assert_eq(lull_heap_destroy(heap), LULL_WRONG_STATE);
    cr_assert(strstr(lull_last_error(), "attached"), "%s", lull_last_error());
    cr_assert(live_bytes(heap, self) == 10 * NODE_BYTES && list_intact(list, 10));
}

static int open_files(void) {
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static int releases;
static void count_release(void *memory) {
    releases++;
    free(memory);
}

static void *some_object;

// Leaves a bit of everything behind, and a cycle under way.
static void make_a_mess(lull_heap *heap, lull_thread *self, collector_kind collector) {
    (void)collector;
    static void *range[1];
    cr_assert_eq(lull_roots_add(heap, range, 1), LULL_OK);
    some_object = range[0] = lull_alloc(self, array_type(heap), 3 * MIB);
    lull_handle_new(self, list_new(self, node_type(heap), 20000));
    lull_collect(self);
    lull_schedule(heap);
    lull_defer_free(self, malloc(8), count_release);
}

// LeakSanitizer checks the malloc memory.
Test(heap, destroy_leaves_no_mapping_thread_or_file) {
    int64_t threads = 0;
    int files = open_files();
    for (int round = 0; round < 12; round++) {
        collector_run(make_a_mess, (collector_kind){round & 1, round & 2}, 0, (lull_options){.settings = "workers=3"});
        uintptr_t page = (uintptr_t)some_object & -(uintptr_t)sysconf(_SC_PAGESIZE);
        cr_assert(msync((void *)page, 1, MS_ASYNC) == -1 && errno == ENOMEM);
        cr_assert_eq(releases, round + 1);
        if (round == 0) threads = process_status("Threads"); // with any that a sanitizer has started
    }
    cr_assert_eq(open_files(), files);
    while (process_status("Threads") > threads) sched_yield(); // the kernel counts a joined thread a little longer
}

Test(heap, destroy_gives_back_all_its_address_space, .disabled = UNDER_TSAN || UNDER_ASAN || UNDER_QEMU) {
    // With one arena, malloc does not reserve more for each thread. The first heaps fill its caches.
    cr_assert(mallopt(M_ARENA_MAX, 1));
    int64_t before = 0;
    for (int round = 0; round < 44; round++) {
        if (round == 4) before = process_status("VmSize");
        collector_run(make_a_mess, (collector_kind){round & 1, round & 2}, 0, (lull_options){.settings = "workers=2"});
    }
    cr_assert_leq(process_status("VmSize"), before + 2 * MIB);
}

static void work_in_own_heap(lull_thread *self, mutator *own) {
    lull_type type = node_type(own->heap);
    ROOTS(self, node *, list, 1);
    for (size_t length = 1000; length < 1020; length++) {
        list[0] = list_new(self, type, length);
        CHECK(live_bytes(own->heap, self) == (int64_t)length * NODE_BYTES && list_intact(list[0], length));
    }
}

// This thread never polls its own heap meanwhile, though a stop is waiting for it there.
COLLECTOR_TEST(heap, heaps_share_nothing, "verify=on watchdog=off") {
    node *list = list_new(self, node_type(heap), 10);
    lull_schedule(heap);
    mutator others[4];
    for (int i = 0; i < 4; i++) {
        others[i] = (mutator){.body = work_in_own_heap, .options.flags = LULL_PRECISE_ROOTS};
        others[i].heap = collector_heap((collector_kind){i & 1, i & 2}, (lull_options){.settings = "verify=on"});
        cr_assert_null(lull_object_start(others[i].heap, list));
        mutator_start(&others[i]);
    }
    for (int i = 0; i < 4; i++) {
        cr_assert_eq(pthread_join(others[i].id, NULL), 0);
        cr_assert_eq(stats_of(others[i].heap).full_runs, 20);
    }
    cr_assert_eq(stats_of(heap).runs, 0);
    cr_assert(live_bytes(heap, self) == 10 * NODE_BYTES && list_intact(list, 10));
    for (int i = 0; i < 4; i++) cr_assert_eq(lull_heap_destroy(others[i].heap), LULL_OK);
}

static atomic_int checked_threads;

static void check_signal_mask(const void *object, lull_tracer *tracer) {
    (void)object, (void)tracer;
    sigset_t blocked;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0);
    CHECK(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGALRM) && sigismember(&blocked, SIGUSR1));
    checked_threads++;
}

PRECISE_TEST(heap, the_service_takes_none_of_the_programs_signals, "workers=3") {
    ROOTS(self, void *, root, 1);
    root[0] = lull_alloc(self, define(heap, (lull_layout){.trace = check_signal_mask}), 16);
    lull_schedule(heap);
    AWAIT(self, checked_threads > 0);
    sigset_t blocked;
    cr_assert(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGINT));
}
