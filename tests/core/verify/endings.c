// The checks that no cycle brings, and what the stress setting promises.
#include "tests/core/verify/vector.h"
#include "tests/support/mistakes.h"
#include "tests/support/mutators.h"

// A plain store of a young object over an old one, which every collector but the simplest needs to be told of.
static void miss_a_barrier(lull_heap *heap, lull_thread *self, collector_kind collector) {
    lull_type type = node_type(heap);
    ROOTS(self, node *, list, 1);
    list[0] = list_new(self, type, 2);
    node *made = node_new(self, type, 5);
    if (collector.concurrent || collector.generational)
        expect_abort("missed write barrier: \"node\" %p, offset 0", (void *)list[0]);
    list[0]->next = made;
}

MISTAKE_TEST(endings, a_check_can_be_asked_for, "verify=on") {
    miss_a_barrier(heap, self, collector);
    CHECK(lull_verify(self) == LULL_OK && !stats_of(heap).runs);
    mistake_end();
}

MISTAKE_TEST(endings, the_last_detach_checks, "verify=on") {
    miss_a_barrier(heap, self, collector);
    lull_detach(self);
    mistake_end();
}

static void miss_a_barrier_and_leave(lull_thread *self, mutator *own) {
    miss_a_barrier(own->heap, self, *(collector_kind *)own->data);
}

MISTAKE_TEST(endings, any_other_detach_checks, "verify=on") {
    mutator other = {.heap = heap, .body = miss_a_barrier_and_leave, .data = &collector};
    mutator_start(&other);
    mutator_join(self, &other);
    mistake_end();
}

MISTAKE_TEST(endings, a_check_on_request_reads_what_callbacks_report, "verify=on") {
    ROOTS(self, vector *, root, 1);
    root[0] = vector_new(heap, self);
    CHECK(lull_verify(self) == LULL_OK);
    node *young = node_new(self, node_type(heap), 1);
    if (collector.generational) expect_abort("missed write barrier: \"vector\" %p", (void *)root[0]);
    *vector_grow(self, root[0]) = young;
    CHECK(lull_verify(self) == LULL_OK);
    mistake_end();
}

static void miss_a_barrier_in_a_finalizer(lull_thread *self, void *object, void *heap) {
    (void)object;
    miss_a_barrier(heap, self, (collector_kind){true, true});
}

Test(endings, destroying_the_heap_checks, .timeout = TEST_TIMEOUT_S, .exit_code = AS_EXPECTED) {
    lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){.settings = "verify=on"});
    lull_thread *self;
    CHECK(lull_attach(heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self) == LULL_OK);
    CHECK(lull_finalizers_designate(self) == LULL_OK);
    CHECK(lull_finalizer_add(self, node_new(self, node_type(heap), 1), miss_a_barrier_in_a_finalizer, heap, 0) ==
          LULL_OK);
    lull_collect(self);
    lull_detach(self);
    lull_heap_destroy(heap);
    mistake_end();
}

Test(endings, exit_checks, .timeout = TEST_TIMEOUT_S, .exit_code = AS_EXPECTED) {
    lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){.settings = "verify=on"});
    lull_thread *self;
    CHECK(lull_attach(heap, NULL, &self) == LULL_OK);
    miss_a_barrier(heap, self, (collector_kind){true, true});
    exit(EXIT_FAILURE);
}

COLLECTOR_TEST(endings, a_check_needs_the_setting, "") {
    cr_assert_eq(lull_verify(self), LULL_WRONG_STATE);
    cr_assert(strstr(lull_last_error(), "verify=on"));
}

PRECISE_TEST(endings, a_field_that_the_layout_leaves_out_is_named_once, "verify=on") {
    lull_type type = node_type(heap),
              half = define(heap, (lull_layout){.name = "half", .ref_words = LULL_REF(node, next)});
    ROOTS(self, node *, root, 1);
    root[0] = node_new(self, half, 1);
    capture_stderr();
    for (int i = 0; i < 2; i++) {
        root[0]->other = node_new(self, type, 2);
        lull_collect(self);
    }
    char expected[128];
    snprintf(expected, sizeof expected, "lull: verify: \"half\" %p, offset 8, points at \"node\"", (void *)root[0]);
    const char *said = captured_stderr();
    cr_assert(strncmp(said, expected, strlen(expected)) == 0 && strchr(said, '\n')[1] == '\0', "%s", said);
}

PRECISE_TEST(endings, stress_starts_every_cycle_that_it_promises_and_holds_it_open, "stress=10") {
    lull_type type = node_type(heap);
    for (uint64_t cycle = 1; cycle <= 30; cycle++) {
        litter(self, type, 10);
        lull_stats stats = stats_of(heap);
        cr_assert_eq(stats.runs + stats.running, cycle);
    }
}
