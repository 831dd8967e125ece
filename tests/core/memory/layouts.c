// Which words of an object are slots: masks, LULL_ALL_REFS and trace callbacks.
#include "tests/support/mutators.h"

#include <string.h>

// Points every word of a new object at a node of its own, and checks that just the slots keep theirs.
static void check_slots(lull_heap *heap, lull_thread *self, lull_layout layout, size_t words) {
    lull_type nodes = node_type(heap);
    ROOTS(self, node **, holder, 1);
    holder[0] = lull_alloc(self, define(heap, layout), words * sizeof(void *));
    int64_t expected = counted_bytes(heap, holder[0]);
    bool *is_slot = calloc(words, 1);
    for (size_t i = 0; i < words; i++) {
        is_slot[i] = (i < 64 && layout.ref_words >> i & 1) || (layout.flags & LULL_ALL_REFS && i >= layout.first_ref);
        node *target = node_new(self, nodes, i);
        if (is_slot[i])
            lull_store(self, holder[0], &holder[0][i], target);
        else
            holder[0][i] = target;
        expected += is_slot[i] * NODE_BYTES;
    }
    cr_assert_eq(live_bytes(heap, self), expected, "%zu words, with seed %ju", words, (uintmax_t)random_seed());
    for (size_t i = 0; i < words; i++) CHECK(!is_slot[i] || node_intact(holder[0][i], i));
    free(is_slot);
}

PRECISE_TEST(layouts, plain_bytes_keep_nothing, "verify=on") {
    check_slots(heap, self, (lull_layout){0}, 4);
    check_slots(heap, self, (lull_layout){0}, 20000);
}

PRECISE_TEST(layouts, a_mask_names_the_slots, "verify=on") {
    check_slots(heap, self, (lull_layout){.ref_words = 1 | UINT64_C(1) << 63}, 70);
    check_slots(heap, self, (lull_layout){.ref_words = UINT64_MAX}, 20000);
}

PRECISE_TEST(layouts, all_refs_starts_at_first_ref, "verify=on") {
    check_slots(heap, self, (lull_layout){.flags = LULL_ALL_REFS}, 1);
    check_slots(heap, self, (lull_layout){.flags = LULL_ALL_REFS, .first_ref = 100}, 20000);
    check_slots(heap, self, (lull_layout){.flags = LULL_ALL_REFS, .first_ref = 100}, 4);
    check_slots(heap, self, (lull_layout){.flags = LULL_ALL_REFS, .first_ref = 3, .ref_words = 1}, 9);
}

PRECISE_TEST(layouts, any_layout_with_any_size, "verify=on") {
    uint64_t random = random_seed();
    for (int round = 0; round < 40; round++) {
        lull_layout layout = {.ref_words = random_next(&random)};
        layout.flags = random_below(&random, 2) ? LULL_ALL_REFS : 0;
        layout.first_ref = layout.flags ? random_below(&random, 100) : 0;
        check_slots(heap, self, layout, 1 + random_below(&random, 150));
    }
}

PRECISE_TEST(layouts, a_mask_wider_than_the_object_does_not_reach_its_neighbour, "verify=on") {
    lull_type wide = define(heap, (lull_layout){.ref_words = UINT64_MAX}), nodes = node_type(heap);
    ROOTS(self, void **, objects, 8);
    for (size_t i = 0; i < 8; i++) objects[i] = lull_alloc(self, wide, 16);
    for (size_t i = 0; i < 8; i++) lull_store(self, objects[i], objects[i], node_new(self, nodes, i));
    memset(objects + 1, 0, 7 * sizeof *objects);
    cr_assert_eq(live_bytes(heap, self), 16 + NODE_BYTES);
}

PRECISE_TEST(layouts, a_dead_cycle_is_freed, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, ring, 1);
    node *last = ring[0] = list_new(self, type, 100);
    for (; last->next; last = last->next) LULL_SET(self, last->next, other, last);
    LULL_SET(self, last, next, ring[0]);
    cr_assert_eq(live_bytes(heap, self), 100 * NODE_BYTES);
    ring[0] = NULL;
    cr_assert_eq(live_bytes(heap, self), 0);
}

Test(layouts, a_bad_layout_is_refused) {
    lull_heap *heap = collector_heap((collector_kind){0}, (lull_options){0});
    lull_type type;
    cr_assert_eq(lull_type_define(heap, &(lull_layout){.flags = 4}, &type), LULL_INVALID);
    cr_assert(strstr(lull_last_error(), "flag"), "%s", lull_last_error());
    cr_assert_eq(lull_type_define(heap, NULL, &type), LULL_INVALID);
    cr_assert_eq(lull_type_define(heap, &(lull_layout){0}, NULL), LULL_INVALID);
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK);
}

COLLECTOR_TEST(layouts, ten_thousand_types_fit_a_small_heap, "heap_limit_bytes=64M") {
    enum { TYPES = 10000 };
    node *head = NULL;
    for (uint64_t id = 0; id < TYPES; id++) {
        node *first = node_new(self, node_type(heap), id);
        first->next = head;
        head = first;
    }
    cr_assert_eq(live_bytes(heap, self), TYPES * NODE_BYTES);
    cr_assert(list_intact(head, TYPES));
}

typedef struct {
    node *one, *skipped, *several[4];
} record;

static void trace_record(const void *object, lull_tracer *tracer) {
    const record *traced = object;
    lull_trace_slot(tracer, &traced->one);
    lull_trace_slots(tracer, traced->several, 4);
    lull_trace_slots(tracer, NULL, 0);
}

PRECISE_TEST(layouts, a_callback_names_the_slots, "verify=on") {
    lull_type nodes = node_type(heap);
    ROOTS(self, record *, root, 1);
    root[0] = lull_alloc(self, define(heap, (lull_layout){.trace = trace_record}), sizeof(record));
    LULL_SET(self, root[0], one, list_new(self, nodes, 10));
    root[0]->skipped = node_new(self, nodes, 0);
    for (size_t i = 0; i < 4; i++) LULL_SET(self, root[0], several[i], node_new(self, nodes, i));
    cr_assert_eq(live_bytes(heap, self), (int64_t)sizeof(record) + 14 * NODE_BYTES);
    cr_assert(list_intact(root[0]->one, 10));
    for (size_t i = 0; i < 4; i++) cr_assert(node_intact(root[0]->several[i], i));
}

typedef struct {
    _Atomic uint64_t stamp;
    node *child;
} stamped;
enum { FILLED = 0x600d, DEAD = 0xdead };

static void trace_stamped(const void *object, lull_tracer *tracer) {
    const stamped *traced = object;
    CHECK(traced->stamp == 0 || traced->stamp == FILLED);
    lull_trace_slot(tracer, &traced->child);
}

PRECISE_TEST(layouts, a_callback_never_sees_what_the_cell_held_before, "verify=on") {
    lull_type type = define(heap, (lull_layout){.trace = trace_stamped}), nodes = node_type(heap);
    ROOTS(self, stamped *, root, 1);
    for (uint64_t round = 0; round < 20; round++) {
        for (int i = 0; i < 2000; i++) ((stamped *)lull_alloc(self, type, sizeof(stamped)))->stamp = DEAD;
        lull_collect(self);
        root[0] = lull_alloc(self, type, sizeof(stamped));
        uint64_t epoch = lull_schedule(heap);
        AWAIT(self, stats_of(heap).running || last_cycle(heap).epoch >= epoch);
        root[0]->stamp = FILLED;
        LULL_SET(self, root[0], child, node_new(self, nodes, round));
        lull_collect(self);
        cr_assert(node_intact(root[0]->child, round));
    }
}

// A vector whose slots are in malloc memory, resized in the documented way.
typedef struct {
    size_t capacity;
    node *items[];
} backing;

typedef struct {
    _Atomic(backing *) store;
} vector;

static void trace_vector(const void *object, lull_tracer *tracer) {
    backing *store = ((const vector *)object)->store;
    if (store) lull_trace_slots(tracer, store->items, store->capacity);
}

static void resize(lull_thread *self, vector *of, size_t capacity) {
    backing *old = of->store, *fresh = calloc(1, sizeof *fresh + capacity * sizeof(node *));
    CHECK(fresh);
    fresh->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++) {
        if (i < capacity)
            fresh->items[i] = old->items[i];
        else
            lull_store(self, of, &old->items[i], NULL);
    }
    of->store = fresh;
    if (old) lull_defer_free(self, old, free);
}

// ASan reports a backing store that is freed too early, twice or never.
PRECISE_TEST(layouts, a_vector_may_swap_its_backing_store_during_marking, "verify=on") {
    lull_type nodes = node_type(heap);
    ROOTS(self, vector *, root, 1);
    vector *items = root[0] = lull_alloc(self, define(heap, (lull_layout){.trace = trace_vector}), sizeof(vector));
    uint64_t random = random_seed();
    size_t length = 0;
    for (int round = 0; round < 300 || stats_of(heap).runs < 20; round++) {
        size_t capacity = 1 + random_below(&random, 500);
        resize(self, items, capacity);
        for (; length < capacity; length++)
            lull_store(self, items, &items->store->items[length], node_new(self, nodes, length));
        length = capacity;
        if (round % 20 == 0) lull_collect_young(self);
        if (round % 20 == 10) lull_schedule(heap);
        for (size_t i = 0; i < length; i++) CHECK(node_intact(items->store->items[i], i));
    }
    cr_assert_eq(live_bytes(heap, self), 16 + (int64_t)length * NODE_BYTES);
    root[0] = NULL;
    lull_defer_free(self, items->store, free);
}

static void count_release(void *counter) { ++*(atomic_int *)counter; }

PRECISE_TEST(layouts, a_deferred_free_waits_for_the_marker, "") {
    static atomic_int released;
    ROOTS(self, gate *, root, 1);
    root[0] = gate_new(heap, self);
    gate_start_cycle(heap, self, root[0], collector);
    lull_defer_free(self, &released, count_release);
    lull_sleep_ns(self, 5 * LULL_MS);
    cr_assert(!collector.concurrent || released == 0);
    gate_open(root[0]);
    lull_collect(self);
    AWAIT(self, released > 0);
    lull_collect(self);
    cr_assert_eq(released, 1);
}
