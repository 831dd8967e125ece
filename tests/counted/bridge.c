// Counted handles and proxies.
#include "api/heap.h"
#include "counted/suspects.h"
#include "tests/counted/mixed.h"

enum { MIB = 1 << 20 };

PRECISE_TEST(bridge, a_cycle_lives_while_either_kind_is_held, "verify=on") {
    open_mixed(heap, self, 0);
    node *counted = new_small_pair(&node_class);
    cr_assert_eq(lull_rc_collect_mixed(self, space), 0);
    cr_assert(leads_back(counted));

    lull_handle *root = lull_handle_new(self, held_by(counted));
    lull_handle *watch = lull_handle_new(self, lull_weak_new(self, held_by(counted)));
    lull_rc_release(space, counted);
    cr_assert_eq(lull_rc_collect_mixed(self, space), 0);
    cr_assert(leads_back(counted));

    lull_handle_free(self, root);
    cr_assert_eq(lull_rc_collect_mixed(self, space), 1);
    cr_assert(lull_weak_cleared(self, lull_handle_get(self, watch)));
    EXPECT(used_bytes, 0);
    close_space();
}

PRECISE_TEST(bridge, a_handle_is_a_root_again_after_a_trial, "verify=on") {
    open_mixed(heap, self, 0);
    node *counted = new_small_pair(&node_class);
    lull_handle *root = lull_handle_new(self, held_by(counted));
    lull_rc_release(space, counted);
    lull_rc_collect_mixed(self, space);
    lull_rc_retain(counted);
    lull_handle_free(self, root);
    lull_collect(self);
    cr_assert_eq(lull_rc_proxies_drain(self, space), 0);
    cr_assert(leads_back(counted));
    close_space();
}

// A young cycle scans no old proxy, so it would take every suspect for dead.
PRECISE_TEST(bridge, a_trial_waits_for_a_full_cycle, "verify=on") {
    open_mixed(heap, self, 0);
    node *counted = new_small_pair(&node_class);
    lull_handle_new(self, held_by(counted));
    lull_rc_release(space, counted);
    lull_collect(self);
    lull_bridge *bridge = cds_list_first_entry(&heap->bridges.all, lull_bridge, link);
    lull_bridge_post_trial(bridge);
    lull_collect_young(self);
    cr_assert_eq(lull_bridge_is_on_trial(bridge), collector.generational);
    lull_collect(self);
    cr_assert_not(lull_bridge_is_on_trial(bridge) || lull_rc_suspects_dismiss(space, &bridge->holds, bridge->spared));
    cr_assert(leads_back(counted));
    close_space();
}

PRECISE_TEST(bridge, an_ordinary_cycle_finds_a_dead_proxy, "verify=on") {
    open_mixed(heap, self, 0);
    node *counted = new_node(space, &node_class);
    lull_handle *root = lull_handle_new(self, new_owner(counted, sizeof(traced)));
    new_owner(counted, sizeof(traced));
    lull_rc_release(space, counted);
    lull_collect_young(self);
    cr_assert_eq(lull_rc_proxies_drain(self, space), 1);
    lull_handle_free(self, root);
    lull_collect(self);
    EXPECT(used_bytes, NODE_BYTES);
    cr_assert_eq(lull_rc_proxies_drain(self, space), 1);
    EXPECT(used_bytes, 0);
    close_space();
}

static long destructed;

static void read_held(lull_rc *in, void *object) {
    const traced *held = held_by(object);
    CHECK(in == space && (!held || held->value == 42));
    CHECK(lull_rc_collect_mixed(user, in) == 0 && lull_rc_proxies_drain(user, in) == 0);
    destructed++;
}

static const lull_rc_class reading = {.layout = NODE_LAYOUT, .destructor = read_held};

// Each counted link is in a cycle of its own kind too.
static lull_handle *new_mixed_chain(const lull_rc_class *of, long length) {
    lull_handle *first = lull_handle_new(user, NULL);
    for (long i = 0; i < length; i++) {
        node *link = new_node(space, of);
        lull_rc_store(space, &link->peer, link);
        hold(link, lull_handle_get(user, first));
        lull_handle_set(user, first, new_owner(link, sizeof(traced)));
        lull_rc_release(space, link);
    }
    return first;
}

PRECISE_TEST(bridge, a_chain_of_any_length_dies_in_two_cycles, "") {
    enum { LENGTH = SCALED(200000, 10000) };
    open_mixed(heap, self, LULL_RC_GENERATIONAL);
    lull_handle *first = new_mixed_chain(&reading, LENGTH);
    cr_assert_lt(status_of(space).walked, 10 * LENGTH);
    cr_assert_eq(lull_rc_collect_mixed(self, space), 0);
    cr_assert_eq(destructed, 0);
    lull_disable(self);
    uint64_t cycles = heap_stats(heap).runs;
    lull_handle_free(self, first);
    cr_assert_eq(lull_rc_collect_mixed(self, space), LENGTH);
    cr_assert_eq(heap_stats(heap).runs, cycles + 2);
    cr_assert_eq(destructed, LENGTH);
    EXPECT(used_bytes, 0);
    close_space();
}

// ---- Destructors, finalizers and weak references ----

static node *revived;

static void revive(lull_rc *in, void *object) {
    CHECK(in == space && leads_back(object));
    revived = lull_rc_retain(object);
}

PRECISE_TEST(bridge, a_destructor_may_revive_a_cycle, "verify=on") {
    static const lull_rc_class reviving = {.layout = NODE_LAYOUT, .destructor = revive};
    open_mixed(heap, self, 0);
    lull_rc_release(space, new_small_pair(&reviving));
    cr_assert_eq(lull_rc_collect_mixed(self, space), 0);
    cr_assert(revived && leads_back(revived));
    lull_rc_release(space, revived);
    cr_assert_eq(lull_rc_collect_mixed(self, space), 1);
    EXPECT(used_bytes, 0);
    close_space();
}

static void take_counted(lull_thread *self, void *object, void *data) {
    CHECK(self == user && !data);
    revived = lull_rc_proxy_retain(((traced *)object)->proxy);
}

PRECISE_TEST(bridge, a_finalizer_finds_the_counted_objects_intact, "verify=on") {
    open_mixed(heap, self, 0);
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
    node *counted = new_small_pair(&reading);
    cr_assert_eq(lull_finalizer_add(self, held_by(counted), take_counted, NULL, LULL_FINALIZE_WITH_OBJECT), LULL_OK);
    lull_rc_release(space, counted);
    cr_assert_eq(lull_rc_collect_mixed(self, space), 0);
    cr_assert_eq(lull_finalizers_drain(self), 1);
    cr_assert(revived == counted && leads_back(counted) && !destructed);
    lull_rc_release(space, revived);
    cr_assert_eq(lull_rc_collect_mixed(self, space), 1);
    cr_assert_eq(destructed, 1);
    close_space();
}

static lull_rc_weak *bystander;

static void look_at_bystander(lull_rc *in, void *object) {
    CHECK(in == space && object && !lull_rc_weak_get(bystander));
    destructed++;
}

PRECISE_TEST(bridge, no_weak_reference_leads_a_destructor_to_what_is_gone, "verify=on") {
    static const lull_rc_class looking = {.layout = NODE_LAYOUT, .destructor = look_at_bystander};
    open_mixed(heap, self, 0);
    node *plain = new_small_pair(&node_class);
    bystander = lull_rc_weak_new(space, plain);
    lull_rc_release(space, plain);
    lull_rc_release(space, new_small_pair(&looking));
    cr_assert_eq(lull_rc_collect_mixed(self, space), 2);
    cr_assert_eq(destructed, 1);
    close_space();
}

PRECISE_TEST(bridge, an_object_that_is_not_collectable_keeps_what_it_holds, "verify=on") {
    static const lull_rc_class opaque = {.layout = NODE_LAYOUT, .not_collectable = true};
    open_mixed(heap, self, 0);
    node *counted = new_small_pair(&opaque);
    lull_rc_release(space, counted);
    cr_assert_eq(lull_rc_collect_mixed(self, space), 0);
    cr_assert(leads_back(counted));
    close_space();
}

// ---- Unasked ----

static void drop_mixed_pairs(lull_heap *heap, long count, size_t counted_bytes, size_t traced_bytes) {
    for (long i = 0; i < count; i++) {
        lull_rc_release(space, new_mixed_pair(i % 2 ? &reading : &node_class, counted_bytes, traced_bytes));
        if (i % 64 == 0) CHECK(heap_stats(heap).live_bytes < 40L * MIB);
    }
    cr_assert_lt(status_of(space).peak_bytes, 10 * MIB);
}

COLLECTOR_TEST(bridge, dead_cycles_are_bounded_whichever_kind_has_the_bytes, "") {
    open_mixed(heap, self, 0);
    drop_mixed_pairs(heap, SCALED(300000, 30000), sizeof(node), sizeof(traced));
    drop_mixed_pairs(heap, 4000, 20000, sizeof(traced));
    drop_mixed_pairs(heap, 8000, sizeof(node), 20000);
    close_space();
}

PRECISE_TEST(bridge, dead_cycles_fill_neither_limit, "heap_limit_bytes=6M") {
    open_mixed(heap, self, 0);
    drop_mixed_pairs(heap, 2000, sizeof(node), 10000);
    drop_mixed_pairs(heap, SCALED(200000, 50000), sizeof(node), sizeof(traced));
    lull_rc_collect_mixed(self, space);
    cr_assert_eq(lull_rc_set_limit(space, MIB), LULL_OK);
    drop_mixed_pairs(heap, 1000, 10000, sizeof(traced));
    close_space();
}

PRECISE_TEST(bridge, nothing_is_collected_unasked_while_either_side_is_disabled, "") {
    open_mixed(heap, self, 0);
    lull_rc_set_enabled(space, false);
    for (int i = 0; i < 10; i++) lull_rc_release(space, new_mixed_pair(&reading, MIB, sizeof(traced)));
    lull_rc_set_enabled(space, true);
    lull_disable(self);
    lull_rc_release(space, new_small_pair(&reading));
    cr_assert_eq(destructed, 0);
    lull_enable(self);
    lull_rc_release(space, new_small_pair(&reading));
    cr_assert_eq(destructed, 11);
    close_space();
}

// ---- Failures and endings ----

PRECISE_TEST(bridge, failures_change_no_count, "heap_limit_bytes=4M") {
    open_mixed(heap, self, 0);
    cr_assert_null(lull_rc_proxy_new(self, space, NULL));
    EXPECT_ERROR("counted is NULL");
    cr_assert(!lull_rc_proxy_retain(NULL) && !lull_rc_handle_get(self, NULL));
    node *counted = new_node(space, &node_class);
    exhaust_memory();
    cr_assert_null(lull_rc_handle_new(self, space, NULL));
    EXPECT_ERROR("no memory");

    static void *proxies[100000];
    cr_assert_eq(lull_roots_add(heap, proxies, 100000), LULL_OK);
    uint32_t made = 0;
    while ((proxies[made] = lull_rc_proxy_new(self, space, counted))) made++;
    EXPECT_ERROR("heap_limit_bytes");
    cr_assert_eq(LULL_RC_HEAD(counted)->count, made + 1);
    cr_assert_eq(lull_roots_remove(heap, proxies), LULL_OK);
    cr_assert_not_null(lull_rc_proxy_new(self, space, counted));
    lull_rc_collect_mixed(self, space);
    cr_assert_eq(LULL_RC_HEAD(counted)->count, 1);
    close_space();
}

PRECISE_TEST(bridge, a_destroyed_space_lets_go_and_its_proxies_do_no_harm, "verify=on") {
    open_mixed(heap, self, 0);
    node *kept = new_small_pair(&reading);
    lull_handle_new(self, held_by(kept));
    lull_handle *watch = lull_handle_new(self, lull_weak_new(self, held_by(new_small_pair(&reading))));
    reopen_space(0);
    cr_assert_eq(destructed, 2);
    lull_rc_release(space, new_small_pair(&node_class));
    cr_assert_eq(lull_rc_collect_mixed(self, space), 1);
    cr_assert(lull_weak_cleared(self, lull_handle_get(self, watch)));
    close_space();
}

Test(bridge, a_space_may_outlast_its_heap_but_takes_no_other, .timeout = TEST_TIMEOUT_S) {
    for (int i = 0; i < 2; i++) {
        lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){0});
        cr_assert_eq(lull_attach(heap, NULL, &user), LULL_OK);
        if (i == 0) {
            open_mixed(heap, user, 0);
            new_small_pair(&node_class);
        } else {
            cr_assert_null(lull_rc_handle_new(user, space, NULL));
            EXPECT_ERROR("another heap");
        }
        lull_detach(user);
        cr_assert_eq(lull_heap_destroy(heap), LULL_OK);
    }
    close_space();
}
