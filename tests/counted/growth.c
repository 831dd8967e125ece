// What dead cycles may hold, and what bounding them costs. Costs are counted in objects walked.
#include "tests/counted/fixture.h"

SPACE_SUITE(growth, open_space);

enum { MIB = 1 << 20, BIG_BYTES = 100000, BIG_COUNT = 1000, BOUND_BYTES = 9 * MIB };

static const lull_rc_class text_class = {.layout.name = "text", .not_collectable = true};

#define EACH_DEFAULT_SPACE \
    for (unsigned flags = 0; flags <= LULL_RC_GENERATIONAL && (reopen_space(flags), true); flags++)

static void drop_big_loops(const lull_rc_class *of, long count, size_t bytes) {
    for (long i = 0; i < count; i++) {
        node *loop = new_object(space, of, bytes);
        lull_rc_store(space, &loop->peer, loop);
        lull_rc_release(space, loop);
    }
}

Test(growth, a_few_large_dead_cycles_start_a_run) {
    EACH_DEFAULT_SPACE {
        drop_big_loops(&node_class, BIG_COUNT, BIG_BYTES);
        drop_big_loops(&node_class, 20000, 4000);
        cr_assert_lt(status_of(space).peak_bytes, BOUND_BYTES);
        EXPECT(threshold, 10001);
    }
}

Test(growth, like_php_they_start_none) {
    reopen_space(LULL_RC_LIKE_PHP);
    drop_big_loops(&node_class, 200, BIG_BYTES);
    EXPECT(runs, 0);
}

Test(growth, a_disabled_space_owes_its_run_until_it_is_enabled) {
    lull_rc_set_enabled(space, false);
    drop_big_loops(&node_class, 200, BIG_BYTES);
    EXPECT(runs, 0);
    lull_rc_set_enabled(space, true);
    drop_loops(space, &node_class, NULL, 1);
    EXPECT(collected, 200);
}

// Every release here is of an object that is already buffered, and would otherwise end inline.
Test(growth, cycles_that_grow_after_they_were_buffered_are_bounded) {
    static node *loops[BIG_COUNT];
    EACH_DEFAULT_SPACE {
        for (int i = 0; i < BIG_COUNT; i++) {
            loops[i] = new_chain(space, 1);
            lull_rc_store(space, &loops[i]->peer, loops[i]);
        }
        for (int i = 0; i < BIG_COUNT; i++) {
            lull_rc_move(space, &loops[i]->other, new_object(space, &text_class, BIG_BYTES));
            lull_rc_release(space, loops[i]);
        }
        cr_assert_lt(status_of(space).peak_bytes, BOUND_BYTES);
    }
}

Test(growth, the_bound_follows_live_data_up_and_down) {
    enum { LIVE_BYTES = 30 * MIB };
    void *live = new_object(space, &text_class, LIVE_BYTES);
    drop_big_loops(&node_class, BIG_COUNT, BIG_BYTES);
    cr_assert_lt(status_of(space).peak_bytes, 2 * LIVE_BYTES + BOUND_BYTES);
    cr_assert_leq(status_of(space).runs, 4);
    lull_rc_collect_cycles(space);
    lull_rc_release(space, live);
    for (int i = 0; i < BIG_COUNT; i++) {
        drop_big_loops(&node_class, 1, BIG_BYTES);
        CHECK(status_of(space).used_bytes < BOUND_BYTES);
    }
}

Test(growth, allocation_below_the_limit_frees_nothing_borrowed) {
    node *loop = new_node(space, &node_class);
    lull_rc_store(space, &loop->peer, loop);
    lull_rc_weak *weak = lull_rc_weak_new(space, loop);
    lull_rc_release(space, loop);
    for (int i = 0; i < 200; i++) new_object(space, &text_class, BIG_BYTES);
    cr_assert_eq(lull_rc_weak_get(weak), loop);
    drop_loops(space, &node_class, NULL, 1);
    cr_assert_null(lull_rc_weak_get(weak));
}

// ---- The limit ----

static long destructed;

static void count_call(lull_rc *in, void *object) { destructed += in == space && ((node *)object)->peer; }

static const lull_rc_class destructible = {.layout = NODE_LAYOUT, .destructor = count_call};

Test(growth, garbage_never_fails_an_allocation) {
    EACH_DEFAULT_SPACE {
        cr_assert_eq(lull_rc_set_limit(space, MIB), LULL_OK);
        drop_big_loops(&node_class, 100, BIG_BYTES);
        drop_big_loops(&destructible, 20000, 500);
        cr_assert_leq(status_of(space).committed_bytes, MIB);
        cr_assert_not_null(lull_rc_new(space, &text_class, MIB / 4 * 3));
        cr_assert_null(lull_rc_new(space, &text_class, MIB / 2));
        EXPECT_ERROR("limit 1048576");
    }
}

Test(growth, like_php_it_does) {
    reopen_space(LULL_RC_LIKE_PHP);
    cr_assert_eq(lull_rc_set_limit(space, MIB), LULL_OK);
    drop_big_loops(&node_class, 9, BIG_BYTES);
    cr_assert_null(lull_rc_new(space, &node_class, BIG_BYTES));
    EXPECT(runs, 0);
}

Test(growth, an_allocation_waits_for_more_destructors_than_the_buffer_holds) {
    enum { LENGTH = 100000 };
    lull_rc_set_enabled(space, false);
    node *first = new_node(space, &destructible), *last = first;
    for (int i = 1; i < LENGTH; i++) last = last->peer = new_node(space, &destructible);
    lull_rc_move(space, &last->peer, first);
    lull_rc_set_enabled(space, true);
    cr_assert_eq(lull_rc_set_limit(space, status_of(space).committed_bytes), LULL_OK);
    cr_assert_not_null(lull_rc_new(space, &text_class, MIB));
    cr_assert_eq(destructed, LENGTH);
}

Test(growth, a_weak_reference_makes_room_too) {
    node *target = new_node(space, &node_class);
    drop_big_loops(&node_class, 1, BIG_BYTES);
    cr_assert_eq(lull_rc_set_limit(space, status_of(space).committed_bytes), LULL_OK);
    cr_assert_eq(lull_rc_weak_get(lull_rc_weak_new(space, target)), target);
    cr_assert_eq(LULL_RC_HEAD(target)->count, 1);
}

// ---- Work ----

enum { LENGTH = SCALED(2000000, 300000) };

// Each run frees enough to keep PHP's threshold at its least, and walks the whole list.
static double walks_of_a_growing_list(const lull_rc_class *garbage) {
    node *last = new_node(space, &node_class);
    for (long i = 0; i < LENGTH; i++) {
        node *added = new_node(space, &node_class);
        lull_rc_store(space, &added->peer, last);
        lull_rc_release(space, last);
        last = added;
        if (i % 8 == 0) drop_loops(space, garbage, NULL, 1);
    }
    return (double)status_of(space).walked / LENGTH;
}

Test(growth, a_growing_list_costs_linear_work) {
    EACH_DEFAULT_SPACE cr_assert_lt(walks_of_a_growing_list(&node_class), 7);
}

Test(growth, destructors_do_not_hide_the_survivors) {
    EACH_DEFAULT_SPACE cr_assert_lt(walks_of_a_growing_list(&destructible), 7);
}

Test(growth, a_huge_array_weighs_more_than_one_survivor) {
    node *array = new_object(space, &array_class, (size_t)32 * MIB);
    drop_loops(space, &node_class, array, 500000);
    cr_assert_leq(status_of(space).runs, 6);
}

// ---- Moves ----

Test(growth, the_last_reference_may_move_into_its_own_structure) {
    EACH_DEFAULT_SPACE {
        for (size_t bytes = sizeof(node); bytes < BIG_BYTES; bytes *= 8) {
            node *alone = new_object(space, &array_class, bytes), *first = new_object(space, &node_class, bytes);
            lull_rc_move(space, &alone->other, alone);
            lull_rc_move(space, &first->peer, new_node(space, &destructible));
            lull_rc_move(space, &first->peer->peer, first);
            cr_assert_eq(lull_rc_collect_cycles(space), 3);
            EXPECT(used_bytes, 0);
        }
    }
}

Test(growth, a_program_that_only_moves_is_bounded) {
    EACH_DEFAULT_SPACE {
        for (int i = 0; i < 200000; i++) {
            node *loop = new_object(space, &node_class, 200);
            lull_rc_move(space, &loop->peer, loop);
        }
        cr_assert_lt(status_of(space).peak_bytes, BOUND_BYTES);
    }
}

Test(growth, a_list_built_by_moves_is_walked_only_when_it_doubles) {
    node *first = NULL;
    for (long i = 0; i < LENGTH; i++) {
        node *added = new_node(space, &node_class);
        lull_rc_move(space, &added->peer, first);
        first = added;
    }
    cr_assert_lt(status_of(space).walked, 2 * LENGTH);
    lull_rc_release(space, first);
    EXPECT(used_bytes, 0);
}
