// Iterating weak maps and intern sets, and the memory of sets.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/weakly.h"

enum { KEPT = 1500, PASSING = 20000 };

static uint64_t hash_id(const void *key, void *data) { return *(const uint64_t *)key / (uintptr_t)data; }

static bool has_id(const void *member, const void *key, void *data) {
    (void)data;
    return ((const node *)member)->id == *(const uint64_t *)key;
}

typedef struct {
    lull_weak_map *map;
    lull_intern_set *set;
    lull_type type;
} tables;

// That many ids share each hash.
static tables tables_new(lull_heap *heap, lull_thread *self, uintptr_t sharers) {
    return (tables){rooted(self, lull_weak_map_new(self)),
                    rooted(self, lull_intern_set_new(self, &(lull_intern_options){hash_id, has_id, (void *)sharers})),
                    node_type(heap)};
}

static node *add(lull_thread *self, const tables *to, uint64_t id) {
    node *member = node_new(self, to->type, id);
    CHECK(!lull_weak_map_put(self, to->map, member, member) &&
          lull_intern_set_add(self, to->set, &id, member) == member);
    return member;
}

static void count_visit(int *visits, const node *member) {
    CHECK(node_intact(member, member->id));
    if (member->id < KEPT) visits[member->id]++;
}

PRECISE_TEST(iteration, each_lasting_entry_comes_once_while_the_tables_grow_and_shrink, "verify=on") {
    tables both = tables_new(heap, self, 3);
    cr_assert(!lull_weak_map_next(self, both.map, &(lull_cursor){0}, NULL, NULL));
    cr_assert_null(lull_intern_set_next(self, both.set, &(lull_cursor){0}));
    void **kept = rooted_array(heap, KEPT);
    for (uint64_t id = 0; id < KEPT; id++) array_set(self, kept, id, add(self, &both, id));
    static int in_map[KEPT], in_set[KEPT];
    lull_cursor of_map = {0}, of_set = {0};
    for (uint64_t step = 0, id = KEPT; !of_map.has_ended || !of_set.has_ended; step++) {
        void *key, *value, *member = lull_intern_set_next(self, both.set, &of_set);
        if (member) count_visit(in_set, member);
        if (lull_weak_map_next(self, both.map, &of_map, &key, &value)) count_visit(in_map, key);
        CHECK(key == value);
        for (size_t i = 0; (step == 200 || step == 1200) && i < SCALED(PASSING, PASSING / 5); i++)
            add(self, &both, id++);
        if (step == 700 || step == 1700) lull_collect(self);
    }
    for (size_t id = 0; id < KEPT; id++) CHECK(in_map[id] == 1 && in_set[id] == 1);
    cr_assert_null(lull_intern_set_next(self, both.set, &of_set));
}

PRECISE_TEST(iteration, a_set_with_one_hash_for_all_still_works, "verify=on") {
    tables both = tables_new(heap, self, UINT32_MAX);
    void **kept = rooted_array(heap, 300);
    for (uint64_t id = 0; id < 300; id++) array_set(self, kept, id, add(self, &both, id));
    lull_fill(self, kept, kept, NULL, 100);
    lull_collect(self);
    size_t count = 0;
    for (lull_cursor at = {0}; lull_intern_set_next(self, both.set, &at);) count++;
    cr_assert_eq(count, 200);
    for (uint64_t id = 0; id < 300; id++) CHECK(lull_intern_set_find(self, both.set, &id) == kept[id]);
}

typedef struct {
    lull_intern_set *set;
    atomic_bool has_started, may_end;
} seeker;

static void miss_in_every_stripe(lull_thread *self, lull_intern_set *set) {
    for (uint64_t id = 0; id < 256; id++) CHECK(!lull_intern_set_find(self, set, &id));
}

static void keep_missing(lull_thread *self, mutator *own) {
    seeker *state = own->data;
    for (state->has_started = true; !state->may_end; lull_safepoint(self)) miss_in_every_stripe(self, state->set);
}

PRECISE_TEST(iteration, a_fork_in_the_middle_of_a_lookup_leaves_no_stripe_locked, "") {
    seeker state = {.set = tables_new(heap, self, 1).set};
    mutator other = {heap, keep_missing, &state, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    AWAIT(self, state.has_started);
    for (int status, forks = CHILD_CAN_GO_ON ? 16 : 0; forks; forks--) {
        pid_t child = fork();
        if (!child) {
            alarm(20);
            miss_in_every_stripe(self, state.set);
            _exit(0);
        }
        cr_assert(waitpid(child, &status, 0) == child && status == 0);
    }
    state.may_end = true;
    mutator_join(self, &other);
}

static void keep_counting(lull_thread *self, mutator *own) {
    seeker *state = own->data;
    for (state->has_started = true; !state->may_end; lull_safepoint(self)) lull_intern_set_count(self, state->set);
}

static volatile sig_atomic_t handler_forks;

static void fork_in_handler(int signal_number) {
    (void)signal_number;
    pid_t child = fork();
    if (!child) _exit(0);
    handler_forks += waitpid(child, NULL, 0) == child;
}

PRECISE_TEST(iteration, a_signal_handler_may_fork_in_the_middle_of_a_lookup, "") {
    if (!CHILD_CAN_GO_ON) cr_skip_test("the tool does not survive a fork");
    seeker state = {.set = tables_new(heap, self, 1).set};
    mutator other = {heap, keep_counting, &state, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    AWAIT(self, state.has_started);
    CHECK(signal(SIGALRM, fork_in_handler) != SIG_ERR);
    for (int forks = 0; forks < 100; forks++)
        for (ualarm(200, 0); handler_forks == forks;) miss_in_every_stripe(self, state.set);
    state.may_end = true;
    mutator_join(self, &other);
}

static void find_own_member(lull_thread *self, void *set, void *data) {
    CHECK(lull_intern_set_find(self, set, &(uint64_t){1}) == data && !lull_intern_set_find(self, set, &(uint64_t){2}));
}

PRECISE_TEST(iteration, sets_give_their_memory_back_when_they_empty_or_die, "") {
    lull_type type = node_type(heap);
    ROOTS(self, lull_intern_set *, sets, 3);
    node *one = rooted(self, node_new(self, type, 1));
    lull_collect(self);
    int64_t before = stats_of(heap).footprint_bytes;
    lull_disable(self);
    for (size_t i = 0; i < 3; i++) {
        sets[i] = lull_intern_set_new(self, &(lull_intern_options){hash_id, has_id, (void *)1});
        CHECK(lull_intern_set_add(self, sets[i], &one->id, one));
        for (uint64_t id = 2; id < PASSING; id++)
            CHECK(lull_intern_set_add(self, sets[i], &id, node_new(self, type, id)));
    }
    CHECK(!lull_finalizer_add(self, sets[2], find_own_member, one, LULL_FINALIZE_WITH_OBJECT));
    sets[1] = sets[2] = NULL;
    lull_collect_young(self);
    cr_assert(stats_of(heap).finalizers_run == 1 && lull_intern_set_count(self, sets[0]) == 1);
    lull_collect(self);
    cr_assert_lt(stats_of(heap).footprint_bytes, before + 64 * KIB);
}
