// Shapes that break a marker which recurses, or whose stack must grow.
#include "core/marking/marker.h"
#include "api/heap.h"
#include "tests/support/mutators.h"

enum { HUGE_COUNT = SCALED(50000000, 500000) };

PRECISE_TEST(marker, a_very_long_list, "") {
    lull_type type = array_type(heap);
    ROOTS(self, void **, head, 1);
    lull_disable(self);
    for (size_t i = 0; i < HUGE_COUNT; i++) {
        void **link = lull_alloc(self, type, 16);
        CHECK(link);
        *link = head[0];
        head[0] = link;
    }
    cr_assert_eq(live_bytes(heap, self), 16 * (int64_t)HUGE_COUNT);
}

PRECISE_TEST(marker, a_very_wide_array, "") {
    lull_type type = array_type(heap);
    ROOTS(self, void **, root, 1);
    lull_disable(self);
    void **array = root[0] = lull_alloc(self, type, HUGE_COUNT * sizeof *array);
    cr_assert(array, "%s", lull_last_error());
    for (size_t i = 0; i < HUGE_COUNT; i++) lull_store(self, array, &array[i], lull_alloc(self, type, 16));
    cr_assert_eq(live_bytes(heap, self), counted_bytes(heap, array) + 16 * (int64_t)HUGE_COUNT);
}

// Grey work leaves a marker's own stack, and a log, in chunks. After this, none can be had.
static void refuse_chunks(lull_heap *heap, lull_thread *self) {
    heap->marking.chunks.refuses = true;
    lull_collect(self);
    lull_trim(self);
    cr_assert_eq(heap->marking.chunks.cut_count, 0);
}

static void trace_wide(const void *object, lull_tracer *tracer) {
    lull_trace_slots(tracer, object, 8 * LULL_MARKER_STACK);
}

PRECISE_TEST(marker, it_survives_a_stack_that_cannot_grow, "verify=on") {
    enum { WIDTH = 8 * LULL_MARKER_STACK };
    lull_type nodes = node_type(heap), types[] = {array_type(heap), define(heap, (lull_layout){.trace = trace_wide})};
    ROOTS(self, node **, arrays, 2);
    refuse_chunks(heap, self);
    int64_t expected = 0;
    for (size_t kind = 0; kind < 2; kind++) {
        node **array = arrays[kind] = lull_alloc(self, types[kind], WIDTH * sizeof *array);
        for (size_t i = 0; i < WIDTH; i++) lull_store(self, array, &array[i], list_new(self, nodes, 3));
        expected += counted_bytes(heap, array) + 3 * NODE_BYTES * WIDTH;
        lull_collect_young(self);
    }
    cr_assert_eq(live_bytes(heap, self), expected);
    for (size_t i = 0; i < WIDTH; i++) CHECK(list_intact(arrays[0][i], 3) && list_intact(arrays[1][i], 3));
}

PRECISE_TEST(marker, a_snapshot_log_that_cannot_grow_drops_nothing, "verify=on") {
    enum { WIDTH = 5000 };
    lull_type type = node_type(heap);
    ROOTS(self, gate *, at, 1);
    ROOTS(self, node *, moved, WIDTH);
    refuse_chunks(heap, self);
    at[0] = gate_new(heap, self);
    node **array = lull_alloc(self, array_type(heap), sizeof moved);
    LULL_SET(self, at[0], behind, array);
    for (size_t i = 0; i < WIDTH; i++) lull_store(self, array, &array[i], list_new(self, type, 2));
    uint64_t epoch = gate_start_cycle(heap, self, at[0], collector);
    for (size_t i = 0; i < WIDTH; i++) moved[i] = lull_exchange(self, array, &array[i], NULL);
    gate_open(at[0]);
    lull_wait(self, epoch);
    for (size_t i = 0; i < WIDTH; i++) CHECK(list_intact(moved[i], 2));
}
