// Threads come and go at any moment.
#include "tests/support/mutators.h"

#include <string.h>

COLLECTOR_TEST(attach, a_nested_attach_gives_the_same_thread_and_ignores_options, "verify=on") {
    node *volatile local = list_new(self, node_type(heap), 3);
    lull_thread *again;
    cr_assert_eq(lull_attach(heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &again), LULL_OK);
    cr_assert(again == self && stats_of(heap).threads == 1);
    cr_assert_eq(live_bytes(heap, self), 3 * NODE_BYTES);
    lull_detach(again);
    cr_assert(lull_current(heap) == self && list_intact(local, 3));
}

Test(attach, a_thread_has_one_heap_at_a_time) {
    lull_heap *first, *second;
    cr_assert_eq(lull_heap_create(NULL, &first), LULL_OK);
    cr_assert_eq(lull_heap_create(NULL, &second), LULL_OK);
    lull_thread *self, *other;
    cr_assert_eq(lull_attach(first, &(lull_thread_options){.flags = 2}, &self), LULL_INVALID);
    cr_assert(strstr(lull_last_error(), "flag"), "%s", lull_last_error());
    cr_assert(!lull_current(first));

    cr_assert_eq(lull_attach(first, NULL, &self), LULL_OK);
    cr_assert_eq(lull_attach(second, NULL, &other), LULL_WRONG_STATE);
    cr_assert(lull_current(first) == self && !lull_current(second));
    lull_detach(self);
    cr_assert_eq(lull_attach(second, NULL, &other), LULL_OK);
    cr_assert(!lull_current(first) && lull_current(second) == other);
    lull_detach(other);
    cr_assert(lull_heap_destroy(first) == LULL_OK && lull_heap_destroy(second) == LULL_OK);
}

static void *attach_twice_and_return(void *heap) {
    lull_thread *self;
    CHECK(lull_attach(heap, NULL, &self) == LULL_OK && lull_attach(heap, NULL, &self) == LULL_OK);
    node *list = list_new(self, node_type(heap), 100);
    lull_frame frame; // left pushed, on a stack that is about to go
    lull_frame_push(self, &frame, &list, 1);
    return lull_handle_new(self, list_new(self, node_type(heap), 7));
}

static void *attach_and_exit_native(void *heap) {
    lull_thread *self;
    CHECK(lull_attach(heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self) == LULL_OK);
    lull_handle *result = lull_handle_new(self, list_new(self, node_type(heap), 7));
    lull_native_enter(self);
    pthread_exit(result);
}

PRECISE_TEST(attach, a_thread_that_exits_is_detached, "verify=on") {
    for (int round = 0; round < 20; round++) {
        pthread_t thread;
        void *result;
        lull_collect(self);
        cr_assert_eq(pthread_create(&thread, NULL, round % 2 ? attach_twice_and_return : attach_and_exit_native, heap),
                     0);
        cr_assert_eq(lull_join(self, thread, &result), 0);
        cr_assert_eq(stats_of(heap).threads, 1);
        lull_collect_young(self);
        cr_assert_eq(live_bytes(heap, self), 7 * NODE_BYTES);
        cr_assert(list_intact(lull_handle_get(self, result), 7));
        lull_handle_free(self, result);
    }
}

static void make_a_list(lull_thread *self, mutator *own) {
    own->data = lull_handle_new(self, list_new(self, node_type(own->heap), 50));
}

PRECISE_TEST(attach, attaching_and_detaching_do_not_wait_for_marking, "verify=on") {
    ROOTS(self, gate *, at, 1);
    at[0] = gate_new(heap, self);
    uint64_t epoch = gate_start_cycle(heap, self, at[0], collector);
    mutator visitor = {.heap = heap, .body = make_a_list};
    mutator_start(&visitor);
    mutator_join(self, &visitor);
    cr_assert_eq(stats_of(heap).running, collector.concurrent);
    gate_open(at[0]);
    lull_wait(self, epoch);
    lull_collect_young(self);
    cr_assert(list_intact(lull_handle_get(self, visitor.data), 50));
}

typedef struct {
    lull_heap *heap;
    lull_type type;
} visit;

static void *come_and_go(void *argument) {
    const visit *to = argument;
    lull_handle *kept = NULL;
    for (size_t round = 0; round < 200 || stats_of(to->heap).runs < 30; round++) {
        lull_thread *self;
        CHECK(lull_attach(to->heap, NULL, &self) == LULL_OK);
        if (kept) {
            CHECK(list_intact(lull_handle_get(self, kept), 20));
            lull_handle_free(self, kept);
        }
        kept = lull_handle_new(self, list_new(self, to->type, 20));
        lull_detach(self);
    }
    return NULL;
}

PRECISE_TEST(attach, threads_come_and_go_under_continuous_collection, "verify=on regular_interval=0") {
    visit to = {heap, node_type(heap)};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) cr_assert_eq(pthread_create(&threads[i], NULL, come_and_go, &to), 0);
    for (int i = 0; i < 4; i++) cr_assert_eq(lull_join(self, threads[i], NULL), 0);
    cr_assert_eq(live_bytes(heap, self), 4 * 20 * NODE_BYTES);
}

typedef struct {
    lull_type type;
    pthread_barrier_t meeting;
} crowd;

static void *meet(void *meeting) {
    pthread_barrier_wait(meeting);
    return NULL;
}

static void hold_a_node(lull_thread *self, mutator *own) {
    crowd *all = own->data;
    node *mine = node_new(self, all->type, (uintptr_t)own);
    lull_call_native(self, meet, &all->meeting);
    lull_call_native(self, meet, &all->meeting);
    CHECK(node_intact(mine, (uintptr_t)own));
}

PRECISE_TEST(attach, thousands_of_threads_fit_a_small_heap, "verify=on heap_limit_bytes=64M") {
    enum { THREADS = SCALED(4096, 64) };
    crowd all = {.type = node_type(heap)};
    cr_assert_eq(pthread_barrier_init(&all.meeting, NULL, THREADS + 1), 0);
    mutator *threads = calloc(THREADS, sizeof *threads);
    for (int i = 0; i < THREADS; i++) {
        threads[i] = (mutator){.heap = heap, .body = hold_a_node, .data = &all};
        mutator_start(&threads[i]);
        lull_safepoint(self);
    }
    lull_call_native(self, meet, &all.meeting);
    cr_assert_eq(stats_of(heap).threads, THREADS + 1);
    cr_assert_geq(live_bytes(heap, self), THREADS * NODE_BYTES);
    lull_call_native(self, meet, &all.meeting);
    for (int i = 0; i < THREADS; i++) mutator_join(self, &threads[i]);
    cr_assert_eq(live_bytes(heap, self), 0);
    free(threads);
}
