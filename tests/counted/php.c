// Counters measured on PHP 8.5.9, for the same retains and releases.
#include "counted/space.h"
#include "tests/counted/fixture.h"

#include <criterion/redirect.h>

static void open_php_space(void) { space = new_space(LULL_RC_LIKE_PHP); }

SPACE_SUITE(php, open_php_space);
SPACE_SUITE(default_as_php, open_space);

// All of these are small enough that a default space has the same counters.
#define PHP_TEST(name)                            \
    static void name##_body(void);                \
    Test(php, name) { name##_body(); }            \
    Test(default_as_php, name) { name##_body(); } \
    static void name##_body(void)

#define EXPECT_ROW(runs_, roots_, threshold_, buffer_size_, collected_) \
    do {                                                                \
        EXPECT(runs, runs_);                                            \
        EXPECT(roots, roots_);                                          \
        EXPECT(threshold, threshold_);                                  \
        EXPECT(buffer_size, buffer_size_);                              \
        EXPECT(collected, collected_);                                  \
    } while (0)

static long destructed;

static void count_call(lull_rc *in, void *object) {
    CHECK(in == space && object);
    destructed++;
}

static const lull_rc_class destructible = {.layout = NODE_LAYOUT, .destructor = count_call};

// As a method call does to its receiver.
static void touch(void *object) { lull_rc_release(space, lull_rc_retain(object)); }

PHP_TEST(a_new_space) {
    EXPECT_ROW(0, 0, 10001, 16384, 0);
    lull_rc_stats status = status_of(space);
    cr_assert(!status.running && !status.is_protected && !status.full && lull_rc_enabled(space));
    cr_assert(!status.collector_ns && !status.destructor_ns && !status.free_ns);
    cr_assert_eq(lull_rc_collect_cycles(space), 0);
    EXPECT(runs, 0);
}

PHP_TEST(acyclic_objects) {
    for (int i = 0; i < 200000; i++) lull_rc_release(space, new_node(space, &node_class));
    EXPECT_ROW(0, 0, 10001, 16384, 0);
    node *constructed = new_node(space, &node_class);
    touch(constructed);
    EXPECT(roots, 1);
    lull_rc_release(space, constructed);
    EXPECT(roots, 0);
    EXPECT(used_bytes, 0);
    EXPECT(peak_bytes, NODE_BYTES);
}

PHP_TEST(one_pair) {
    drop_pairs(space, &node_class, 1);
    EXPECT_ROW(0, 2, 10001, 16384, 0);
    cr_assert_eq(lull_rc_collect_cycles(space), 2);
}

PHP_TEST(posts) {
    drop_posts(space, 200000);
    EXPECT_ROW(39, 10000, 10001, 16384, 585000);
    cr_assert_eq(lull_rc_collect_cycles(space), 15000);
    EXPECT(used_bytes, 0);
}

PHP_TEST(posts_while_disabled_then_enabled) {
    lull_rc_set_enabled(space, false);
    drop_posts(space, 200000);
    EXPECT_ROW(0, 400000, 10001, 524288, 0);
    lull_rc_set_enabled(space, true);
    EXPECT(runs, 0);
    drop_posts(space, 1);
    EXPECT_ROW(1, 2, 10001, 655360, 600000);
}

PHP_TEST(posts_collected_by_hand) {
    lull_rc_set_enabled(space, false);
    for (int batch = 0; batch < 10; batch++) {
        drop_posts(space, 20000);
        lull_rc_collect_cycles(space);
    }
    EXPECT_ROW(10, 0, 10001, 65536, 600000);
}

PHP_TEST(the_threshold_rises_and_falls) {
    new_chain(space, 100000);
    EXPECT_ROW(3, 40000, 40001, 65536, 0);
    static const struct {
        long pair, runs, threshold, collected;
    } rows[] = {{1, 4, 50001, 0},          {25001, 5, 40001, 50000},  {45001, 6, 30001, 90000},
                {60001, 7, 20001, 120000}, {70001, 8, 10001, 140000}, {75001, 9, 10001, 150000}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        drop_pairs(space, &node_class, rows[i].pair - (i ? rows[i - 1].pair : 0));
        EXPECT_ROW(rows[i].runs, 2, rows[i].threshold, 65536, rows[i].collected);
    }
}

PHP_TEST(garbage_beside_a_large_live_graph) {
    node *live = new_chain(space, 200000);
    EXPECT_ROW(5, 50000, 60001, 65536, 0);
    drop_loops(space, &node_class, live, 50000);
    EXPECT_ROW(6, 40001, 50001, 65536, 10000);
}

PHP_TEST(garbage_beside_a_small_live_graph) {
    drop_loops(space, &node_class, new_chain(space, 1000), 50000);
    EXPECT_ROW(5, 1005, 10001, 16384, 48996);
}

PHP_TEST(bound_closures) {
    node *receiver = new_node(space, &node_class);
    for (int i = 0; i < 200000; i++) {
        node *closure = new_node(space, &node_class);
        lull_rc_store(space, &closure->peer, receiver);
        touch(receiver);
        touch(closure);
    }
    EXPECT_ROW(5, 50006, 60001, 65536, 0);
}

PHP_TEST(plain_closures) {
    static const lull_rc_class closure = {.layout.name = "closure", .not_collectable = true};
    for (int i = 0; i < 200000; i++) touch(new_node(space, &closure));
    EXPECT_ROW(0, 0, 10001, 16384, 0);
}

PHP_TEST(weak_back_references) {
    for (int i = 0; i < 200000; i++) {
        node *parent = new_node(space, &node_class), *child = new_node(space, &node_class);
        lull_rc_move(space, &child->other, lull_rc_weak_new(space, parent));
        lull_rc_store(space, &parent->peer, child);
        lull_rc_release(space, child);
        lull_rc_release(space, parent);
    }
    EXPECT_ROW(0, 0, 10001, 16384, 0);
    EXPECT(used_bytes, 0);
}

PHP_TEST(the_candidate_that_triggers_a_run_survives_it) {
    drop_loops(space, &node_class, NULL, 10000);
    EXPECT(runs, 0);
    drop_loops(space, &node_class, NULL, 1);
    EXPECT_ROW(1, 1, 10001, 16384, 10000);
}

static void fill_buffer_with_garbage_first(long garbage) {
    drop_loops(space, &node_class, NULL, garbage);
    for (long i = garbage; i < 10001; i++) {
        node *held = new_node(space, &node_class);
        lull_rc_store(space, &held->peer, held);
        touch(held);
    }
}

PHP_TEST(a_run_that_collects_99_raises_the_threshold) {
    fill_buffer_with_garbage_first(99);
    EXPECT_ROW(1, 1, 20001, 32768, 99);
}

PHP_TEST(a_run_that_collects_100_does_not) {
    fill_buffer_with_garbage_first(100);
    EXPECT_ROW(1, 1, 10001, 16384, 100);
}

PHP_TEST(holes_are_filled_before_a_run) {
    lull_rc_set_enabled(space, false);
    node **objects = new_object(space, &array_class, 30000 * sizeof *objects);
    for (int i = 0; i < 30000; i++) touch(objects[i] = new_node(space, &node_class));
    lull_rc_release(space, objects);
    lull_rc_set_enabled(space, true);
    drop_loops(space, &node_class, NULL, 30000);
    EXPECT(runs, 0);
    drop_loops(space, &node_class, NULL, 1);
    EXPECT(runs, 1);
    EXPECT(collected, 30000);
}

PHP_TEST(a_dying_root_keeps_its_slot_until_its_fields_are_released) {
    node *parent = new_node(space, &node_class), *child = new_node(space, &node_class);
    lull_rc_store(space, &parent->peer, child);
    touch(parent);
    drop_loops(space, &node_class, NULL, 9999);
    lull_rc_release(space, parent);
    EXPECT_ROW(1, 1, 10001, 16384, 9999);
    EXPECT(used_bytes, NODE_BYTES);
}

PHP_TEST(a_candidate_held_only_by_garbage_is_freed_uncounted) {
    node *candidate = new_node(space, &node_class);
    drop_loops(space, &node_class, candidate, 10000);
    lull_rc_release(space, candidate);
    EXPECT_ROW(1, 0, 10001, 16384, 10000);
    EXPECT(used_bytes, 0);
}

PHP_TEST(a_loop_with_a_destructor) {
    drop_loops(space, &destructible, NULL, 1);
    cr_assert_eq(lull_rc_collect_cycles(space), 1);
    EXPECT(runs, 2);
    cr_assert_eq(destructed, 1);
}

PHP_TEST(a_pair_with_destructors) {
    drop_pairs(space, &destructible, 1);
    cr_assert_eq(lull_rc_collect_cycles(space), 2);
    EXPECT(runs, 2);
    cr_assert_eq(destructed, 2);
}

PHP_TEST(many_pairs_with_destructors) {
    drop_pairs(space, &destructible, 200000);
    EXPECT_ROW(78, 10000, 10001, 16384, 390000);
    cr_assert_eq(destructed, 390000);
    lull_rc_stats status = status_of(space);
    cr_assert(status.destructor_ns > 0 && status.free_ns > 0);
    cr_assert_gt(status.collector_ns, status.destructor_ns + status.free_ns);
    cr_assert_gt(status.application_ns, status.collector_ns);
}

static void *revived;

static void revive(lull_rc *in, void *object) {
    count_call(in, object);
    revived = lull_rc_retain(object);
}

PHP_TEST(resurrection) {
    static const lull_rc_class reviving = {.layout = NODE_LAYOUT, .destructor = revive};
    drop_loops(space, &reviving, NULL, 1);
    cr_assert_eq(lull_rc_collect_cycles(space), 0);
    EXPECT(runs, 2);
    lull_rc_release(space, revived);
    cr_assert_eq(lull_rc_collect_cycles(space), 1);
    EXPECT(runs, 3);
    cr_assert_eq(destructed, 1);
}

static void clear_peer(lull_rc *in, void *object) { lull_rc_store(in, &((node *)object)->peer, NULL); }

PHP_TEST(a_destructor_that_breaks_its_cycle) {
    static const lull_rc_class clearing = {.layout = NODE_LAYOUT, .destructor = clear_peer};
    node *a = new_node(space, &clearing), *b = new_node(space, &node_class);
    lull_rc_store(space, &a->peer, b);
    lull_rc_store(space, &b->peer, a);
    lull_rc_release(space, a);
    lull_rc_release(space, b);
    cr_assert_eq(lull_rc_collect_cycles(space), 1);
    EXPECT(runs, 2);
    EXPECT(used_bytes, 0);
}

PHP_TEST(a_leaf_with_a_destructor) {
    node *loop = new_node(space, &node_class);
    lull_rc_store(space, &loop->peer, loop);
    lull_rc_move(space, &loop->other, new_node(space, &destructible));
    lull_rc_release(space, loop);
    cr_assert_eq(lull_rc_collect_cycles(space), 1);
    EXPECT(runs, 1);
    EXPECT(used_bytes, 0);
    cr_assert_eq(destructed, 1);
}

static void breed(lull_rc *in, void *object);
static const lull_rc_class breeding = {.layout = NODE_LAYOUT, .destructor = breed};

static void breed(lull_rc *in, void *object) {
    count_call(in, object);
    drop_loops(in, &breeding, NULL, 1);
}

PHP_TEST(a_destructor_that_makes_another_like_it) {
    drop_loops(space, &breeding, NULL, 1);
    cr_assert_eq(lull_rc_collect_cycles(space), 1);
    EXPECT(runs, 2);
    EXPECT(roots, 2);
    cr_assert_eq(lull_rc_collect_cycles(space), 2);
    EXPECT(runs, 4);
    EXPECT(roots, 2);
}

PHP_TEST(disabled_from_the_start) {
    reopen_space(LULL_RC_START_DISABLED | (space->policy.like_php ? LULL_RC_LIKE_PHP : 0));
    drop_pairs(space, &node_class, 1);
    EXPECT_ROW(0, 0, 0, 0, 0);
    EXPECT(is_protected, true);
    EXPECT(buffer_bytes, 0);
    cr_assert_not(lull_rc_enabled(space));
    lull_rc_set_enabled(space, true);
    EXPECT(is_protected, false);
    drop_pairs(space, &node_class, 1);
    EXPECT_ROW(0, 2, 10001, 16384, 0);
    cr_assert_eq(lull_rc_collect_cycles(space), 2);
}

// From PHP's source, not measured. The real maximum would take 40 GB.
PHP_TEST(a_full_buffer_warns_once_and_ends_collection) {
    cr_redirect_stderr();
    space->policy.max_buffer_size = 32768;
    lull_rc_set_enabled(space, false);
    drop_loops(space, &node_class, NULL, 32767);
    EXPECT(full, false);
    drop_loops(space, &node_class, NULL, 2);
    lull_rc_stats status = status_of(space);
    cr_assert(status.full && status.is_protected && status.running);
    EXPECT(roots, 32767);
    cr_assert_eq(lull_rc_collect_cycles(space), 0);
    cr_assert_stderr_eq_str("lull: the root buffer is full at 32768 slots: cycles are no longer collected\n");
}
