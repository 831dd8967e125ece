// Costs are counted in objects walked, which does not depend on the machine.
#include "tests/counted/fixture.h"

SPACE_SUITE(generational, open_generational_space);

enum { LIVE = SCALED(200000, 30000) };

static double walked_per_freed(long loops) {
    node *live = new_chain(space, LIVE);
    lull_rc_stats before = status_of(space);
    drop_loops(space, &node_class, live, loops);
    lull_rc_stats after = status_of(space);
    cr_assert_gt(after.collected, (uint64_t)loops - 20000);
    return (double)(after.walked - before.walked) / (double)(after.collected - before.collected);
}

Test(generational, ordinary_runs_leave_live_data_alone) { cr_assert_lt(walked_per_freed(100000), 1.2); }

Test(generational, full_runs_add_little) {
    double cost = walked_per_freed(36L * LIVE);
    cr_assert(cost > 1.02 && cost < 1.07, "%f", cost);
}

Test(generational, without_the_flag_every_run_walks_live_data) {
    reopen_space(LULL_RC_LIKE_PHP);
    cr_assert_gt(walked_per_freed(200000), 3);
    EXPECT(full_runs, status_of(space).runs);
}

Test(generational, a_growing_graph_costs_linear_work) {
    new_chain(space, 10L * LIVE);
    cr_assert_lt(status_of(space).walked, 4 * 10 * LIVE);
}

Test(generational, runs_come_sooner_while_they_find_no_garbage) {
    new_chain(space, 10001);
    EXPECT(threshold, 2501);
    drop_loops(space, &node_class, NULL, 2500);
    EXPECT(runs, 2);
    EXPECT(threshold, 10001);
}

Test(generational, an_explicit_collection_finds_old_cycles) {
    lull_rc_release(space, new_chain(space, LIVE));
    drop_loops(space, &node_class, NULL, 10001);
    cr_assert_gt(status_of(space).deferred_roots, 0);
    cr_assert_geq(lull_rc_collect_cycles(space), LIVE);
    EXPECT(deferred_roots, 0);
    EXPECT(used_bytes, 0);
}

Test(generational, a_young_root_held_by_dead_old_objects_is_not_forgotten) {
    reopen_space(LULL_RC_GENERATIONAL | LULL_RC_LIKE_PHP); // so that the move makes no root of the old one
    new_chain(space, LIVE);                                // keeps the next run ordinary
    node *old = new_chain(space, 1), *young = new_node(space, &node_class);
    lull_rc_collect_cycles(space);
    lull_rc_store(space, &old->peer, young);
    lull_rc_move(space, &young->peer, old);
    lull_rc_release(space, young);
    drop_loops(space, &node_class, NULL, (long)status_of(space).threshold - 1);
    cr_assert_gt(status_of(space).deferred_roots, 0);
    cr_assert_eq(lull_rc_collect_cycles(space), 2 + 1);
}

Test(generational, an_old_object_dies_with_the_young_garbage_that_owns_it) {
    new_chain(space, LIVE);
    node *old = new_chain(space, 1);
    lull_rc_collect_cycles(space);
    lull_rc_weak *watch = lull_rc_weak_new(space, old);
    node *owner = new_node(space, &node_class);
    lull_rc_store(space, &owner->peer, owner);
    lull_rc_move(space, &owner->other, old);
    lull_rc_release(space, owner);
    uint64_t full_runs = status_of(space).full_runs;
    drop_loops(space, &node_class, NULL, (long)status_of(space).threshold - 1);
    cr_assert_null(lull_rc_weak_get(watch));
    EXPECT(full_runs, full_runs);
}

Test(generational, old_garbage_goes_in_a_space_that_does_not_grow) {
    node *chain = new_chain(space, 20000);
    lull_rc_collect_cycles(space);
    lull_rc_release(space, chain);
    drop_loops(space, &node_class, NULL, 100000);
    cr_assert_gt(status_of(space).used_bytes, 20000 * NODE_BYTES);
    drop_loops(space, &node_class, NULL, 600000);
    cr_assert_lt(status_of(space).used_bytes, 10001 * NODE_BYTES);
}

// Every chain lives through several runs before it dies, so ordinary runs alone would free nothing.
Test(generational, the_leak_is_bounded) {
    enum { LENGTH = 30000 };
    for (int i = 0; i < SCALED(100, 12); i++) lull_rc_release(space, new_chain(space, LENGTH));
    cr_assert_lt(status_of(space).peak_bytes, 2 * LENGTH * NODE_BYTES + (2 << 20));
}
