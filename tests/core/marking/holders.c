// Holders that are not the plain case: shared slots, memory outside the heap, tagged addresses, and stores by card.
#include "api/heap.h"
#include "tests/support/weakly.h"

typedef struct {
    _Atomic(node **) slots;
} view;

static void trace_view(const void *object, lull_tracer *tracer) {
    node **slots = ((const view *)object)->slots;
    if (slots) lull_trace_slot(tracer, slots);
}

static view *view_new(lull_heap *heap, lull_thread *self, node **slots) {
    view *made = lull_alloc(self, define(heap, (lull_layout){.name = "view", .trace = trace_view}), sizeof *made);
    made->slots = slots;
    return made;
}

// Without verify=on, which would send every store the slow way.
PRECISE_TEST(holders, a_newborn_one_may_stand_for_an_old_one_that_shares_its_slots, "") {
    static node *shared;
    lull_type type = node_type(heap);
    ROOTS(self, view *, views, 2);
    views[0] = view_new(heap, self, &shared);
    lull_collect(self);
    views[1] = view_new(heap, self, &shared);
    lull_store(self, views[1], &shared, node_new(self, type, 7));
    views[1] = NULL;
    lull_collect_young(self);
    litter(self, type, 1000);
    cr_assert(node_intact(shared, 7));
}

PRECISE_TEST(holders, one_in_static_or_malloc_memory_stands_for_roots, "") {
    static node in_data;
    node *holders[] = {&in_data, calloc(1, sizeof(node))};
    lull_type type = node_type(heap);
    for (size_t i = 0; i < 2; i++) cr_assert_eq(lull_roots_add_barriered(self, holders[i], 2), LULL_OK);
    lull_collect(self);
    for (size_t i = 0; i < 2; i++) LULL_SET(self, holders[i], other, node_new(self, type, i));
    lull_collect_young(self);
    litter(self, type, 1000);
    cr_assert(node_intact(holders[0]->other, 0) && node_intact(holders[1]->other, 1));
    cr_assert_eq(lull_roots_remove(heap, holders[1]), LULL_OK);
    free(holders[1]);
    cr_assert_eq(live_bytes(heap, self), NODE_BYTES);
}

COLLECTOR_TEST_WITH(holders, the_bits_that_the_processor_ignores_make_no_difference, LULL_PRECISE_ROOTS,
                    .address_mask = LULL_ADDRESS_MASK) {
    lull_type type = node_type(heap);
    ROOTS(self, node *, tagged, 1);
    tagged[0] = (node *)((uintptr_t)node_new(self, type, 1) | (UINT64_C(0x2a) << 56 & ~LULL_ADDRESS_MASK));
    for (uint64_t id = 2; id < 5; id++) {
        LULL_SET(self, tagged[0], next, node_new(self, type, id));
        LULL_SET(self, tagged[0], other, tagged[0]->next);
        lull_collect_young(self);
        litter(self, type, 1000);
        cr_assert(node_intact(tagged[0]->next, id));
    }
}

PRECISE_TEST(holders, repeated_stores_are_remembered_once_for_each_card_in_every_cycle, "") {
    enum { SLOTS = 16 * 1024, CYCLES = 300 }; // more cycles than there are stamps
    lull_type type = node_type(heap);
    node **slots = (node **)rooted_array(heap, SLOTS);
    lull_disable(self);
    lull_collect(self);
    node *made = node_new(self, type, 0);
    for (size_t i = 0; i < 20 * (size_t)SLOTS; i++) lull_store(self, slots, &slots[i % SLOTS], made);
    cr_assert_leq(lull_counter(&heap->marking.remset.bytes), (int64_t)SLOTS * 8 / LULL_CARD_BYTES * 8);
    // Each card rests for another number of cycles, so one meets its own stamp again unless that is wiped.
    for (size_t cycle = 1; cycle <= CYCLES; cycle++) {
        lull_collect_young(self);
        cr_assert(node_intact(slots[(cycle - 1) * 32], cycle - 1) && lull_object_start(heap, slots[(cycle - 1) * 32]));
        lull_store(self, slots, &slots[cycle * 32], node_new(self, type, cycle));
    }
}

PRECISE_TEST(holders, a_barriered_range_that_goes_during_marking_still_gives_its_snapshot, "verify=on") {
    enum { SLOTS = SCALED(400000, 20000) };
    static node *slots[SLOTS];
    lull_type type = node_type(heap);
    ROOTS(self, node *, moved, 1);
    for (uint64_t round = 0; round < 20; round++) {
        slots[SLOTS - 1] = node_new(self, type, round);
        cr_assert_eq(lull_roots_add_barriered(self, slots, SLOTS), LULL_OK);
        uint64_t epoch = lull_schedule(heap);
        while (heap->memory.epoch < epoch) lull_safepoint(self);
        moved[0] = slots[SLOTS - 1];
        cr_assert_eq(lull_roots_remove(heap, slots), LULL_OK);
        lull_wait(self, epoch);
        cr_assert(node_intact(moved[0], round));
    }
}

PRECISE_TEST(holders, freed_handles_give_their_memory_back, "") {
    enum { COUNT = SCALED(500000, 50000) };
    static lull_handle *handles[COUNT];
    int64_t before = stats_of(heap).footprint_bytes;
    for (size_t i = 0; i < COUNT; i++) handles[i] = lull_handle_new(self, NULL);
    cr_assert_geq(stats_of(heap).footprint_bytes - before, (int64_t)COUNT * 8);
    for (size_t i = 0; i < COUNT; i++) lull_handle_free(self, handles[i]);
    for (int i = 0; i < 2; i++) lull_collect(self);
    cr_assert_leq(stats_of(heap).footprint_bytes - before, 200 * KIB);
}

PRECISE_TEST(holders, the_snapshot_log_holds_an_object_only_so_often, "") {
    enum { SLOTS = 1000 };
    lull_type type = node_type(heap);
    cr_assert_eq(lull_configure(heap, "pacing=off"), LULL_OK);
    ROOTS(self, gate *, at, 1);
    at[0] = gate_new(heap, self);
    node **slots = lull_alloc(self, array_type(heap), SLOTS * sizeof *slots);
    LULL_SET(self, at[0], behind, (void *)slots);
    for (size_t i = 0; i < SLOTS; i++) lull_store(self, slots, &slots[i], node_new(self, type, i));
    uint64_t epoch = gate_start_cycle(heap, self, at[0], collector);
    for (size_t i = 0; i < SCALED(4000000, 400000); i++) lull_store(self, slots, &slots[i % SLOTS], slots[i % SLOTS]);
    cr_assert_lt(lull_counter(&heap->memory.ledger.log_bytes), MIB);
    gate_open(at[0]);
    lull_wait(self, epoch);
    for (size_t i = 0; i < SLOTS; i++) CHECK(node_intact(slots[i], i) && lull_object_start(heap, slots[i]));
}
