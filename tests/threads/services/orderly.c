// Finalizers that run in reverse or at destroy, and the test for whether any is due.
#include "tests/threads/services/fixture.h"

enum { ORDERLY = LULL_FINALIZE_IN_REVERSE | LULL_FINALIZE_WITH_OBJECT };

typedef struct {
    uint64_t below; // every id so far was at least this
    size_t runs;
    pthread_t thread;
} countdown;

static void count_down(lull_thread *self, void *object, void *data) {
    countdown *state = data;
    const node *dead = object;
    if (state->runs++ % 400 == 0) lull_collect_young(self);
    CHECK(node_intact(dead, dead->id) && dead->id < state->below && pthread_equal(pthread_self(), state->thread));
    CHECK(!lull_finalizers_due(self));
    state->below = dead->id;
}

typedef struct {
    void **held;
    lull_type type;
    countdown *state;
    uint64_t next_id;
    unsigned flags;
} adder;

static void add_some(lull_thread *self, adder *work, size_t count) {
    for (; count--; work->next_id++) {
        node *object = array_set(self, work->held, work->next_id, node_new(self, work->type, work->next_id));
        CHECK(!lull_finalizer_add(self, object, count_down, work->state, work->flags));
    }
}

static void add_on_another_thread(lull_thread *self, mutator *own) { add_some(self, own->data, 30); }

// Some have survived cycles, some were indexed by a cancellation, and some come from other threads.
static void add_in_every_way(lull_heap *heap, lull_thread *self, adder *work) {
    for (int round = 0; round < 6; round++) {
        add_some(self, work, 150);
        if (round % 2) CHECK(lull_finalizer_cancel(self, work->held[work->next_id - 9]) == 1);
        add_some(self, work, 10);
        mutator other = {heap, add_on_another_thread, work, .options.flags = LULL_PRECISE_ROOTS};
        mutator_start(&other);
        mutator_join(self, &other);
        add_some(self, work, 10);
        if (round == 1 || round == 2) (round % 2 ? lull_collect : lull_collect_young)(self);
    }
}

PRECISE_TEST(orderly, the_last_that_was_added_runs_first, "verify=on") {
    countdown state = {UINT64_MAX, 0, pthread_self()};
    adder work = {rooted_array(heap, 1200), node_type(heap), &state, 0, ORDERLY};
    CHECK(!lull_finalizers_designate(self));
    add_in_every_way(heap, self, &work);
    cr_assert(!lull_finalizers_due(self));
    lull_disable(self);
    lull_fill(self, work.held, work.held, NULL, 1200);
    lull_collect(self);
    cr_assert(lull_finalizers_due(self));
    cr_assert(lull_finalizers_drain(self) == 1197 && state.below == 0 && !lull_finalizers_due(self));
}

static void destroy_with_survivors(collector_kind collector) {
    lull_heap *heap = collector_heap(collector, (lull_options){.settings = "verify=on"});
    lull_thread *self;
    CHECK(!lull_attach(heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self));
    countdown state = {UINT64_MAX, 0, pthread_self()};
    tally unflagged = tally_here();
    adder work = {rooted_array(heap, 1200), node_type(heap), &state, 0, ORDERLY | LULL_FINALIZE_AT_DESTROY};
    CHECK(!lull_finalizer_add(self, work.held, count_run, &unflagged, 0));
    add_in_every_way(heap, self, &work);
    lull_disable(self);
    lull_fill(self, work.held, work.held + 1100, NULL, 100); // young, and in no root but their finalizers'
    lull_detach(self);
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK);
    cr_assert(state.runs == 1197 && state.below == 0 && unflagged.runs == 0);
}

Test(orderly, destroy_runs_those_that_ask_for_it, .timeout = TEST_TIMEOUT_S) {
    for (int kind = 0; kind < 4; kind++) destroy_with_survivors((collector_kind){kind / 2, kind % 2});
}

Test(orderly, none_is_lost_to_a_cycle_that_runs_into_destroy, .timeout = TEST_TIMEOUT_S) {
    for (int round = 0; round < 20; round++) {
        lull_heap *heap = collector_heap((collector_kind){round % 2, true}, (lull_options){0});
        lull_thread *self;
        CHECK(!lull_attach(heap, NULL, &self));
        tally counts = tally_here();
        drop_finalizable(heap, 500, count_run, &counts, LULL_FINALIZE_AT_DESTROY);
        lull_schedule(heap);
        lull_detach(self);
        cr_assert(lull_heap_destroy(heap) == LULL_OK && counts.runs == 500);
    }
}
