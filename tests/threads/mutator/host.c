// What a host process does around Lull: its threads' endings, its fault handlers, and the locks of its callbacks.
#include <setjmp.h>
#include <signal.h>

#include "tests/support/weakly.h"

static pthread_key_t own_key;

static void collect_and_detach(void *self) {
    lull_collect(self);
    lull_detach(self);
}

static void *leave_the_detach_to_a_key(void *heap) {
    lull_thread *self;
    CHECK(lull_attach(heap, NULL, &self) == LULL_OK && pthread_setspecific(own_key, self) == 0);
    return NULL;
}

COLLECTOR_TEST(host, a_key_destructor_of_its_own_may_use_and_detach_the_thread, "verify=on") {
    pthread_t thread;
    CHECK(pthread_key_create(&own_key, collect_and_detach) == 0);
    CHECK(pthread_create(&thread, NULL, leave_the_detach_to_a_key, heap) == 0 && lull_join(self, thread, NULL) == 0);
    cr_assert(stats_of(heap).threads == 1 && lull_collect(self) == 2);
}

static void *end_thread(void *by_cancel) {
    if (!by_cancel) pthread_exit(NULL);
    pthread_cancel(pthread_self());
    for (;;) pthread_testcancel();
}

static void end_inside_a_native_call(lull_thread *self, mutator *own) {
    lull_frame frame;
    void *kept = node_new(self, node_type(own->heap), 1);
    lull_frame_push(self, &frame, &kept, 1);
    lull_call_native(self, end_thread, own->data);
    lull_frame_pop(self, &frame);
}

PRECISE_TEST(host, a_thread_may_exit_or_be_cancelled_inside_a_native_call_beside_cycles, "verify=on") {
    for (int round = 0; round < 40; round++) {
        mutator other = {.heap = heap, .body = end_inside_a_native_call, .data = round % 2 ? heap : NULL};
        mutator_start(&other);
        lull_collect(self);
        mutator_join(self, &other);
    }
    cr_assert(stats_of(heap).threads == 1 && live_bytes(heap, self) == 0);
}

static _Thread_local sigjmp_buf recovery;
static _Atomic unsigned recovered;

static void recover(int signal_number) { siglongjmp(recovery, signal_number); }

// A blocked signal would stay pending, where the kernel would kill the process for a real fault.
static void fault_and_recover(unsigned where) {
    if (sigsetjmp(recovery, 1))
        recovered |= where;
    else
        raise(SIGSEGV);
}

static void finalize_with_a_fault(lull_thread *self, void *object, void *data) {
    (void)self, (void)object, (void)data, fault_and_recover(1);
}

static void trace_with_a_fault(const void *object, lull_tracer *tracer) {
    (void)object, (void)tracer, fault_and_recover(2);
}

static void listen_with_a_fault(const lull_event *event, void *data) { (void)event, (void)data, fault_and_recover(4); }

PRECISE_TEST(host, faults_in_its_callbacks_reach_its_handler, "") {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover}, NULL);
    CHECK(lull_listener_add(heap, listen_with_a_fault, NULL) == LULL_OK);
    rooted(self, lull_alloc(self, define(heap, (lull_layout){.trace = trace_with_a_fault}), 16));
    CHECK(lull_finalizer_add(self, node_new(self, node_type(heap), 1), finalize_with_a_fault, NULL, 0) == LULL_OK);
    lull_collect(self);
    lull_events_flush(heap);
    cr_assert_eq(recovered, 7);
}

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool released;

static void release_under_lock(void *memory) {
    (void)memory;
    pthread_mutex_lock(&host_lock);
    released = true;
    pthread_mutex_unlock(&host_lock);
}

PRECISE_TEST(host, a_release_may_want_a_lock_that_is_held_across_cycles, "") {
    if (!collector.concurrent) return; // it would be called at once
    gate *at = rooted(self, gate_new(heap, self));
    pthread_mutex_lock(&host_lock);
    gate_start_cycle(heap, self, at, collector);
    lull_defer_free(self, NULL, release_under_lock);
    gate_open(at);
    litter(self, node_type(heap), SCALED(2000000, 400000));
    lull_collect(self);
    cr_assert_not(released);
    pthread_mutex_unlock(&host_lock);
    AWAIT(self, released);
}

static void wait_on_object(lull_thread *self, mutator *own) {
    pthread_mutex_t *mutex = lull_handle_get(self, own->data);
    lull_handle_set(self, own->data, NULL);
    CHECK(lull_mutex_lock(self, mutex) == 0 && pthread_mutex_unlock(mutex) == 0);
}

PRECISE_TEST(host, a_blocking_call_keeps_the_object_that_it_waits_in, "verify=on") {
    pthread_mutex_t *mutex = lull_alloc(self, bytes_type(heap), sizeof(pthread_mutex_t));
    CHECK(pthread_mutex_init(mutex, NULL) == 0 && pthread_mutex_lock(mutex) == 0);
    mutator other = {heap, wait_on_object, lull_handle_new(self, mutex), .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    AWAIT(self, !lull_handle_get(self, other.data));
    cr_assert_gt(live_bytes(heap, self), 0);
    pthread_mutex_unlock(mutex);
    mutator_join(self, &other);
}

static void end_the_thread(lull_thread *self, void *object, void *data) {
    (void)self, (void)object, pthread_exit(data);
}

static void count_run(lull_thread *self, void *object, void *count) {
    (void)self, (void)object, ++*(_Atomic int *)count;
}

PRECISE_TEST(host, a_background_finalizer_may_end_its_thread, "") {
    static _Atomic int count;
    CHECK(lull_finalizer_add(self, node_new(self, node_type(heap), 1), end_the_thread, NULL, 0) == LULL_OK);
    lull_collect(self);
    CHECK(lull_finalizer_add(self, node_new(self, node_type(heap), 1), count_run, &count, 0) == LULL_OK);
    while (!count) lull_collect(self);
    cr_assert_eq(count, 1);
}

static _Atomic bool is_listening;

static void listen_under_lock(const lull_event *event, void *data) {
    (void)event;
    is_listening = true;
    release_under_lock(data);
}

static void ignore_event(const lull_event *event, void *data) { (void)event, (void)data; }

PRECISE_TEST(host, a_stuck_listener_holds_up_no_change_of_the_others, "") {
    pthread_mutex_lock(&host_lock);
    CHECK(lull_listener_add(heap, listen_under_lock, NULL) == LULL_OK);
    lull_collect(self);
    AWAIT(self, is_listening);
    CHECK(lull_listener_add(heap, ignore_event, NULL) == LULL_OK &&
          lull_listener_remove(heap, ignore_event, NULL) == LULL_OK);
    cr_assert_not(released);
    pthread_mutex_unlock(&host_lock);
}
