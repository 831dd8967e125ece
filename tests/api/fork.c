// A child of fork goes on with the heap that it inherits, or makes its own.
#include <poll.h>
#include <sys/wait.h>

#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tests/support/weakly.h"

#if CHILD_CAN_GO_ON

TestSuite(forks, .init = scratch_enter, .fini = scratch_leave);

enum { LENGTH = 20000 };

static pid_t fork_child(void) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (!child) alarm(TEST_TIMEOUT_S / 2);
    return child;
}

static void *await_success(void *child) {
    int status;
    CHECK(waitpid(*(pid_t *)child, &status, 0) > 0 && status == 0);
    return NULL;
}

static void use_heap(lull_heap *heap, lull_thread *self, const node *list) {
    lull_type type = node_type(heap);
    lull_weak *weak = rooted(self, lull_weak_new(self, node_new(self, type, 0)));
    litter(self, type, LENGTH);
    lull_collect_young(self);
    lull_collect(self);
    litter(self, type, LENGTH);
    CHECK(list_intact(list, LENGTH) && lull_weak_cleared(self, weak) && stats_of(heap).threads == 1);
}

static _Atomic bool is_over;

static void keep_busy(lull_thread *self, mutator *own) {
    lull_type type = node_type(own->heap);
    void **shared = own->data;
    for (size_t i = 0; !is_over; i++) {
        array_set(self, shared, i % 64, list_new(self, type, i % 200));
        if (i % 50 == 0) lull_schedule(own->heap);
    }
}

static void fork_beside_busy_threads(lull_heap *heap, lull_thread *self) {
    node *list = rooted(self, list_new(self, node_type(heap), LENGTH));
    void **shared = rooted_array(heap, 64);
    mutator busy[2];
    for (size_t i = 0; i < 2; i++)
        busy[i] = (mutator){.heap = heap, .body = keep_busy, .data = shared}, mutator_start(&busy[i]);
    for (int round = 0; round < SCALED(16, 6); round++) {
        lull_sleep_ns(self, round * LULL_US * 37);
        pid_t child = fork_child();
        if (child) {
            lull_call_native(self, await_success, &child);
            continue;
        }
        use_heap(heap, self, list);
        for (size_t i = 0; i < 64; i++) CHECK(!shared[i] || list_intact(shared[i], ((node *)shared[i])->id + 1));
        lull_detach(self);
        _exit(lull_heap_destroy(heap));
    }
    is_over = true;
    for (size_t i = 0; i < 2; i++) mutator_join(self, &busy[i]);
    use_heap(heap, self, list);
}

PRECISE_TEST(forks, at_any_moment_beside_busy_threads, "") { fork_beside_busy_threads(heap, self); }

PRECISE_TEST(forks, likewise_under_the_verifier, "verify=on") { fork_beside_busy_threads(heap, self); }

PRECISE_TEST(forks, while_a_marker_is_inside_a_callback, "verify=on") {
    ROOTS(self, gate *, at, 1);
    at[0] = gate_new(heap, self);
    LULL_SET(self, at[0], behind, (void *)list_new(self, node_type(heap), LENGTH));
    uint64_t epoch = gate_start_cycle(heap, self, at[0], collector);
    pid_t child = fork_child();
    gate_open(at[0]);
    lull_wait(self, epoch);
    use_heap(heap, self, at[0]->behind);
    if (!child) _exit(0);
    lull_call_native(self, await_success, &child);
}

static void *fork_unattached(void *heap) {
    pid_t child = fork_child();
    if (child) return await_success(&child);
    CHECK(process_status("Threads") == 1); // so a fork that goes on to exec has started nothing
    lull_heap *heaps[] = {heap, NULL};
    CHECK(lull_heap_create(NULL, &heaps[1]) == LULL_OK);
    for (size_t i = 0; i < 2; i++) {
        lull_thread *self;
        CHECK(lull_attach(heaps[i], &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self) == LULL_OK);
        use_heap(heaps[i], self, rooted(self, list_new(self, node_type(heaps[i]), LENGTH)));
        CHECK(live_bytes(heaps[i], self) == LENGTH * NODE_BYTES + 16); // the lost thread's frame is no root
        lull_detach(self);
    }
    _exit(0);
}

PRECISE_TEST(forks, from_a_thread_that_is_not_attached, "") {
    ROOTS(self, node *, own, 1);
    own[0] = list_new(self, node_type(heap), 10);
    pthread_t forker;
    CHECK(pthread_create(&forker, NULL, fork_unattached, heap) == 0 && lull_join(self, forker, NULL) == 0);
}

static void do_nothing(lull_thread *self, void *object, void *data) { (void)self, (void)object, (void)data; }

PRECISE_TEST(forks, each_side_runs_the_queued_finalizers_and_has_its_own_descriptor_and_trace, "trace=trace.json") {
    CHECK(lull_finalizers_designate(self) == LULL_OK);
    CHECK(lull_finalizer_add(self, node_new(self, node_type(heap), 1), do_nothing, NULL, 0) == LULL_OK);
    struct pollfd due = {.fd = lull_finalizers_fd(heap), .events = POLLIN};
    lull_collect(self);
    pid_t child = fork_child();
    if (child) lull_call_native(self, await_success, &child);
    CHECK(poll(&due, 1, -1) == 1 && lull_finalizers_run(self) == 1 && poll(&due, 1, 0) == 0);
    lull_span_record(self, child ? "in the parent" : "in the child", 1, 2);
    CHECK(lull_events_flush(heap) == LULL_OK);
    if (!child) _exit(0);
    const char *trace = scratch_read("trace.json");
    cr_assert(strstr(trace, "in the parent") && !strstr(trace, "in the child"));
}

static _Atomic pid_t finalizers_child;

static void fork_here(lull_thread *self, void *object, void *data) {
    (void)self, (void)object, (void)data;
    finalizers_child = fork_child();
}

PRECISE_TEST(forks, a_child_of_a_background_finalizer_ends_with_it, "") {
    CHECK(lull_finalizer_add(self, node_new(self, node_type(heap), 1), fork_here, NULL, 0) == LULL_OK);
    lull_collect(self);
    int status;
    cr_assert(waitpid(finalizers_child, &status, 0) > 0 && WIFEXITED(status));
}

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool host_holds_lock, host_waits;

static void take_host_lock(void) {
    host_waits = true;
    pthread_mutex_lock(&host_lock);
    pthread_mutex_unlock(&host_lock);
}

// Before the library's own, as when a host loads it later.
__attribute__((constructor(101))) static void register_host_handler(void) {
    pthread_atfork(take_host_lock, NULL, NULL);
}

static void *read_stats_under_lock(void *heap) {
    pthread_mutex_lock(&host_lock);
    host_holds_lock = true;
    while (!host_waits) sched_yield();
    stats_of(heap);
    pthread_mutex_unlock(&host_lock);
    return NULL;
}

Test(forks, an_earlier_handler_may_wait_for_a_thread_that_calls_the_library) {
    lull_heap *heap;
    pthread_t other;
    CHECK(lull_heap_create(NULL, &heap) == LULL_OK && pthread_create(&other, NULL, read_stats_under_lock, heap) == 0);
    while (!host_holds_lock) sched_yield();
    pid_t child = fork_child();
    if (!child) _exit(0);
    await_success(&child);
    cr_assert(pthread_join(other, NULL) == 0 && lull_heap_destroy(heap) == LULL_OK);
}

#endif
