// Weak references, map entries and slots that outlast finalization.
#include "tests/support/weak_pairs.h"

typedef struct {
    lull_weak *early, *late;
    lull_ephemeron *pair;
    lull_weak_map *map;
    weak_pairs *table;
    int runs;
} watchers;

static watchers watch(lull_heap *heap, lull_thread *self, node *object) {
    lull_type type = node_type(heap);
    watchers all = {.early = rooted(self, lull_weak_new(self, object)),
                    .late = rooted(self, lull_weak_new_late(self, object)),
                    .pair = rooted(self, lull_ephemeron_new_late(self, object, list_new(self, type, 2))),
                    .map = rooted(self, lull_weak_map_new_late(self)),
                    .table = rooted(self, weak_pairs_new(self, weak_pairs_type(heap), 3))};
    CHECK(!lull_weak_map_put(self, all.map, object, list_new(self, type, 3)));
    pair_set(self, all.table, 0, WEAK, object, NULL);
    pair_set(self, all.table, 1, LATE, object, NULL);
    pair_set(self, all.table, 2, LATE_EPHEMERON, object, list_new(self, type, 4));
    return all;
}

static void see_all_but_the_early(lull_thread *self, void *object, void *data) {
    watchers *all = data;
    void *value;
    lull_weak_settle(self);
    CHECK(!lull_weak_get(self, all->early) && !pair_key(self, all->table, 0));
    CHECK(lull_weak_get(self, all->late) == object && list_intact(lull_ephemeron_value(self, all->pair), 2));
    CHECK(lull_weak_map_get(self, all->map, object, &value) && list_intact(value, 3));
    CHECK(pair_key(self, all->table, 1) == object && pair_key(self, all->table, 2) == object);
    CHECK(list_intact(pair_value(self, all->table, 2), 4));
    all->runs++;
}

static bool all_are_cleared(lull_thread *self, const watchers *all) {
    return lull_weak_cleared(self, all->late) && lull_ephemeron_cleared(self, all->pair) &&
           !lull_weak_map_count(self, all->map) && all->table->deaths == 3 && !all->table->pairs[2].value;
}

PRECISE_TEST(late, they_last_until_the_finalizer_has_let_go, "verify=on") {
    ROOTS(self, node *, held, 1);
    for (int is_old = 0; is_old < 2; is_old++) {
        held[0] = node_new(self, node_type(heap), 1);
        watchers all = watch(heap, self, held[0]);
        CHECK(!lull_finalizer_add(self, held[0], see_all_but_the_early, &all, LULL_FINALIZE_WITH_OBJECT));
        if (is_old) lull_collect(self);
        held[0] = NULL;
        (is_old ? lull_collect : lull_collect_young)(self);
        cr_assert(all.runs == 1 && !lull_weak_cleared(self, all.late));
        lull_collect(self);
        cr_assert(all_are_cleared(self, &all));
    }
}

PRECISE_TEST(late, with_no_finalizer_they_clear_like_the_others, "verify=on") {
    ROOTS(self, node *, held, 1);
    held[0] = node_new(self, node_type(heap), 1);
    watchers all = watch(heap, self, held[0]);
    held[0] = NULL;
    lull_collect(self);
    cr_assert(all_are_cleared(self, &all));
}

static void check_own_table(lull_thread *self, void *object, void *data) {
    weak_pairs *table = object;
    CHECK(!pair_key(self, table, 0) && list_intact(pair_value(self, table, 1), 2) && !pair_value(self, table, 2));
    ++*(int *)data;
}

PRECISE_TEST(late, a_table_that_only_a_finalizer_keeps_has_no_dead_entry, "verify=on") {
    lull_type type = node_type(heap);
    int runs = 0;
    lull_disable(self);
    weak_pairs *table = weak_pairs_new(self, weak_pairs_type(heap), 3);
    pair_set(self, table, 0, WEAK, node_new(self, type, 0), NULL);
    pair_set(self, table, 1, EPHEMERON, table, list_new(self, type, 2));
    pair_set(self, table, 2, EPHEMERON, table->pairs[0].key, list_new(self, type, 2));
    CHECK(!lull_finalizer_add(self, table, check_own_table, &runs, LULL_FINALIZE_WITH_OBJECT));
    lull_collect(self);
    cr_assert_eq(runs, 1);
}

static void do_nothing(lull_thread *self, void *object, void *data) { (void)self, (void)object, (void)data; }

static void settle_and_read(lull_thread *self, mutator *own) {
    watchers *all = own->data;
    lull_weak_settle(self);
    CHECK(lull_weak_get(self, all->late) && list_intact(((gate *)lull_weak_get(self, all->late))->behind, 5));
    CHECK(!((gate *)lull_weak_get(self, all->late))->shut);
}

// The gate is reached only by the marking for finalizers, so it is marked while what lies behind it is not.
PRECISE_TEST(late, nobody_gets_an_object_that_is_half_marked, "verify=on") {
    if (!collector.concurrent) return;
    CHECK(!lull_finalizers_designate(self));
    lull_disable(self);
    gate *at = gate_new(heap, self);
    LULL_SET(self, at, behind, list_new(self, node_type(heap), 5));
    watchers all = {.late = rooted(self, lull_weak_new_late(self, at))};
    lull_weak *alive = rooted(self, lull_weak_new_late(self, all.late));
    CHECK(!lull_finalizer_add(self, at, do_nothing, NULL, LULL_FINALIZE_WITH_OBJECT));
    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    cr_assert(!lull_weak_get(self, all.late) && !lull_weak_cleared(self, all.late));
    cr_assert_eq(lull_weak_get(self, alive), all.late);
    mutator reader = {heap, settle_and_read, &all, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&reader);
    lull_sleep_ns(self, 5 * LULL_MS);
    gate_open(at);
    mutator_join(self, &reader);
    lull_wait(self, epoch);
    cr_assert_eq(lull_weak_get(self, all.late), at);
}
