// One thread that is attached to several heaps, and managed in one at a time.
#include "tests/support/mistakes.h"
#include "tests/support/weakly.h"

enum { HEAPS = 3 };

static lull_heap *heaps[HEAPS];

// Leaves the thread native in all.
static void attach_to_all(lull_thread **selves) {
    for (size_t i = 0; i < HEAPS; i++) {
        CHECK(!lull_attach(heaps[i], &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &selves[i]));
        lull_native_enter(selves[i]);
    }
}

static void create_heaps(void) {
    for (int i = 0; i < HEAPS; i++)
        heaps[i] = collector_heap((collector_kind){i != 1, i != 2}, (lull_options){.settings = "verify=on stress=300"});
}

static void destroy_heaps(void) {
    for (size_t i = 0; i < HEAPS; i++) cr_assert_eq(lull_heap_destroy(heaps[i]), LULL_OK, "%s", lull_last_error());
}

TestSuite(two_heaps, .timeout = TEST_TIMEOUT_S);

Test(two_heaps, each_keeps_the_threads_roots_while_it_is_away) {
    create_heaps();
    lull_thread *selves[HEAPS];
    lull_handle *lists[HEAPS] = {0};
    attach_to_all(selves);
    for (size_t turn = 0; turn < 100; turn++) {
        size_t i = turn * turn % 7 % HEAPS;
        cr_assert_eq(lull_current(heaps[i]), selves[i]);
        lull_native_leave(selves[i]);
        if (lists[i]) CHECK(list_intact(lull_handle_get(selves[i], lists[i]), 50));
        lull_handle_free(selves[i], lists[i]);
        lists[i] = lull_handle_new(selves[i], list_new(selves[i], node_type(heaps[i]), 50));
        lull_native_enter(selves[i]);
        lull_schedule(heaps[i]);
    }
    for (size_t i = 0; i < HEAPS; i++) {
        lull_native_leave(selves[i]);
        lull_detach(selves[i]);
        cr_assert_null(lull_current(heaps[i]));
    }
    destroy_heaps();
}

static void *end_attached(void *data) {
    lull_thread *selves[HEAPS];
    attach_to_all(selves);
    if (data) lull_native_leave(selves[1]);
    return NULL;
}

Test(two_heaps, a_thread_that_ends_leaves_them_all) {
    create_heaps();
    for (uintptr_t is_managed = 0; is_managed < 2; is_managed++) {
        pthread_t thread;
        cr_assert(!pthread_create(&thread, NULL, end_attached, (void *)is_managed) && !pthread_join(thread, NULL));
    }
    destroy_heaps();
}

static void *collect_and_check(lull_thread *self, void *list) {
    lull_collect(self);
    return list_intact(list, 20) ? list : NULL;
}

static void *use_another_heap(void *data) {
    void **outer = data;
    lull_thread *self;
    CHECK(!lull_attach(heaps[0], NULL, &self));
    node *list = list_new(self, node_type(heaps[0]), 20);
    lull_schedule(outer[0]);
    CHECK(collect_and_check(self, list));
    lull_detach(self);
    return lull_call_managed(lull_current(outer[0]), collect_and_check, outer[1]);
}

COLLECTOR_TEST(two_heaps, a_native_call_may_use_another, "verify=on") {
    create_heaps();
    lull_thread *refused;
    cr_assert(lull_attach(heaps[0], NULL, &refused) == LULL_WRONG_STATE && error_has("managed in another heap"));
    cr_assert(lull_call_native(self, use_another_heap, (void *[]){heap, list_new(self, node_type(heap), 20)}));
    destroy_heaps();
}

MISTAKE_TEST(two_heaps, turning_managed_in_a_second, "") {
    create_heaps();
    lull_thread *selves[HEAPS];
    lull_native_enter(self);
    attach_to_all(selves);
    lull_native_leave(self);
    expect_abort("cannot turn managed in one heap while it is managed in another");
    lull_native_leave(selves[0]);
}
