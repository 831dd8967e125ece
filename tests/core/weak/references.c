// Weak references and ephemerons.
#include "tests/support/weakly.h"

PRECISE_TEST(weak, clears_when_its_target_dies_and_not_before, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, target, 1);
    target[0] = node_new(self, type, 1);
    lull_weak *old = rooted(self, lull_weak_new(self, target[0]));
    lull_collect(self);
    lull_weak *young = rooted(self, lull_weak_new(self, node_new(self, type, 2)));
    lull_collect_young(self);
    cr_assert(lull_weak_cleared(self, young) && !lull_weak_get(self, young));
    cr_assert(!lull_weak_cleared(self, old) && lull_weak_get(self, old) == target[0]);
    target[0] = NULL;
    lull_collect_young(self);
    cr_assert_eq(lull_weak_cleared(self, old), !collector.generational, "a young cycle leaves old ones alone");
    lull_collect(self);
    litter(self, type, 1000);
    cr_assert(!lull_weak_get(self, old) && !lull_weak_get(self, young), "reusing the cell brings nothing back");
}

#define BOX (UINT64_C(0xfffc) << 48)
COLLECTOR_TEST_WITH(weak, gives_back_the_word_that_it_was_given, LULL_PRECISE_ROOTS, .settings = "verify=on",
                    .tag_mask = UINT64_C(0xffff) << 48, .tag = BOX, .address_mask = (UINT64_C(1) << 48) - 1) {
    ROOTS(self, node *, target, 1);
    target[0] = node_new(self, node_type(heap), 1);
    uintptr_t address = (uintptr_t)target[0], words[] = {address + 3, address + 24, address | BOX, 0, 42};
    lull_weak *weak[5];
    for (size_t i = 0; i < 5; i++) weak[i] = rooted(self, lull_weak_new(self, (void *)words[i]));
    lull_collect(self);
    for (size_t i = 0; i < 5; i++) cr_assert_eq(lull_weak_get(self, weak[i]), (void *)words[i]);
    target[0] = NULL;
    lull_collect(self);
    for (size_t i = 0; i < 5; i++) cr_assert_eq(lull_weak_cleared(self, weak[i]), i < 3, "word %zu", i);
    cr_assert_eq(lull_weak_get(self, weak[4]), (void *)42);
}

PRECISE_TEST(weak, a_read_during_marking_keeps_the_target_and_a_test_does_not, "verify=on") {
    lull_type type = node_type(heap);
    gate *at = rooted(self, gate_new(heap, self));
    lull_weak *read = rooted(self, lull_weak_new(self, list_new(self, type, 100)));
    lull_weak *tested = rooted(self, lull_weak_new(self, node_new(self, type, 1)));
    lull_ephemeron *pair = rooted(self, lull_ephemeron_new(self, node_new(self, type, 2), NULL));
    node *value = node_new(self, type, 3);
    lull_ephemeron_set_value(self, pair, value);
    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    ROOTS(self, node *, held, 2);
    held[0] = lull_weak_get(self, read);
    held[1] = lull_ephemeron_value(self, pair);
    cr_assert_eq(lull_weak_cleared(self, tested), !collector.concurrent);
    gate_open(at);
    lull_wait(self, epoch);
    cr_assert(lull_weak_cleared(self, tested) && lull_ephemeron_cleared(self, pair));
    cr_assert_eq(list_intact(held[0], 100) && node_intact(held[1], 3), collector.concurrent);
    cr_assert_eq(lull_weak_get(self, read), held[0]);
}

PRECISE_TEST(weak, creation_at_the_hard_limit_fails_and_loses_nothing, "heap_limit_bytes=2M") {
    enum { MOST = 100000 };
    void **made = rooted_array(heap, MOST);
    size_t count = 0;
    while (count < MOST && array_set(self, made, count, lull_weak_new(self, made))) count++;
    cr_assert(count > 10000 && count < MOST && error_has("heap_limit_bytes"));
    cr_assert_null(lull_ephemeron_new(self, made, made));
    for (size_t i = 0; i < count; i++) CHECK(lull_weak_get(self, made[i]) == made);
    lull_fill(self, made, made, NULL, count);
    cr_assert_not_null(lull_ephemeron_new(self, made, made));
}

PRECISE_TEST(ephemeron, keeps_its_value_only_while_it_and_its_key_live, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, void *, held, 3);
    int64_t empty = live_bytes(heap, self);
    held[0] = node_new(self, type, 1);
    held[1] = lull_ephemeron_new(self, held[0], NULL);
    lull_collect(self);
    node *value = node_new(self, type, 2);
    value->next = held[0];
    lull_ephemeron_set_value(self, held[1], value);
    lull_collect_young(self);
    held[2] = lull_ephemeron_new(self, held[0], node_new(self, type, 3));
    held[2] = NULL;
    cr_assert_eq(live_bytes(heap, self) - empty, 2 * NODE_BYTES + 32);
    cr_assert(node_intact(lull_ephemeron_value(self, held[1]), 2) && lull_ephemeron_key(self, held[1]) == held[0]);
    held[0] = NULL;
    cr_assert_eq(live_bytes(heap, self) - empty, 32);
    lull_ephemeron_set_value(self, held[1], held[1]);
    cr_assert(lull_ephemeron_cleared(self, held[1]));
    cr_assert(!lull_ephemeron_key(self, held[1]) && !lull_ephemeron_value(self, held[1]));
}

typedef enum { FORWARDS, BACKWARDS, SHUFFLED, NESTED } chain_order;

// Link i has key i and the value key i + 1. Nested, only key i leads to link i + 1, which leads to its own key.
static void build_chain(lull_heap *heap, void **keys, void **links, size_t length, chain_order order) {
    lull_thread *self = lull_current(heap);
    lull_type type = node_type(heap);
    uint64_t random = random_seed();
    for (size_t i = 0; i <= length; i++) array_set(self, keys, i, node_new(self, type, i));
    for (size_t i = 0; i < length; i++) {
        size_t at = order == BACKWARDS ? length - 1 - i : i,
               other = order == SHUFFLED ? random_below(&random, i + 1) : at;
        lull_ephemeron *link = lull_ephemeron_new(self, keys[i], keys[i + 1]);
        array_set(self, links, at, links[other]);
        array_set(self, links, other, link);
        if (order == NESTED) LULL_SET(self, (node *)keys[i], other, (node *)link);
    }
    if (order == NESTED) lull_fill(self, links, links + 1, NULL, length - 1);
}

// A quadratic pass would run into the timeout.
PRECISE_TEST(ephemeron, chains_settle_in_one_cycle_in_any_order, "") {
    enum { LENGTH = SCALED(200000, 4000), CUT = LENGTH / 4 };
    void **keys = rooted_array(heap, LENGTH + 1), **links = rooted_array(heap, LENGTH);
    ROOTS(self, node *, head, 2);
    for (chain_order order = FORWARDS; order <= NESTED; order++) {
        lull_disable(self);
        build_chain(heap, keys, links, LENGTH, order);
        head[0] = keys[0];
        lull_weak *cut = rooted(self, lull_weak_new(self, keys[CUT]));
        lull_weak *last = rooted(self, lull_weak_new(self, keys[LENGTH]));
        lull_fill(self, keys, keys, NULL, LENGTH + 1);
        lull_enable(self);
        lull_collect_young(self);
        int64_t whole = live_bytes(heap, self);
        head[0] = lull_weak_get(self, cut);
        cr_assert_eq(whole - live_bytes(heap, self), CUT * NODE_BYTES + (order == NESTED ? (CUT - 1) * 32 : 0));
        cr_assert(node_intact(lull_weak_get(self, last), LENGTH));
        head[0] = NULL;
        lull_collect(self);
        cr_assert(lull_weak_cleared(self, last));
        for (size_t i = 0; i < LENGTH; i++) CHECK(!links[i] || lull_ephemeron_cleared(self, links[i]));
    }
}

enum { NODES = 48, PAIRS = 64 };

// Random graphs, against the fixed point computed the slow way.
PRECISE_TEST(ephemeron, random_graphs_match_the_definition, "verify=on") {
    lull_type type = node_type(heap);
    void **nodes = rooted_array(heap, NODES), **pairs = rooted_array(heap, PAIRS);
    uint64_t random = random_seed();
    for (int round = 0; round < SCALED(100, 10); round++) {
        size_t keys[PAIRS], values[PAIRS];
        bool alive[NODES];
        lull_disable(self);
        for (size_t i = 0; i < NODES; i++) array_set(self, nodes, i, node_new(self, type, i));
        for (size_t i = 0; i < PAIRS; i++) {
            keys[i] = random_below(&random, NODES);
            values[i] = random_below(&random, NODES);
            array_set(self, pairs, i, lull_ephemeron_new(self, nodes[keys[i]], nodes[values[i]]));
        }
        for (size_t i = 0; i < NODES; i++) alive[i] = array_set(self, nodes, i, i < 4 ? nodes[i] : NULL);
        for (size_t i = 0; i < (size_t)NODES * PAIRS; i++) alive[values[i % PAIRS]] |= alive[keys[i % PAIRS]];
        (round % 2 ? lull_collect : lull_collect_young)(self);
        lull_enable(self);
        for (size_t i = 0; i < PAIRS; i++) {
            node *value = lull_ephemeron_value(self, pairs[i]);
            CHECK(alive[keys[i]] ? node_intact(value, values[i]) : !value);
        }
    }
}

enum { SHARED = 1024, HELD = 32 };

typedef struct {
    lull_heap *heap;
    lull_type type;
    void **pairs;
    _Atomic size_t found, missed;
} shared_pairs;

// Whatever a read returns must stay intact, with all that it reaches, for as long as it is held.
static void revive_at_random(lull_thread *self, size_t thread, void *data) {
    shared_pairs *shared = data;
    ROOTS(self, node *, held, HELD);
    uint64_t random = random_seed() + thread;
    for (size_t step = 0; keeps_going(shared->heap, step); step++, lull_safepoint(self)) {
        if (step % 1000 == 999) lull_collect(self); // or the reads could revive every key in every cycle
        node **own = &held[step % HELD];
        CHECK(!*own || list_intact(*own, (*own)->id + 1));
        size_t i = random_below(&random, SHARED);
        lull_ephemeron *pair = lull_load(&shared->pairs[i]);
        *own = !pair ? NULL : step % 2 ? lull_ephemeron_key(self, pair) : lull_ephemeron_value(self, pair);
        if (pair) ++*(*own ? &shared->found : &shared->missed);
        if (*own && step % 8) continue;
        *own = list_new(self, shared->type, 2);
        array_set(self, shared->pairs, i, lull_ephemeron_new(self, *own, list_new(self, shared->type, 3)));
    }
}

PRECISE_TEST(ephemeron, reads_race_with_cycles_and_never_see_the_dead, "verify=on") {
    shared_pairs shared = {.heap = heap, .type = node_type(heap), .pairs = rooted_array(heap, SHARED)};
    run_beside_cycles(heap, 3, revive_at_random, &shared);
    cr_assert(shared.found > 0 && shared.missed > 0);
}
