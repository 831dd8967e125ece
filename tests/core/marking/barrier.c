// Every call that writes a slot does its job, and serves both the generations and the snapshot.
#include "api/heap.h"
#include "tests/support/mutators.h"

#include <string.h>

typedef enum { STORE, STORE_WORD, EXCHANGE, COMPARE_EXCHANGE, COPY, FILL, WRITERS } writer;

static void write_slot(writer call, lull_thread *self, void *holder, node **slot, node *value) {
    node *old = *slot;
    if (call == STORE) lull_store(self, holder, slot, value);
    if (call == STORE_WORD) lull_store_word(self, holder, slot, (uintptr_t)value);
    if (call == EXCHANGE) CHECK(lull_exchange(self, holder, slot, value) == old);
    if (call == COMPARE_EXCHANGE) CHECK(lull_compare_exchange(self, holder, slot, old, value));
    if (call == COPY) lull_copy(self, holder, slot, &value, 1);
    if (call == FILL) lull_fill(self, holder, slot, value, 1);
    CHECK(lull_load(slot) == value);
}

static void trace_first_slots(const void *object, lull_tracer *tracer) { lull_trace_slots(tracer, object, WRITERS); }

typedef enum { SMALL, LARGE, TRACED, HOLDERS } holder_kind;

// Returns the holder, and in *slots one slot of it for each writer.
static void *holder_new(lull_heap *heap, lull_thread *self, holder_kind kind, node ***slots) {
    size_t words = kind == LARGE ? 30000 : WRITERS;
    lull_type type = kind == TRACED ? define(heap, (lull_layout){.trace = trace_first_slots}) : array_type(heap);
    node **holder = lull_alloc(self, type, words * sizeof *holder);
    *slots = holder + words - WRITERS;
    return holder;
}

PRECISE_TEST(barrier, a_young_object_lives_through_an_old_one, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, void *, holder, 1);
    for (holder_kind kind = 0; kind < HOLDERS; kind++) {
        node **slots;
        holder[0] = holder_new(heap, self, kind, &slots);
        lull_collect(self);
        // A slot that one cycle remembered must be remembered again for the next.
        for (size_t length = 1; length <= 3; length++) {
            for (writer call = 0; call < WRITERS; call++)
                write_slot(call, self, holder[0], &slots[call], list_new(self, type, length));
            lull_collect_young(self);
            litter(self, type, 5000);
            for (writer call = 0; call < WRITERS; call++)
                cr_assert(list_intact(slots[call], length), "holder %d, writer %d", kind, call);
        }
    }
}

PRECISE_TEST(barrier, an_object_moved_to_a_scanned_root_during_marking_lives, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, gate *, at, 1);
    ROOTS(self, node *, moved, WRITERS);
    at[0] = gate_new(heap, self);
    for (holder_kind kind = 0; kind < HOLDERS; kind++) {
        node **slots;
        LULL_SET(self, at[0], behind, holder_new(heap, self, kind, &slots));
        for (writer call = 0; call < WRITERS; call++)
            lull_store(self, at[0]->behind, &slots[call], list_new(self, type, 3));

        uint64_t epoch = gate_start_cycle(heap, self, at[0], collector);
        for (writer call = 0; call < WRITERS; call++) {
            moved[call] = slots[call];
            write_slot(call, self, at[0]->behind, &slots[call], NULL);
        }
        gate_open(at[0]);
        lull_wait(self, epoch);
        litter(self, type, 5000);
        for (writer call = 0; call < WRITERS; call++)
            cr_assert(list_intact(moved[call], 3), "holder %d, writer %d", kind, call);
    }
}

PRECISE_TEST(barrier, objects_born_during_marking_live_and_may_then_hold_younger_ones, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, gate *, at, 1);
    at[0] = gate_new(heap, self);
    uint64_t epoch = gate_start_cycle(heap, self, at[0], collector);
    node *born = list_new(self, type, 100);
    LULL_SET(self, at[0], behind, born);
    gate_open(at[0]);
    lull_wait(self, epoch);
    for (size_t length = 1; length <= 3; length++) {
        LULL_SET(self, born, other, list_new(self, type, length));
        lull_collect_young(self);
        litter(self, type, 5000);
        cr_assert(list_intact(born, 100) && list_intact(born->other, length));
    }
}

typedef struct {
    lull_type type;
    node *holder, *taken;
} handover;

static void swap_and_leave(lull_thread *self, mutator *own) {
    handover *work = own->data;
    work->taken = lull_exchange(self, work->holder, &work->holder->other, list_new(self, work->type, 7));
}

PRECISE_TEST(barrier, the_logs_of_a_thread_outlive_it, "verify=on") {
    ROOTS(self, void *, roots, 2);
    gate *at = roots[0] = gate_new(heap, self);
    handover work = {.type = node_type(heap)};
    LULL_SET(self, at, behind, work.holder = node_new(self, work.type, 0));
    LULL_SET(self, work.holder, other, list_new(self, work.type, 5));

    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    mutator other = {.heap = heap, .body = swap_and_leave, .data = &work};
    mutator_start(&other);
    mutator_join(self, &other);
    roots[1] = work.taken;
    gate_open(at);
    lull_wait(self, epoch);
    lull_collect_young(self);
    litter(self, work.type, 10000);
    cr_assert(list_intact(work.taken, 5) && list_intact(work.holder->other, 7));
}

PRECISE_TEST(barrier, a_flood_of_stores_overflows_the_remembered_set_and_loses_none, "verify=on") {
    // Cards cannot overflow it, but the values of a root range can. The store to DROPPED comes after the overflow.
    enum { SLOTS = 200000, DROPPED = SLOTS - 2 * LULL_CHUNK_ENTRIES, FILLERS = 4096 };
    static node *slots[SLOTS];
    lull_type type = node_type(heap);
    cr_assert_eq(lull_roots_add_barriered(self, slots, SLOTS), LULL_OK);
    lull_collect(self);
    lull_disable(self);
    lull_collect_young(self);
    cr_assert_eq(last_cycle(heap).full, !collector.generational, "the cycle is full even with no flood");

    for (size_t i = 0; i < DROPPED; i++)
        lull_store(self, NULL, &slots[i], i < FILLERS ? node_new(self, type, i) : slots[i % FILLERS]);
    cr_assert_eq(lull_flag(&heap->marking.remset.lost), collector.generational);
    for (size_t i = DROPPED; i < SLOTS; i++) lull_store(self, slots, &slots[i], node_new(self, type, i));
    lull_collect_young(self);
    cr_assert(last_cycle(heap).full);
    litter(self, type, 5000);
    cr_assert(node_intact(slots[0], 0) && node_intact(slots[1], 1));
    for (size_t i = DROPPED; i < SLOTS; i++) CHECK(node_intact(slots[i], i));

    lull_collect_young(self);
    cr_assert_eq(last_cycle(heap).full, !collector.generational, "one overflow made two cycles full");
}

COLLECTOR_TEST(barrier, copy_and_fill_match_memmove, "verify=on") {
    enum { SLOTS = 64 };
    lull_type type = node_type(heap);
    node **slots = lull_alloc(self, array_type(heap), SLOTS * sizeof *slots);
    uint64_t ids[SLOTS] = {0}, random = random_seed();
    lull_fill(self, slots, slots, node_new(self, type, 0), SLOTS);
    for (uint64_t round = 1; round < 1000; round++) {
        size_t count = random_below(&random, SLOTS + 1);
        size_t to = random_below(&random, SLOTS + 1 - count), from = random_below(&random, SLOTS + 1 - count);
        lull_copy(self, slots, slots + to, slots + from, count);
        memmove(ids + to, ids + from, count * sizeof *ids);
        lull_fill(self, slots, slots + from, node_new(self, type, round), count % 4);
        for (size_t i = 0; i < count % 4; i++) ids[from + i] = round;
        if (round % 50 == 0) lull_collect_young(self);
        for (size_t i = 0; i < SLOTS; i++) CHECK(node_intact(slots[i], ids[i]));
    }
}

COLLECTOR_TEST(barrier, a_failed_compare_exchange_writes_nothing, "") {
    node *list = list_new(self, node_type(heap), 2);
    cr_assert(!lull_compare_exchange(self, list, &list->next, list, NULL));
    cr_assert(list_intact(list, 2));
}

COLLECTOR_TEST(barrier, set_evaluates_the_value_and_then_the_object_once_each, "") {
    node *list = list_new(self, node_type(heap), 2), *order[] = {list, list->next}, **next = order;
    LULL_SET(self, *next++, other, *next++);
    cr_assert(next == order + 2 && list->next->other == list && !list->other);
}

enum { PUSHERS = 4, PUSHES = SCALED(50000, 5000) };

static void push_nodes(lull_thread *self, mutator *own) {
    node *stack = lull_handle_get(self, own->data);
    lull_type type = node_type(own->heap);
    for (uint64_t id = 0; id < PUSHES; id++) {
        node *top = node_new(self, type, id);
        do {
            top->next = lull_load(&stack->next);
        } while (!lull_compare_exchange(self, stack, &stack->next, top->next, top));
        if (id % 1000 == 0) lull_schedule(own->heap);
    }
}

PRECISE_TEST(barrier, racing_compare_exchanges_lose_no_node, "verify=on") {
    lull_handle *stack = lull_handle_new(self, node_new(self, node_type(heap), 0));
    mutator pushers[PUSHERS];
    for (int i = 0; i < PUSHERS; i++) {
        pushers[i] = (mutator){.heap = heap, .body = push_nodes, .data = stack};
        mutator_start(&pushers[i]);
    }
    for (int i = 0; i < PUSHERS; i++) mutator_join(self, &pushers[i]);
    cr_assert_eq(live_bytes(heap, self), (1 + PUSHERS * PUSHES) * NODE_BYTES);
    for (node *n = lull_handle_get(self, stack); n; n = n->next) CHECK(node_intact(n, n->id));
}
