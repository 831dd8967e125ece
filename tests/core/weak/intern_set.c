#include "tests/support/weakly.h"

// A key is a pointer to an id. Four ids share each hash.
static uint64_t hash_id(const void *key, void *data) {
    (void)data;
    return *(const uint64_t *)key / 4;
}

static bool has_id(const void *member, const void *key, void *data) {
    const node *object = member;
    CHECK(node_intact(object, object->id) && (!data || node_intact(data, 99)));
    return object->id == *(const uint64_t *)key;
}

static lull_intern_set *rooted_set(lull_thread *self, void *data) {
    return rooted(self, lull_intern_set_new(self, &(lull_intern_options){hash_id, has_id, data}));
}

static node *intern(lull_thread *self, lull_type type, lull_intern_set *set, uint64_t id) {
    node *candidate = node_new(self, type, id);
    return lull_intern_set_add(self, set, &candidate->id, candidate);
}

PRECISE_TEST(intern_set, holds_one_member_for_each_key_and_holds_it_weakly, "verify=on") {
    enum { COUNT = 2000 };
    lull_type type = node_type(heap);
    void **members = rooted_array(heap, COUNT);
    lull_intern_set *set = rooted_set(self, node_new(self, type, 99));
    for (uint64_t id = 0; id < COUNT; id++)
        CHECK(node_intact(array_set(self, members, id, intern(self, type, set, id)), id));
    for (uint64_t id = 0; id < COUNT; id++) CHECK(intern(self, type, set, id) == members[id]);
    for (uint64_t id = 0; id < COUNT; id += 2) array_set(self, members, id, NULL);
    lull_collect(self);
    cr_assert_eq(lull_intern_set_count(self, set), COUNT / 2);
    for (uint64_t id = 0; id < COUNT; id++) CHECK(lull_intern_set_find(self, set, &id) == members[id]);
    for (uint64_t id = 0; id < COUNT; id++) CHECK(lull_intern_set_remove(self, set, &id) == id % 2);
    cr_assert_eq(lull_intern_set_count(self, set), 0);
}

// The most are more than the intakes take, and ids that share a hash fill their groups.
PRECISE_TEST(intern_set, members_that_no_cycle_has_seen_are_found_listed_and_removed, "") {
    lull_type type = node_type(heap);
    lull_disable(self);
    for (uint64_t count = 300; count <= SCALED(192000, 24000); count *= count == 300 ? 80 : 8) {
        void **members = rooted_array(heap, count);
        lull_intern_set *set = rooted_set(self, NULL);
        for (uint64_t id = 0; id < count; id++) array_set(self, members, id, intern(self, type, set, id));
        for (uint64_t id = 0; id < count; id += 3) {
            CHECK(lull_intern_set_remove(self, set, &id));
            array_set(self, members, id, id % 2 ? intern(self, type, set, id) : NULL);
        }
        for (int cycles = 0; cycles < 2; cycles++) {
            size_t listed = 0;
            for (uint64_t id = 0; id < count; id++) CHECK(lull_intern_set_find(self, set, &id) == members[id]);
            lull_cursor at = {0};
            for (node *each; (each = lull_intern_set_next(self, set, &at)); listed++) CHECK(each == members[each->id]);
            cr_assert(listed == count - count / 6 && lull_intern_set_count(self, set) == listed);
            lull_collect_young(self);
        }
    }
}

PRECISE_TEST(intern_set, bad_input_is_named, "") {
    cr_assert(!lull_intern_set_new(self, NULL) && error_has("options is NULL"));
    cr_assert(!lull_intern_set_new(self, &(lull_intern_options){.equal = has_id}) && error_has("hash is NULL"));
    cr_assert(!lull_intern_set_new(self, &(lull_intern_options){.hash = hash_id}) && error_has("equal is NULL"));
    lull_intern_set *set = rooted_set(self, NULL);
    node outside = {0};
    cr_assert(!lull_intern_set_add(self, set, &outside.id, &outside) && error_has("not an object of this heap"));
    cr_assert_eq(lull_intern_set_count(self, set), 0);
}

PRECISE_TEST(intern_set, an_add_at_the_hard_limit_fails_and_loses_nothing, "heap_limit_bytes=2M") {
    enum { MOST = 32768 };
    lull_type type = node_type(heap);
    void **members = rooted_array(heap, MOST);
    lull_intern_set *set = rooted_set(self, NULL);
    uint64_t count = 0;
    for (uint64_t id = 0; id < MOST; id++) array_set(self, members, id, node_new(self, type, id));
    while (count < MOST && lull_intern_set_add(self, set, &count, members[count])) count++;
    cr_assert(count > 5000 && count < MOST && error_has("heap_limit_bytes"));
    cr_assert_eq(lull_intern_set_count(self, set), count);
    for (uint64_t id = 0; id < count; id++) CHECK(lull_intern_set_find(self, set, &id) == members[id]);
}

enum { THREADS = 4, IDS = 1024, HELD = 64 };

typedef struct {
    lull_heap *heap;
    lull_type type;
    lull_intern_set *set;
} shared_set;

PRECISE_TEST(intern_set, a_lookup_revives_what_it_finds_and_not_what_it_passes, "verify=on") {
    lull_type type = node_type(heap);
    lull_intern_set *set = rooted_set(self, NULL);
    gate *at = rooted(self, gate_new(heap, self));
    for (uint64_t id = 0; id < 3; id++) CHECK(intern(self, type, set, id));
    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    cr_assert_null(lull_intern_set_find(self, set, &(uint64_t){3}));
    node *found = lull_intern_set_find(self, set, &(uint64_t){1});
    gate_open(at);
    lull_wait(self, epoch);
    cr_assert_eq(lull_intern_set_count(self, set), collector.concurrent);
    cr_assert_eq(node_intact(found, 1), collector.concurrent);
}

// While a thread holds a member, every thread must be given that one.
static void intern_ids(lull_thread *self, size_t thread, void *data) {
    const shared_set *shared = data;
    ROOTS(self, node *, held, HELD);
    uint64_t random = random_seed() + thread;
    for (size_t step = 0; keeps_going(shared->heap, step); step++) {
        uint64_t id = random_below(&random, IDS);
        node *old = held[step % HELD];
        if (old) CHECK(node_intact(old, old->id) && lull_intern_set_find(self, shared->set, &old->id) == old);
        held[step % HELD] = intern(self, shared->type, shared->set, id);
        CHECK(node_intact(held[step % HELD], id));
    }
}

PRECISE_TEST(intern_set, members_stay_unique_among_many_threads, "verify=on") {
    shared_set shared = {heap, node_type(heap), rooted_set(self, NULL)};
    run_beside_cycles(heap, THREADS, intern_ids, &shared);
    lull_collect(self);
    cr_assert_eq(lull_intern_set_count(self, shared.set), 0);
}
