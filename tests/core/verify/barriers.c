// A missed barrier is named by each collector that needs it, whatever the timing, and by no other.
#include "tests/core/verify/vector.h"
#include "tests/support/mistakes.h"

#define STORED "missed write barrier: \"%s\" %p, %s, refers to \"node\" %p"
#define DELETED "missed write barrier: \"%s\" %p, %s, referred to \"node\" %p"

MISTAKE_TEST(barriers, a_young_object_stored_in_an_old_one, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, root, 1);
    root[0] = node_new(self, type, 1);
    lull_collect(self);
    node *young = root[0]->other = node_new(self, type, 2);
    if (collector.generational) expect_abort(STORED, "node", (void *)root[0], "offset 8", (void *)young);
    lull_collect_young(self);
    CHECK(node_intact(root[0]->other, 2));
}

MISTAKE_TEST(barriers, a_field_filled_by_a_call_that_allocates, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, root, 1);
    root[0] = node_new(self, type, 1);
    node *second = root[0]->next = node_new(self, type, 2);
    if (collector.generational) expect_abort(STORED, "node", (void *)root[0], "offset 0", (void *)second);
    lull_collect(self);
    CHECK(node_intact(root[0]->next, 2));
}

MISTAKE_TEST(barriers, a_reference_overwritten_between_cycles, "verify=on") {
    ROOTS(self, node *, root, 1);
    root[0] = list_new(self, node_type(heap), 2);
    lull_collect(self);
    if (collector.concurrent) expect_abort(DELETED, "node", (void *)root[0], "offset 0", (void *)root[0]->next);
    root[0]->next = NULL;
    lull_collect(self);
    CHECK(last_cycle(heap).swept_count == 1);
}

MISTAKE_TEST(barriers, a_reference_taken_from_a_holder_that_then_dies, "verify=on") {
    ROOTS(self, node *, root, 1);
    node *head = root[0] = list_new(self, node_type(heap), 2);
    lull_collect(self);
    root[0] = head->next;
    head->next = NULL;
    if (collector.concurrent) expect_abort(DELETED, "node", (void *)head, "offset 0", (void *)root[0]);
    lull_collect(self);
    CHECK(node_intact(root[0], 0));
}

MISTAKE_TEST(barriers, the_next_store_to_the_slot_finds_it_with_no_cycle, "verify=on") {
    ROOTS(self, node **, root, 1);
    root[0] = lull_alloc(self, define(heap, (lull_layout){.name = "row", .flags = LULL_ALL_REFS}), MIB);
    node *young = root[0][100000] = node_new(self, node_type(heap), 1);
    if (collector.generational) expect_abort(STORED, "row", (void *)root[0], "offset 800000", (void *)young);
    CHECK(lull_exchange(self, root[0], &root[0][100000], NULL) == young);
}

MISTAKE_TEST(barriers, a_young_object_stored_in_an_outside_buffer, "verify=on") {
    ROOTS(self, vector *, root, 1);
    root[0] = vector_new(heap, self);
    lull_collect(self);
    node *young = node_new(self, node_type(heap), 1);
    void **slot = vector_grow(self, root[0]);
    *slot = young;
    char where[64];
    snprintf(where, sizeof where, "outside slot %p", (void *)slot);
    if (collector.generational) expect_abort(STORED, "vector", (void *)root[0], where, (void *)young);
    lull_collect_young(self);
    CHECK(node_intact(*slot, 1));
    vector_clear(self, root[0]);
}

MISTAKE_TEST(barriers, an_outside_buffer_shrunk_without_clearing, "verify=on") {
    ROOTS(self, vector *, root, 1);
    root[0] = vector_new(heap, self);
    void **slot = vector_grow(self, root[0]);
    lull_store(self, root[0], slot, node_new(self, node_type(heap), 1));
    lull_collect(self);
    char where[64];
    snprintf(where, sizeof where, "outside slot %p", (void *)slot);
    if (collector.concurrent) expect_abort(DELETED, "vector", (void *)root[0], where, *slot);
    root[0]->items->count = 0;
    lull_collect(self);
    CHECK(last_cycle(heap).swept_count == 1);
    vector_clear(self, root[0]);
}

static atomic_int traces_to_skip;

static void trace_fitfully(const void *object, lull_tracer *tracer) {
    if (atomic_exchange(&traces_to_skip, 0) == 0) lull_trace_slot(tracer, &((const node *)object)->other);
}

MISTAKE_TEST(barriers, the_retrace_finds_what_the_marker_was_not_shown, "verify=on") {
    ROOTS(self, node *, root, 1);
    root[0] = node_new(self, define(heap, (lull_layout){.name = "fitful", .trace = trace_fitfully}), 1);
    LULL_SET(self, root[0], other, node_new(self, node_type(heap), 2));
    for (int i = 0; i < 2; i++) lull_collect(self);
    traces_to_skip = 1;
    expect_abort("\"fitful\" %p, offset 8, refers to \"node\" %p, which the cycle did not mark", (void *)root[0],
                 (void *)root[0]->other);
    lull_collect(self);
}
