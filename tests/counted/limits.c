// Long chains, spikes and exhausted memory.
#include <pthread.h>

#include "tests/counted/fixture.h"

SPACE_SUITE(limits, open_space);

enum { LONG_CHAIN = SCALED(10000000, 100000), SMALL_STACK_BYTES = 256 << 10, LEAST_BUFFER_BYTES = 16384 * 8 };

// Singly linked, and with no possible root. Its last node is *last.
static node *new_list(const lull_rc_class *of, long length, node **last) {
    node *first = *last = new_node(space, of);
    for (long i = 1; i < length; i++) {
        node *added = new_node(space, of);
        lull_rc_move(space, &added->peer, first);
        first = added;
    }
    return first;
}

static void *release_and_collect(void *object) {
    lull_rc_release(space, object);
    lull_rc_collect_cycles(space);
    return NULL;
}

static void free_on_a_small_stack(node *first) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    cr_assert_eq(pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES), 0);
    cr_assert_eq(pthread_create(&thread, &attributes, release_and_collect, first), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    EXPECT(used_bytes, 0);
}

Test(limits, releasing_a_long_chain) {
    node *last;
    free_on_a_small_stack(new_list(&node_class, LONG_CHAIN, &last));
    EXPECT(collected, 0);
    cr_assert_lt(status_of(space).committed_bytes, 24 << 20);
}

Test(limits, collecting_a_long_ring) {
    node *last, *first = new_list(&node_class, LONG_CHAIN, &last);
    lull_rc_store(space, &last->peer, first);
    lull_rc_release(space, lull_rc_retain(first));
    cr_assert_eq(lull_rc_collect_cycles(space), 0);
    free_on_a_small_stack(first);
    EXPECT(collected, LONG_CHAIN);
}

Test(limits, releasing_a_long_chain_with_no_memory) {
    node *last, *first = new_list(&node_class, LONG_CHAIN / 10, &last);
    exhaust_memory();
    free_on_a_small_stack(first);
    EXPECT(collected, 0);
}

static long destructed;

static void release_next(lull_rc *in, void *object) {
    destructed++;
    lull_rc_move(in, &((node *)object)->peer, NULL);
}

static const lull_rc_class releasing = {.layout = NODE_LAYOUT, .destructor = release_next};

Test(limits, a_long_chain_of_destructors_that_each_release_the_next) {
    node *last;
    free_on_a_small_stack(new_list(&releasing, LONG_CHAIN / 10, &last));
    cr_assert_eq(destructed, LONG_CHAIN / 10);
}

Test(limits, the_buffer_shrinks_after_a_run) {
    EXPECT(buffer_bytes, LEAST_BUFFER_BYTES);
    lull_rc_set_enabled(space, false);
    drop_pairs(space, &node_class, 100000);
    cr_assert_geq(status_of(space).buffer_bytes, 200000 * 8);
    lull_rc_collect_cycles(space);
    EXPECT(buffer_bytes, LEAST_BUFFER_BYTES);
    EXPECT(buffer_size, 262144);
}

Test(limits, the_buffer_shrinks_when_its_roots_die_by_counting) {
    lull_rc_set_enabled(space, false);
    node *last, *first = new_list(&node_class, 200000, &last);
    for (node *each = first; each; each = each->peer) lull_rc_release(space, lull_rc_retain(each));
    drop_pairs(space, &node_class, 5);
    cr_assert_geq(status_of(space).buffer_bytes, 200000 * 8);
    lull_rc_release(space, first);
    EXPECT(buffer_bytes, LEAST_BUFFER_BYTES);
    cr_assert_eq(lull_rc_collect_cycles(space), 10);
}

Test(limits, allocation_fails_at_the_limit_and_works_again_after_a_collection) {
    enum { LIMIT = 1 << 20 };
    cr_assert_eq(lull_rc_set_limit(space, LIMIT), LULL_OK);
    lull_rc_set_enabled(space, false);
    uint64_t made = 0;
    for (node *loop; (loop = lull_rc_new(space, &node_class, sizeof *loop)); made++) {
        lull_rc_store(space, &loop->peer, loop);
        lull_rc_release(space, loop);
    }
    EXPECT_ERROR("limit 1048576");
    cr_assert_leq(status_of(space).committed_bytes, LIMIT);
    cr_assert_eq(lull_rc_collect_cycles(space), made);
    cr_assert_not_null(lull_rc_new(space, &array_class, LIMIT / 2));
}

// Freeing the garbage makes roots of more live objects than the buffer can take.
Test(limits, a_run_with_no_memory_keeps_every_count_and_root) {
    enum { COUNT = 40000 };
    node **owner = new_object(space, &array_class, (COUNT + 1) * sizeof *owner);
    static node *live[COUNT];
    for (int i = 0; i < COUNT; i++) {
        live[i] = new_node(space, &node_class);
        lull_rc_store(space, &live[i]->peer, live[i]);
        lull_rc_store(space, &owner[i], live[i]);
    }
    lull_rc_store(space, &owner[COUNT], owner);
    lull_rc_release(space, owner);
    exhaust_memory();
    cr_assert_eq(lull_rc_collect_cycles(space), 1);
    cr_assert_gt(status_of(space).deferred_roots, 0);
    EXPECT(roots, COUNT - status_of(space).deferred_roots);
    for (int i = 0; i < COUNT; i++) CHECK(LULL_RC_HEAD(live[i])->count == 2);

    lull_rc_set_enabled(space, false);
    for (int i = 0; i < COUNT; i++) lull_rc_release(space, live[i]);
    cr_assert_eq(lull_rc_collect_cycles(space), COUNT);
    EXPECT(used_bytes, 0);
}

static void count_call(lull_rc *in, void *object) { destructed += in == space && ((node *)object)->peer; }

Test(limits, destructors_that_find_no_slot_wait_for_a_later_run) {
    static const lull_rc_class counting = {.layout = NODE_LAYOUT, .destructor = count_call};
    node *last, *first = new_list(&counting, 40000, &last);
    lull_rc_store(space, &last->peer, first);
    lull_rc_release(space, first);
    exhaust_memory();
    cr_assert_eq(lull_rc_collect_cycles(space), 0);
    cr_assert_eq(destructed, 2 * 16383);
    cr_assert_eq(lull_rc_collect_cycles(space), 40000);
    cr_assert_eq(destructed, 40000);
}

Test(limits, a_weak_reference_fails_cleanly_with_no_memory) {
    node *target = new_node(space, &node_class);
    exhaust_memory();
    cr_assert_null(lull_rc_weak_new(space, target));
    EXPECT_ERROR("no memory");
    lull_rc_release(space, target);
    EXPECT(used_bytes, 0);
}
