#include "tests/support/weakly.h"

enum { MAP, KEY, VALUE, OTHER, SLOTS };

static lull_weak_map *rooted_map(lull_thread *self, void **roots) {
    CHECK(array_set(self, roots, MAP, lull_weak_map_new(self)));
    return roots[MAP];
}

static void *get(lull_thread *self, lull_weak_map *map, const void *key) {
    void *value;
    CHECK(lull_weak_map_get(self, map, key, &value) || !value);
    return value;
}

PRECISE_TEST(map, puts_adds_gets_and_removes, "verify=on") {
    lull_type type = node_type(heap);
    void **roots = rooted_array(heap, SLOTS), *kept;
    lull_weak_map *map = rooted_map(self, roots);
    char *key = array_set(self, roots, KEY, node_new(self, type, 1));
    cr_assert_not(lull_weak_map_get(self, map, key, NULL));
    cr_assert_eq(lull_weak_map_add(self, map, key, node_new(self, type, 2), &kept), LULL_OK);
    cr_assert(node_intact(kept, 2));
    cr_assert_eq(lull_weak_map_add(self, map, key, node_new(self, type, 3), &kept), LULL_OK);
    cr_assert(node_intact(kept, 2));
    lull_collect(self);
    cr_assert_eq(lull_weak_map_put(self, map, key + 1, node_new(self, type, 4)), LULL_OK);
    lull_collect_young(self);
    cr_assert(node_intact(get(self, map, key + 17), 4), "tagged and interior references are the same key");
    cr_assert_eq(lull_weak_map_count(self, map), 1);
    cr_assert_eq(lull_weak_map_put(self, map, key, NULL), LULL_OK);
    cr_assert(lull_weak_map_get(self, map, key, NULL));
    cr_assert(lull_weak_map_remove(self, map, key));
    cr_assert_not(lull_weak_map_remove(self, map, key));
    cr_assert_eq(lull_weak_map_count(self, map), 0);
}

PRECISE_TEST(map, a_key_that_is_no_reference_never_dies, "verify=on") {
    lull_type type = node_type(heap);
    lull_weak_map *map = rooted_map(self, rooted_array(heap, SLOTS));
    for (uintptr_t i = 0; i < 100; i++) CHECK(!lull_weak_map_put(self, map, (void *)i, node_new(self, type, i)));
    lull_collect(self);
    for (uintptr_t i = 0; i < 100; i++) CHECK(node_intact(get(self, map, (void *)i), i));
}

PRECISE_TEST(map, a_value_that_points_at_its_key_keeps_nothing, "verify=on") {
    lull_type type = node_type(heap);
    void **roots = rooted_array(heap, SLOTS);
    lull_weak_map *map = rooted_map(self, roots);
    int64_t bytes[2];
    for (uint64_t i = 0; i < 2; i++) {
        void *key = array_set(self, roots, i ? OTHER : KEY, node_new(self, type, i));
        node *value = node_new(self, type, 10 + i);
        value->next = key;
        CHECK(!lull_weak_map_put(self, map, key, value));
        array_set(self, roots, OTHER, NULL);
        bytes[i] = live_bytes(heap, self);
    }
    cr_assert(node_intact(get(self, map, roots[KEY]), 10));
    cr_assert_eq(lull_weak_map_count(self, map), 1);
    cr_assert_eq(bytes[1], bytes[0], "the other entry, its key and its value all go in one cycle");
}

PRECISE_TEST(map, an_unreachable_map_goes_though_its_keys_live_and_its_values_hold_it, "verify=on") {
    lull_type type = node_type(heap);
    void **roots = rooted_array(heap, SLOTS);
    void *key = array_set(self, roots, KEY, node_new(self, type, 1));
    int64_t before = live_bytes(heap, self);
    lull_weak_map *map = rooted_map(self, roots);
    CHECK(!lull_weak_map_put(self, map, key, map));
    cr_assert_gt(live_bytes(heap, self), before);
    array_set(self, roots, MAP, NULL);
    cr_assert_eq(live_bytes(heap, self), before);
}

PRECISE_TEST(map, grows_and_gives_all_back_without_being_written, "") {
    enum { COUNT = SCALED(60000, 20000) }; // three levels of nodes
    lull_type type = node_type(heap);
    void **keys = rooted_array(heap, COUNT);
    lull_weak_map *map = rooted_map(self, rooted_array(heap, SLOTS));
    int64_t empty = live_bytes(heap, self);
    for (size_t i = 0; i < COUNT; i++) {
        array_set(self, keys, i, node_new(self, type, i));
        CHECK(!lull_weak_map_put(self, map, keys[i], node_new(self, type, i)));
    }
    int64_t full = live_bytes(heap, self);
    cr_assert_leq(full - empty, (int64_t)COUNT * (2 * 32 + 64 + 10));
    for (size_t i = 0; i < COUNT; i++)
        if (i % 100) array_set(self, keys, i, NULL);
    lull_collect(self);
    cr_assert_eq(lull_weak_map_count(self, map), COUNT / 100);
    cr_assert_lt(live_bytes(heap, self) - empty, (full - empty) / 50);
    for (size_t i = 0; i < COUNT; i += 100) CHECK(node_intact(get(self, map, keys[i]), i));
    lull_fill(self, keys, keys, NULL, COUNT);
    lull_collect(self);
    cr_assert_eq(live_bytes(heap, self), empty);
}

PRECISE_TEST(map, a_young_cycle_frees_young_dead_entries, "verify=on") {
    lull_type type = node_type(heap);
    lull_weak_map *map = rooted_map(self, rooted_array(heap, SLOTS));
    lull_collect(self);
    int64_t before = stats_of(heap).heap_bytes;
    lull_disable(self);
    for (uint64_t i = 0; i < 4; i++) CHECK(!lull_weak_map_put(self, map, node_new(self, type, i), NULL));
    lull_collect_young(self);
    cr_assert_eq(lull_weak_map_count(self, map), 0);
    cr_assert_eq(stats_of(heap).heap_bytes, before);
}

static void use_resurrected_map(lull_thread *self, void *map, void *roots) {
    CHECK(lull_weak_map_count(self, map) == 1);
    array_set(self, roots, MAP, map);
}

PRECISE_TEST(map, a_resurrected_map_keeps_its_live_entries_only, "verify=on") {
    lull_type type = node_type(heap);
    void **roots = rooted_array(heap, SLOTS);
    lull_weak_map *map = rooted_map(self, roots);
    void *key = array_set(self, roots, KEY, node_new(self, type, 1));
    CHECK(!lull_weak_map_put(self, map, key, node_new(self, type, 2)));
    CHECK(!lull_weak_map_put(self, map, node_new(self, type, 3), NULL));
    CHECK(!lull_finalizer_add(self, map, use_resurrected_map, roots, LULL_FINALIZE_WITH_OBJECT));
    array_set(self, roots, MAP, NULL);
    lull_collect(self);
    lull_collect(self);
    cr_assert(node_intact(get(self, roots[MAP], key), 2));
}

PRECISE_TEST(map, a_put_at_the_hard_limit_fails_and_loses_nothing, "heap_limit_bytes=2M") {
    lull_weak_map *map = rooted_map(self, rooted_array(heap, SLOTS));
    uintptr_t count = 0;
    lull_result result;
    while (!(result = lull_weak_map_put(self, map, (void *)count, (void *)(count + 1)))) count++;
    cr_assert_eq(result, LULL_NO_MEMORY);
    cr_assert(error_has("heap_limit_bytes"));
    cr_assert_gt(count, 10000);
    cr_assert_eq(lull_weak_map_count(self, map), count);
    for (uintptr_t i = 0; i < count; i++)
        CHECK(get(self, map, (void *)i) == (void *)(i + 1) && lull_weak_map_remove(self, map, (void *)i));
    cr_assert_eq(lull_weak_map_put(self, map, NULL, NULL), LULL_OK);
}

enum { THREADS = 4, KEYS_EACH = 400, SHARED_KEYS = 64 };

typedef struct {
    lull_heap *heap;
    lull_type type;
    lull_weak_map *map;
    void **shared_keys;
    _Atomic size_t entries;
} shared_map;

static void add_shared(lull_thread *self, shared_map *shared, size_t index) {
    void *key = shared->shared_keys[index], *kept;
    CHECK(!lull_weak_map_add(self, shared->map, key, node_new(self, shared->type, index), &kept));
    CHECK(node_intact(kept, index) && get(self, shared->map, key) == kept);
}

// Each thread has keys of its own, and a model of their values: 0 for none.
static void change_map(lull_thread *self, size_t thread, void *data) {
    shared_map *shared = data;
    void **keys = rooted_array(shared->heap, KEYS_EACH);
    uint64_t model[KEYS_EACH] = {0}, random = random_seed() + thread;
    for (size_t step = 1; keeps_going(shared->heap, step); step++) {
        size_t i = random_below(&random, KEYS_EACH), action = random_below(&random, step / 1000 % 2 ? 4 : 12);
        if (!keys[i]) array_set(self, keys, i, node_new(self, shared->type, i));
        node *value = get(self, shared->map, keys[i]);
        CHECK(model[i] ? node_intact(value, model[i]) && value->next == keys[i] : !value);
        if (action == 0) CHECK(lull_weak_map_remove(self, shared->map, keys[i]) == (model[i] != 0));
        if (action == 1 || action == 2) array_set(self, keys, i, NULL);
        model[i] = action < 3 ? 0 : step;
        if (model[i]) {
            value = node_new(self, shared->type, step);
            value->next = keys[i];
            CHECK(!lull_weak_map_put(self, shared->map, keys[i], value));
        }
        add_shared(self, shared, step % SHARED_KEYS);
    }
    for (size_t i = 0; i < KEYS_EACH; i++) shared->entries += model[i] != 0;
}

PRECISE_TEST(map, follows_a_model_from_many_threads, "verify=on") {
    shared_map shared = {.heap = heap, .type = node_type(heap)};
    shared.map = rooted_map(self, rooted_array(heap, SLOTS));
    shared.shared_keys = rooted_array(heap, SHARED_KEYS);
    for (size_t i = 0; i < SHARED_KEYS; i++) array_set(self, shared.shared_keys, i, node_new(self, shared.type, i));
    run_beside_cycles(heap, THREADS, change_map, &shared);
    lull_collect(self);
    cr_assert_eq(lull_weak_map_count(self, shared.map), shared.entries + SHARED_KEYS);
}
