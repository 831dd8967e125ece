// Registration, what a finalizer sees and may do, and the background thread.
#include "tests/support/process.h"
#include "tests/threads/services/fixture.h"

PRECISE_TEST(finalizer, runs_once_after_its_object_dies_on_a_thread_started_for_it, "verify=on workers=1") {
    tally counts = tally_here();
    ROOTS(self, node *, held, 1);
    held[0] = node_new(self, node_type(heap), 1);
    for (int i = 0; i < 2; i++) CHECK(!lull_finalizer_add(self, &held[0]->id, count_run, &counts, 0));
    lull_collect(self);
    int64_t threads = process_status("Threads");
    cr_assert_eq(counts.runs, 0);
    drop_finalizable(heap, 10, count_run, &counts, 0);
    lull_collect_young(self);
    cr_assert_eq(counts.runs, 10);
    cr_assert_eq(process_status("Threads"), threads + 1);
    held[0] = NULL;
    for (int i = 0; i < 2; i++) lull_collect(self);
    cr_assert(counts.runs == 12 && counts.on_main == 0 && stats_of(heap).finalizers_run == 12);
    cr_assert_geq(last_cycle(heap).finalized_ns, last_cycle(heap).end_ns);
}

PRECISE_TEST(finalizer, cancel_removes_an_objects_own_and_leaves_queued_ones, "") {
    enum { COUNT = SCALED(50000, 5000) };
    tally counts = tally_here();
    lull_type type = node_type(heap);
    void **held = rooted_array(heap, COUNT);
    CHECK(!lull_finalizers_designate(self));
    for (size_t i = 0; i < COUNT; i++) {
        array_set(self, held, i, node_new(self, type, i));
        for (size_t k = 0; k < i % 3; k++) CHECK(!lull_finalizer_add(self, held[i], count_run, &counts, 0));
        if (i % 2) CHECK(lull_finalizer_cancel(self, held[i / 2]) == i / 2 % 3); // while the table grows
    }
    lull_collect(self);
    for (size_t i = 0; i < COUNT; i++) CHECK(lull_finalizer_cancel(self, held[i]) == (i < COUNT / 2 ? 0 : i % 3));
    cr_assert_eq(lull_finalizer_cancel(self, &counts), 0);
    node *queued = held[0];
    CHECK(!lull_finalizer_add(self, queued, count_run, &counts, LULL_FINALIZE_WITH_OBJECT));
    lull_fill(self, held, held, NULL, COUNT);
    lull_collect(self);
    cr_assert_eq(lull_finalizer_cancel(self, queued), 0);
    cr_assert_eq(lull_finalizers_drain(self), 1);
}

PRECISE_TEST(finalizer, bad_input_is_named, "") {
    node *object = rooted(self, node_new(self, node_type(heap), 1)), outside;
    void *strangers[] = {NULL, &outside, (void *)42, (char *)object + 64 * MIB};
    for (size_t i = 0; i < 4; i++) {
        cr_assert_eq(lull_finalizer_add(self, strangers[i], count_run, NULL, 0), LULL_INVALID);
        cr_assert(error_has("is not an object of this heap"));
    }
    cr_assert(lull_finalizer_add(self, object, NULL, NULL, 0) == LULL_INVALID && error_has("function is NULL"));
    cr_assert(lull_finalizer_add(self, object, count_run, NULL, 32) == LULL_INVALID && error_has("flags 0x20"));
    cr_assert_eq(lull_finalizer_cancel(self, object), 0);
}

static void check_lists(lull_thread *self, void *object, void *data) {
    lull_collect(self);
    CHECK(list_intact(object, 50) && list_intact(data, 20));
}

static void check_no_object(lull_thread *self, void *object, void *data) {
    (void)self, (void)data;
    CHECK(!object);
}

PRECISE_TEST(finalizer, its_object_and_data_last_while_it_is_queued_and_running, "verify=on") {
    lull_type type = node_type(heap);
    CHECK(!lull_finalizers_designate(self));
    ROOTS(self, node *, held, 1);
    held[0] = list_new(self, type, 50);
    CHECK(!lull_finalizer_add(self, held[0], check_lists, list_new(self, type, 20),
                              LULL_FINALIZE_WITH_OBJECT | LULL_FINALIZE_TRACE_DATA));
    lull_collect_young(self);
    held[0] = NULL;
    drop_finalizable(heap, 1, check_no_object, NULL, 0);
    for (int i = 0; i < 3; i++) cr_assert_eq(live_bytes(heap, self), 70 * NODE_BYTES);
    cr_assert_eq(lull_finalizers_drain(self), 2);
    cr_assert_eq(live_bytes(heap, self), 0);
}

typedef struct {
    lull_weak *weak;
    lull_ephemeron *pair;
    lull_handle *saved;
    int runs;
} phoenix;

// The object holds a weak reference to itself too, which no root reaches when it is cleared.
static void resurrect(lull_thread *self, void *object, void *data) {
    phoenix *state = data;
    CHECK(node_intact(object, 1) && !lull_weak_get(self, (lull_weak *)((node *)object)->other));
    CHECK(!lull_weak_get(self, state->weak) && !lull_ephemeron_value(self, state->pair));
    if (state->runs++) return;
    lull_handle_set(self, state->saved, object);
    CHECK(!lull_finalizer_add(self, object, resurrect, state, LULL_FINALIZE_WITH_OBJECT));
}

PRECISE_TEST(finalizer, may_resurrect_but_weak_references_stay_cleared, "verify=on") {
    phoenix state = {.saved = lull_handle_new(self, node_new(self, node_type(heap), 1))};
    node *object = lull_handle_get(self, state.saved);
    LULL_SET(self, object, other, (node *)lull_weak_new(self, object));
    state.weak = rooted(self, lull_weak_new(self, object));
    state.pair = rooted(self, lull_ephemeron_new(self, object, object));
    CHECK(!lull_finalizer_add(self, object, resurrect, &state, LULL_FINALIZE_WITH_OBJECT));
    for (int life = 1; life <= 3; life++) {
        lull_handle_set(self, state.saved, NULL);
        lull_collect_young(self);
        lull_collect(self);
        cr_assert_eq(state.runs, life == 1 ? 1 : 2);
        cr_assert_eq(node_intact(lull_handle_get(self, state.saved), 1), life == 1);
        cr_assert_null(lull_weak_get(self, state.weak));
    }
}

static void check_neighbour(lull_thread *self, void *object, void *data) {
    const node *next = ((node *)object)->next;
    CHECK(node_intact(next, next->id));
    count_run(self, object, data);
}

PRECISE_TEST(finalizer, dead_cycles_are_all_finalized_and_then_freed, "verify=on") {
    tally counts = tally_here();
    lull_type type = node_type(heap);
    CHECK(!lull_finalizers_designate(self));
    ROOTS(self, node *, ring, 3);
    for (size_t i = 0; i < 3; i++) ring[i] = node_new(self, type, i);
    for (size_t i = 0; i < 3; i++) {
        LULL_SET(self, ring[i], next, ring[(3 - i) % 3]); // one to itself, and a pair
        CHECK(!lull_finalizer_add(self, ring[i], check_neighbour, &counts, LULL_FINALIZE_WITH_OBJECT));
    }
    memset(ring, 0, sizeof ring);
    lull_collect(self);
    cr_assert_eq(lull_finalizers_drain(self), 3);
    cr_assert_eq(live_bytes(heap, self), 0);
    cr_assert(lull_finalizers_drain(self) == 0 && counts.runs == 3);
}

typedef struct {
    lull_heap *heap;
    tally counts;
    atomic_bool entered, released;
} busy_state;

static void block_allocate_and_collect(lull_thread *self, void *object, void *data) {
    busy_state *state = data;
    state->entered = true;
    AWAIT(self, state->released);
    litter(self, node_type(state->heap), SCALED(200000, 50000));
    drop_finalizable(state->heap, 1, count_run, &state->counts, 0);
    lull_collect(self);
    CHECK(node_intact(object, 0) && !lull_finalizers_drain(self) && !lull_finalizers_run(self));
    count_run(self, object, &state->counts);
}

// A stale word on the background thread's stack may keep the object that it dropped, until it detaches.
static void release_and_await_both(lull_thread *self, busy_state *state) {
    state->released = true;
    while (state->counts.runs < 2) lull_collect(self);
}

#define SMALL_TARGET "target_heap_bytes=1M autotune=off"

PRECISE_TEST(finalizer, may_block_allocate_register_and_collect_on_either_thread, SMALL_TARGET) {
    busy_state state = {.heap = heap, .counts = tally_here()};
    drop_finalizable(heap, 1, block_allocate_and_collect, &state, LULL_FINALIZE_WITH_OBJECT);
    uint64_t epoch = lull_schedule(heap);
    AWAIT(self, state.entered);
    for (lull_type type = node_type(heap); stats_of(heap).runs < epoch + 3;) litter(self, type, 1000);
    release_and_await_both(self, &state);

    CHECK(!lull_finalizers_designate(self));
    drop_finalizable(heap, 1, block_allocate_and_collect, &state, LULL_FINALIZE_WITH_OBJECT);
    lull_collect(self);
    cr_assert_eq(lull_finalizers_drain(self), 1);
    lull_collect(self);
    cr_assert(lull_finalizers_drain(self) == 1 && state.counts.on_main == 2);
}

static void shut_down_during_a_cycle(collector_kind collector) {
    busy_state state = {.heap = collector_heap(collector, (lull_options){.settings = SMALL_TARGET})};
    tally queued = tally_here(), alive = tally_here();
    lull_thread *self;
    CHECK(!lull_attach(state.heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self));
    CHECK(!lull_finalizers_designate(self));
    CHECK(!lull_finalizer_add(self, rooted_array(state.heap, 1), count_run, &alive, 0));
    drop_finalizable(state.heap, 100, count_run, &queued, 0);
    drop_finalizable(state.heap, 1, block_allocate_and_collect, &state,
                     LULL_FINALIZE_WITH_OBJECT | LULL_FINALIZE_ANY_THREAD);
    lull_schedule(state.heap);
    AWAIT(self, state.entered);
    lull_detach(self);
    lull_schedule(state.heap);
    state.released = true;
    cr_assert_eq(lull_heap_destroy(state.heap), LULL_OK);
    cr_assert(queued.runs == 100 && alive.runs == 0);
    cr_assert(state.counts.runs == 1 || state.counts.runs == 2, "the one that it registered runs or is dropped");
}

Test(finalizer, shutdown_runs_the_queued_and_outlasts_one_that_collects) {
    for (int kind = 0; kind < 4; kind++) shut_down_during_a_cycle((collector_kind){kind / 2, kind % 2});
}

PRECISE_TEST(finalizer, registration_at_the_hard_limit_fails_and_loses_none, "heap_limit_bytes=2M") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, held, 1);
    for (unsigned flags = 0; flags < 8; flags += 2) {
        tally counts = tally_here();
        held[0] = node_new(self, type, 1);
        size_t count = 0;
        lull_result result;
        while (!(result = lull_finalizer_add(self, held[0], count_run, &counts, flags))) count++;
        cr_assert(result == LULL_NO_MEMORY && error_has("heap_limit_bytes") && count > 10000);
        held[0] = NULL;
        lull_collect(self);
        cr_assert_eq(counts.runs, count);
    }
}

// Their records weigh more than the objects, and some objects need a second cycle.
PRECISE_TEST(finalizer, finalizable_garbage_does_not_exhaust_a_small_heap, "heap_limit_bytes=4M") {
    enum { COUNT = SCALED(200000, 50000) };
    tally counts = tally_here();
    drop_finalizable(heap, COUNT, count_run, &counts, 0);
    lull_type bytes = bytes_type(heap);
    for (size_t i = 0; i < 200; i++) {
        void *buffer = lull_alloc(self, bytes, 200 * KIB);
        CHECK(buffer && !lull_finalizer_add(self, buffer, count_run, &counts, LULL_FINALIZE_WITH_OBJECT));
    }
    lull_collect(self);
    cr_assert_eq(counts.runs, COUNT + 200);
}

PRECISE_TEST(finalizer, a_blocked_one_does_not_hang_an_allocation_at_the_limit, "heap_limit_bytes=4M") {
    busy_state state = {.heap = heap};
    drop_finalizable(heap, 1, block_allocate_and_collect, &state, LULL_FINALIZE_WITH_OBJECT);
    ROOTS(self, void *, held, 1);
    held[0] = lull_alloc(self, bytes_type(heap), 3 * MIB);
    cr_assert(held[0] && !lull_alloc(self, bytes_type(heap), 3 * MIB));
    held[0] = NULL;
    release_and_await_both(self, &state);
}

enum { HELD = 64 };

typedef struct {
    lull_heap *heap;
    lull_type type;
    _Atomic size_t expected;
} churn;

// Each object has a weak reference as its data, and is spoilt by its finalizer so that an early or second run shows.
static void spoil(lull_thread *self, void *object, void *weak) {
    node *dead = object;
    CHECK(!lull_weak_get(self, weak) && (!dead || list_intact(dead, 2)));
    if (dead) dead->checksum = 0;
}

static void register_and_cancel(lull_thread *self, size_t thread, void *data) {
    churn *shared = data;
    ROOTS(self, node *, held, HELD);
    uint64_t random = random_seed() + thread;
    for (size_t step = 0; keeps_going(shared->heap, step); step++) {
        node **own = &held[random_below(&random, HELD)];
        CHECK(!*own || list_intact(*own, 2));
        if (*own && step % 4 == 0) {
            CHECK(lull_finalizer_cancel(self, *own) == 1);
            shared->expected--;
        }
        *own = list_new(self, shared->type, 2);
        unsigned flags = (unsigned)random_below(&random, 4) | LULL_FINALIZE_TRACE_DATA;
        CHECK(!lull_finalizer_add(self, *own, spoil, lull_weak_new(self, *own), flags));
        shared->expected++;
    }
}

PRECISE_TEST(finalizer, each_runs_exactly_once_while_mutators_run, "verify=on") {
    churn shared = {.heap = heap, .type = node_type(heap)};
    CHECK(!lull_finalizers_designate(self));
    run_beside_cycles(heap, 3, register_and_cancel, &shared);
    lull_collect(self);
    lull_finalizers_drain(self);
    cr_assert_eq(stats_of(heap).finalizers_run, shared.expected);
    cr_assert_eq(stats_of(heap).finalizers_queued, 0);
    cr_assert_eq(live_bytes(heap, self), 0);
}
