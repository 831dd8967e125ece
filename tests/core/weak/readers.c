// What is only weakly held dies however often it is read, and nothing that a reader keeps does.
#include "tests/support/weakly.h"

typedef struct {
    lull_weak *weak;
    lull_ephemeron *ephemeron;
    lull_weak_map *map;
    lull_intern_set *set;
    gate *at;
    void **scratch;
} subjects;

static uint64_t hash_of_id(const void *key, void *data) { return (void)data, *(const uint64_t *)key; }

static bool has_id(const void *member, const void *key, void *data) {
    return (void)data, node_intact(member, *(const uint64_t *)key);
}

// One target, which each kind holds weakly. As a map's value it holds its own key.
static subjects make_subjects(lull_heap *heap, lull_thread *self) {
    ROOTS(self, node *, target, 1);
    target[0] = list_new(self, node_type(heap), 3);
    subjects made = {rooted(self, lull_weak_new(self, target[0])),
                     rooted(self, lull_ephemeron_new(self, target[0], target[0])),
                     rooted(self, lull_weak_map_new(self)),
                     rooted(self, lull_intern_set_new(self, &(lull_intern_options){hash_of_id, has_id, NULL})),
                     rooted(self, gate_new(heap, self)),
                     rooted_array(heap, 1)};
    CHECK(lull_weak_map_put(self, made.map, target[0], target[0]) == LULL_OK);
    CHECK(lull_intern_set_add(self, made.set, &target[0]->id, target[0]));
    lull_collect(self);
    return made;
}

static node *read_every_way(lull_thread *self, const subjects *all) {
    node *target = lull_weak_get(self, all->weak), *value = lull_ephemeron_value(self, all->ephemeron);
    node *member = lull_intern_set_find(self, all->set, &(uint64_t){2});
    void *mapped = NULL;
    if (target) CHECK(lull_weak_map_get(self, all->map, target, &mapped));
    CHECK(value == target && member == target && mapped == target && (!target || list_intact(target, 3)));
    return target;
}

PRECISE_TEST(readers, a_target_that_is_read_in_every_cycle_dies_in_the_second_at_the_latest, "verify=on") {
    subjects all = make_subjects(heap, self);
    for (int cycle = 0; cycle < 2; cycle++) {
        uint64_t epoch = gate_start_cycle(heap, self, all.at, collector);
        array_set(self, all.scratch, 0, read_every_way(self, &all));
        array_set(self, all.scratch, 0, NULL);
        gate_open(all.at);
        lull_wait(self, epoch);
    }
    cr_assert(!read_every_way(self, &all) && !lull_weak_map_count(self, all.map) &&
              !lull_intern_set_count(self, all.set));
}

static void trace_first_word(const void *object, lull_tracer *tracer) { lull_trace_slot(tracer, object); }

typedef enum {
    IN_FRAME,
    IN_OLD_OBJECT,
    IN_NEWBORN,
    BEHIND_CALLBACK,
    IN_HANDLE,
    IN_EPHEMERON,
    AS_CHILD,
    HIDING_PLACES
} place;

static void hide(lull_heap *heap, lull_thread *self, collector_kind collector, place where) {
    ROOTS(self, void *, roots, 3);
    subjects all = make_subjects(heap, self);
    roots[0] = read_every_way(self, &all);
    lull_type type = node_type(heap);
    void **traced = roots[1] = lull_alloc(
        self, define(heap, (lull_layout){.flags = LULL_PRIVATE_SLOTS, .trace = trace_first_word}), sizeof(void *));
    lull_ephemeron *ephemeron = roots[2] = lull_ephemeron_new(self, traced, NULL);
    lull_handle *handle = lull_handle_new(self, NULL);
    lull_collect(self);
    // The marker may find the target where it is hidden, so another brings the second snapshot in any case.
    lull_weak *decoy = rooted(self, lull_weak_new(self, node_new(self, type, 0)));
    read_every_way(self, &all);
    roots[0] = NULL;

    uint64_t epoch = gate_start_cycle(heap, self, all.at, collector);
    node *wrapper = node_new(self, type, 9), *target = read_every_way(self, &all), *kept = target->next;
    cr_assert(lull_weak_get(self, decoy));
    if (where == IN_FRAME) roots[0] = target;
    if (where == IN_OLD_OBJECT) array_set(self, all.scratch, 0, target);
    if (where == IN_NEWBORN) wrapper->next = target, array_set(self, all.scratch, 0, wrapper);
    if (where == BEHIND_CALLBACK) lull_store(self, traced, traced, target);
    if (where == IN_HANDLE) lull_handle_set(self, handle, target);
    if (where == IN_EPHEMERON) lull_ephemeron_set_value(self, ephemeron, target);
    if (where == AS_CHILD) array_set(self, all.scratch, 0, kept);
    gate_open(all.at);
    lull_wait(self, epoch);
    cr_assert(last_cycle(heap).pauses[1].end_ns && lull_object_start(heap, kept) && lull_object_start(heap, kept->next),
              "place %d", where);
    cr_assert_eq(read_every_way(self, &all), where == AS_CHILD ? NULL : target, "place %d", where);
}

PRECISE_TEST(readers, what_a_reader_keeps_survives_the_second_snapshot, "") {
    for (place where = 0; collector.concurrent && where < HIDING_PLACES; where++) hide(heap, self, collector, where);
}

typedef struct {
    _Atomic(node **) slots;
} view;

static void trace_view(const void *object, lull_tracer *tracer) {
    node **slots = ((const view *)object)->slots;
    if (slots) lull_trace_slot(tracer, slots);
}

// The gate lies behind the view that adopts the slots, so that has been scanned by then.
PRECISE_TEST(readers, a_marked_sharer_keeps_the_slots_that_it_adopts_from_a_target_that_dies, "") {
    if (!collector.concurrent) return;
    static node *shared;
    lull_type type =
        define(heap, (lull_layout){.name = "view", .flags = LULL_ALL_REFS, .first_ref = 2, .trace = trace_view});
    view *adopter = rooted(self, lull_alloc(self, type, 32));
    gate *at = gate_new(heap, self);
    lull_store(self, adopter, (void **)adopter + 2, at);
    ROOTS(self, view *, source, 1);
    (source[0] = lull_alloc(self, type, 32))->slots = &shared;
    lull_store(self, source[0], &shared, node_new(self, node_type(heap), 7));
    lull_weak *weak = rooted(self, lull_weak_new(self, source[0]));
    source[0] = NULL;
    lull_disable(self);
    cr_assert(lull_weak_get(self, weak));
    for (int cycle = 0; cycle < 2; cycle++) {
        uint64_t epoch = gate_start_cycle(heap, self, at, collector);
        const view *read = lull_weak_get(self, weak);
        if (cycle) adopter->slots = read->slots;
        gate_open(at);
        lull_wait(self, epoch);
        cr_assert_eq(last_cycle(heap).pauses[1].end_ns != 0, cycle, "it pauses again only once the target is stuck");
    }
    cr_assert(lull_weak_cleared(self, weak) && lull_object_start(heap, shared));
}

PRECISE_TEST(readers, reading_what_is_strongly_held_costs_no_second_pause, "") {
    ROOTS(self, gate *, at, 1);
    at[0] = gate_new(heap, self);
    LULL_SET(self, at[0], behind, (void *)node_new(self, node_type(heap), 1));
    lull_weak *weak = rooted(self, lull_weak_new(self, at[0]->behind));
    for (int cycle = 0; cycle < 3; cycle++) {
        uint64_t epoch = gate_start_cycle(heap, self, at[0], collector);
        cr_assert(node_intact(lull_weak_get(self, weak), 1));
        gate_open(at[0]);
        lull_wait(self, epoch);
        cr_assert_eq(last_cycle(heap).pauses[1].end_ns, 0);
    }
}

// It reads a new dead target after each poll, and so would undo every attempt to end.
PRECISE_TEST(readers, one_that_never_rests_cannot_keep_marking_open, "") {
    enum { COUNT = 20000 };
    lull_type type = node_type(heap);
    void **weaks = rooted_array(heap, COUNT);
    lull_disable(self);
    for (size_t i = 0; i < COUNT; i++) array_set(self, weaks, i, lull_weak_new(self, node_new(self, type, i)));
    size_t read = 0;
    for (uint64_t epoch = lull_schedule(heap); stats_of(heap).runs < epoch;) {
        if (!lull_poll_word(self)) continue;
        lull_safepoint(self);
        const node *target = lull_weak_get(self, weaks[read]);
        CHECK(!target || node_intact(target, read));
        CHECK(++read < COUNT);
    }
    cr_assert_lt(read, 100);
}
