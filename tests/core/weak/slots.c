// Weak slots and pairs in a program's own objects.
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/mistakes.h"
#include "tests/support/weak_pairs.h"

static weak_pairs *rooted_pairs(lull_heap *heap, size_t count) {
    return rooted(lull_current(heap), weak_pairs_new(lull_current(heap), weak_pairs_type(heap), count));
}

// A small table, one of a block's worth, and a large one.
PRECISE_TEST(weak_slots, young_referents_of_an_old_table_die_young_and_are_counted, "verify=on") {
    lull_type type = node_type(heap);
    lull_disable(self);
    for (size_t count = 4; count < 5000; count *= 30) {
        weak_pairs *table = rooted_pairs(heap, count);
        void **kept = rooted_array(heap, count);
        lull_collect(self);
        for (size_t i = 0; i < count; i++) {
            pair_set(self, table, i, WEAK, &node_new(self, type, i)->id, NULL);
            if (i % 2) array_set(self, kept, i, table->pairs[i].key);
        }
        lull_collect_young(self);
        cr_assert_eq(table->deaths, count / 2);
        for (size_t i = 0; i < count; i++) CHECK(pair_key(self, table, i) == kept[i]);
        lull_fill(self, kept, kept, NULL, count);
        lull_collect(self);
        cr_assert_eq(table->deaths, count);
    }
}

// Each value is the next pair's key, in the order that costs a naive collector a pass for each.
static void chain(lull_heap *heap, weak_pairs *table, size_t count, node **first) {
    lull_thread *self = lull_current(heap);
    lull_type type = node_type(heap);
    *first = node_new(self, type, 0);
    for (size_t i = 0; i < count; i++) {
        node *key = node_new(self, type, i + 1);
        pair_set(self, table, i, EPHEMERON, key, *first);
        *first = key;
    }
}

PRECISE_TEST(weak_slots, a_chain_of_pairs_lives_and_dies_with_its_first_key, "verify=on") {
    enum { COUNT = SCALED(20000, 2000) };
    ROOTS(self, node *, held, 1);
    weak_pairs *table = rooted_pairs(heap, COUNT);
    int64_t empty_bytes = live_bytes(heap, self);
    chain(heap, table, COUNT, held);
    cr_assert_eq(live_bytes(heap, self), empty_bytes + (COUNT + 1) * NODE_BYTES);
    for (size_t i = 0; i < COUNT; i++) CHECK(node_intact(pair_value(self, table, i), i));
    LULL_SET(self, pair_value(self, table, 0), next, held[0]); // a value may lead back to a key
    held[0] = NULL;
    cr_assert_eq(live_bytes(heap, self), empty_bytes);
    for (size_t i = 0; i < COUNT; i++) CHECK(!table->pairs[i].key && !table->pairs[i].value);
}

PRECISE_TEST(weak_slots, with_no_memory_for_pairs_none_is_lost, "heap_limit_bytes=16M") {
    enum { COUNT = 120000 }; // more than the chunks can hold
    ROOTS(self, node *, held, 1);
    weak_pairs *table = rooted_pairs(heap, COUNT);
    chain(heap, table, COUNT, held);
    lull_collect(self);
    litter(self, node_type(heap), COUNT);
    for (size_t i = 0; i < COUNT; i++) CHECK(node_intact(pair_value(self, table, i), i));
}

PRECISE_TEST(weak_slots, inspections_follow_a_value_only_from_a_live_key, "") {
    ROOTS(self, node *, held, 1);
    weak_pairs *table = rooted_pairs(heap, 5);
    lull_disable(self);
    chain(heap, table, 3, held);
    lull_type type = node_type(heap);
    pair_set(self, table, 3, WEAK, node_new(self, type, 7), NULL);
    pair_set(self, table, 4, EPHEMERON, table->pairs[3].key, node_new(self, type, 8));
    lull_census *census;
    cr_assert_eq(lull_census_take(self, &census), LULL_OK);
    cr_assert_eq(census->objects, 5);
    lull_census_free(census);
    lull_path *path;
    cr_assert_eq(lull_why_alive(self, table->pairs[0].value, &path), LULL_OK);
    cr_assert(path->length == 2 && path->steps[0].object == table && path->steps[1].key == table->pairs[0].key);
    lull_path_free(path);
    cr_assert(lull_why_alive(self, table->pairs[4].value, &path) == LULL_OK && path->root == LULL_ROOT_NONE);
    lull_path_free(path);
}

PRECISE_TEST(weak_slots, a_load_during_marking_keeps_what_it_gives_and_weakness_may_change, "verify=on") {
    lull_type type = node_type(heap);
    weak_pairs *table = rooted_pairs(heap, 3);
    gate *at = rooted(self, gate_new(heap, self));
    ROOTS(self, node *, held, 2);
    lull_disable(self);
    for (size_t i = 0; i < 3; i++) pair_set(self, table, i, i == 2 ? STRONG : WEAK, list_new(self, type, 3), NULL);
    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    pair_set(self, table, 0, STRONG, pair_key(self, table, 0), NULL);
    pair_set(self, table, 2, WEAK, held[0] = table->pairs[2].key, NULL);
    gate_open(at);
    lull_wait(self, epoch);
    cr_assert_eq(list_intact(table->pairs[0].key, 3), collector.concurrent);
    cr_assert(!pair_key(self, table, 1) && list_intact(held[0], 3));
    held[0] = NULL;
    lull_collect(self);
    cr_assert(!pair_key(self, table, 2) && !pair_key(self, table, 0) == !collector.concurrent);
}

PRECISE_TEST(weak_slots, what_is_read_in_every_cycle_still_dies, "") {
    weak_pairs *table = rooted_pairs(heap, 1);
    gate *at = rooted(self, gate_new(heap, self));
    pair_set(self, table, 0, WEAK, node_new(self, node_type(heap), 1), NULL);
    for (int cycle = 0; cycle < 3; cycle++) {
        uint64_t epoch = gate_start_cycle(heap, self, at, collector);
        CHECK(!pair_key(self, table, 0) || node_intact(pair_key(self, table, 0), 1));
        gate_open(at);
        lull_wait(self, epoch);
    }
    cr_assert_eq(table->deaths, 1);
}

// The gate lies behind the table, so the pair is scanned first. A key outside the heap marks no card, so nothing leads
// a second snapshot back to the pair.
PRECISE_TEST(weak_slots, a_pair_whose_key_is_replaced_keeps_its_value, "verify=on") {
    static node outside;
    lull_type type = node_type(heap);
    node *new_keys[] = {rooted(self, node_new(self, type, 0)), &outside};
    weak_pairs *table = rooted_pairs(heap, 2);
    lull_disable(self);
    gate *at = gate_new(heap, self);
    pair_set(self, table, 1, STRONG, at, NULL);
    for (size_t i = 0; i < sizeof new_keys / sizeof new_keys[0]; i++) {
        pair_set(self, table, 0, EPHEMERON, node_new(self, type, 1), node_new(self, type, 2));
        CHECK(pair_key(self, table, 0)); // this read makes the cycle watchful, and the next brings a second snapshot
        uint64_t epoch = gate_start_cycle(heap, self, at, collector);
        bool replaces = pair_key(self, table, 0) != NULL;
        cr_assert_eq(replaces, collector.concurrent);
        if (replaces) lull_store(self, table, &table->pairs[0].key, new_keys[i]);
        gate_open(at);
        lull_wait(self, epoch);
        CHECK(!replaces || (table->pairs[0].value && node_intact(table->pairs[0].value, 2)));
    }
}

static void trace_weak_root(void *slot, lull_tracer *tracer) { lull_trace_weak(tracer, slot, 0); }

PRECISE_TEST(weak_slots, the_roots_of_a_tied_fiber_hold_them_strongly, "verify=on") {
    static node *slot;
    lull_fiber *fiber;
    lull_fiber_options options = {.flags = LULL_PRECISE_ROOTS, .trace_roots = trace_weak_root, .data = &slot};
    cr_assert_eq(lull_fiber_new(self, &options, &fiber), LULL_OK);
    cr_assert_eq(lull_fiber_tie(self, fiber, rooted(self, node_new(self, node_type(heap), 0)), NULL, NULL), LULL_OK);
    lull_store(self, NULL, &slot, node_new(self, node_type(heap), 1));
    for (int i = 0; i < 3; i++) lull_collect(self);
    cr_assert(slot && node_intact(slot, 1));
}

static void trace_outside(const void *object, lull_tracer *tracer) {
    void **slots = lull_load(object);
    if (slots) lull_trace_weak(tracer, &slots[0], 0);
    if (slots) lull_trace_ephemeron(tracer, &slots[1], &slots[2], 0);
}

PRECISE_TEST(weak_slots, a_trace_may_report_them_in_outside_memory, "verify=on") {
    lull_type type = node_type(heap);
    void **slots = calloc(3, sizeof *slots);
    void ***holder = rooted(self, lull_alloc(self, define(heap, (lull_layout){.trace = trace_outside}), 8));
    *holder = slots;
    ROOTS(self, node *, held, 1);
    lull_collect(self);
    lull_store(self, holder, &slots[1], held[0] = node_new(self, type, 1));
    lull_store(self, holder, &slots[2], node_new(self, type, 2));
    lull_store(self, holder, &slots[0], node_new(self, type, 0));
    lull_collect(self);
    cr_assert(!slots[0] && node_intact(slots[2], 2));
    held[0] = NULL;
    lull_collect(self);
    cr_assert(!slots[1] && !slots[2]);
    __atomic_store_n(holder, NULL, __ATOMIC_RELEASE);
    lull_defer_free(self, slots, free);
}

enum { SHARED_PAIRS = 2048, HELD = 32 };

// Each thread has every fourth pair. It moves entries about, as a table does that grows.
static void churn_pairs(lull_thread *self, size_t thread, void *data) {
    void **shared = data;
    lull_heap *heap = shared[0];
    weak_pairs *table = shared[1];
    lull_type type = node_type(heap);
    ROOTS(self, node *, held, HELD);
    uint64_t random = random_seed() + thread;
    for (size_t step = 0; keeps_going(heap, step); step++) {
        size_t index = 4 * random_below(&random, SHARED_PAIRS / 4) + thread, other = (index + 4) % SHARED_PAIRS;
        node **own = &held[step % HELD];
        if (step % 3 == 0) {
            *own = list_new(self, type, 2);
            node *value = list_new(self, type, 3);
            pair_set(self, table, index, step % 2 ? EPHEMERON : LATE_EPHEMERON, *own, value);
        }
        lull_weak_settle(self);
        if (!(*own = pair_key(self, table, index))) continue;
        CHECK(list_intact(*own, 2) && list_intact(pair_value(self, table, index), 3));
        if (step % 3 == 1) pair_set(self, table, other, LATE_EPHEMERON, *own, pair_value(self, table, index));
    }
}

PRECISE_TEST(weak_slots, a_live_key_always_has_its_value_beside_cycles, "verify=on") {
    weak_pairs *table = rooted_pairs(heap, SHARED_PAIRS);
    run_beside_cycles(heap, 3, churn_pairs, (void *[]){heap, table});
    lull_collect(self);
    for (size_t i = 0; i < SHARED_PAIRS; i++) CHECK(!table->pairs[i].key && !table->pairs[i].value);
}

PRECISE_TEST(weak_slots, a_child_of_fork_finishes_the_cycle_that_flagged_them, "verify=on") {
    if (!CHILD_CAN_GO_ON) cr_skip_test("the tool does not survive a fork");
    ROOTS(self, node *, held, 1);
    weak_pairs *table = rooted_pairs(heap, 11);
    gate *at = rooted(self, gate_new(heap, self));
    chain(heap, table, 10, held);
    pair_set(self, table, 10, LATE, node_new(self, node_type(heap), 0), NULL);
    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    pid_t child = fork();
    gate_open(at);
    lull_wait(self, epoch);
    CHECK(table->deaths == 1 && node_intact(pair_value(self, table, 0), 0));
    if (!child) _exit(0);
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

PRECISE_TEST(weak_slots, bad_layouts_are_named, "") {
    const struct {
        lull_layout layout;
        const char *text;
    } cases[] = {
        {{.trace_entries = trace_weak_pairs}, "entry_bytes 0"},
        {{.trace_entries = trace_weak_pairs, .entry_bytes = 12}, "entry_bytes 12"},
        {{.entry_bytes = 8}, "with trace_entries"},
        {{.trace_entries = trace_weak_pairs, .entry_bytes = 8, .trace = trace_outside}, "without trace"},
        {{.trace_entries = trace_weak_pairs, .entry_bytes = 8, .flags = LULL_ALL_REFS}, "without trace"},
        {{.flags = LULL_VALUE_STACK}, "with a trace"},
        {{.flags = LULL_VALUE_STACK, .trace = trace_outside, .ref_words = 1}, "no slot in word 0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        cr_assert(lull_type_define(heap, &cases[i].layout, &(lull_type){0}) == LULL_INVALID &&
                  error_has(cases[i].text));
}

MISTAKE_TEST(weak_slots, a_plain_store_is_found_before_it_dangles, "verify=on") {
    weak_pairs *table = rooted_pairs(heap, 1);
    table->pairs[0].how = WEAK;
    lull_collect(self);
    table->pairs[0].key = node_new(self, node_type(heap), 0);
    if (collector.generational) expect_abort("offset 8, is a weak slot that would be left pointing at \"node\"");
    lull_collect_young(self);
}

MISTAKE_TEST(weak_slots, a_late_one_needs_the_thread_to_settle, "verify=on") {
    weak_pairs *table = rooted_pairs(heap, 1);
    pair_set(self, table, 0, LATE, table, NULL);
    lull_weak_settle(self);
    cr_assert_eq((void *)pair_key(self, table, 0), table);
    litter(self, node_type(heap), 1);
    expect_abort("offset 8, is a late slot; call lull_weak_settle first");
    pair_key(self, table, 0);
}
