// Fibers on real swapcontext stacks.
#include <string.h>

#include "tests/support/coroutine.h"
#include "tests/support/mistakes.h"
#include "tests/support/mutators.h"
#include "threads/mutator/fiber_lists.h"

enum { STACK_BYTES = 256 << 10, FIBERS = 8, LENGTH = 50, ROUNDS_EACH = SCALED(50, 15) };

typedef struct {
    coroutine routine;
    lull_heap *heap;
    lull_type type;
    void *owner, *taken; // the fiber keeps the first, and puts its list in the second if that is set
    int rounds;
    bool ties_itself;
    atomic_bool released;
} task;

static void release(void *job) { ((task *)job)->released = true; }

// Its stack alone holds each list, first while it is parked and then while it runs.
static void keep_lists(lull_thread *self, coroutine *own) {
    task *job = (task *)own;
    for (void *owner = job->owner;; job->rounds++) {
        if (job->ties_itself && !job->rounds) CHECK(lull_fiber_tie(self, own->fiber, owner, release, job) == LULL_OK);
        node *list = list_new(self, job->type, LENGTH);
        self = coroutine_yield(self, own);
        CHECK(self == lull_current(job->heap));
        if (job->taken) *(node **)job->taken = list;
        litter(self, job->type, 100);
        lull_sleep_ns(self, 0);
        CHECK(list_intact(list, LENGTH));
        lull_keep_alive(owner);
    }
}

static void resume(lull_thread *self, task *job) { CHECK(coroutine_resume(self, &job->routine) == self); }

static void start(lull_heap *heap, lull_thread *self, task *job, void (*body)(lull_thread *, coroutine *),
                  unsigned flags) {
    job->routine.body = body;
    job->heap = heap;
    job->type = node_type(heap);
    CHECK(coroutine_init(self, &job->routine, malloc(STACK_BYTES), STACK_BYTES, flags) == LULL_OK);
    resume(self, job);
}

static task jobs[FIBERS];

static void resume_all(lull_thread *self, mutator *own __attribute__((unused))) {
    node *mine = list_new(self, node_type(jobs->heap), LENGTH);
    for (int i = 0; i < ROUNDS_EACH * FIBERS; i++) resume(self, &jobs[i % FIBERS]);
    CHECK(list_intact(mine, LENGTH));
}

COLLECTOR_TEST(fibers, keep_their_roots_and_move_between_threads, "verify=on stress=200") {
    for (int i = 0; i < FIBERS; i++) start(heap, self, &jobs[i], keep_lists, 0);
    resume_all(self, NULL);
    mutator other = {.heap = heap, .body = resume_all};
    mutator_start(&other);
    mutator_join(self, &other);
    lull_census *census;
    cr_assert_eq(lull_census_take(self, &census), LULL_OK);
    cr_assert_geq(census->objects, FIBERS * LENGTH);
    lull_census_free(census);
    for (int i = 0; i < FIBERS; i++) {
        cr_assert_eq(jobs[i].rounds, 2 * ROUNDS_EACH);
        lull_fiber_destroy(self, jobs[i].routine.fiber);
    }
}

static node **thread_slot;

// The first cycle sees the thread's own stack with the slot empty, and that stack does not run before the second.
static void write_thread_slot(lull_thread *self, coroutine *own) {
    task *job = (task *)own;
    lull_collect_young(self);
    *thread_slot = node_new(self, node_type(job->heap), 7);
    lull_collect_young(self);
    coroutine_yield(self, own);
}

PRECISE_TEST(fibers, a_thread_on_one_writes_its_own_roots_with_plain_stores, "verify=on") {
    ROOTS(self, node *, held, 1);
    thread_slot = held;
    start(heap, self, jobs, write_thread_slot, LULL_PRECISE_ROOTS);
    cr_assert(node_intact(held[0], 7));
    lull_fiber_destroy(self, jobs->routine.fiber);
}

static void collect_and_return(lull_thread *self, coroutine *own) {
    task *job = (task *)own;
    lull_collect(self);
    CHECK(job->rounds == 0); // or it is poison
    coroutine_yield(self, own);
}

PRECISE_TEST(fibers, a_switch_keeps_its_data_alive, "verify=on") {
    task *job = lull_alloc(self, bytes_type(heap), sizeof *job);
    start(heap, self, job, collect_and_return, LULL_PRECISE_ROOTS);
    lull_fiber_destroy(self, job->routine.fiber);
    coroutine_forget(&job->routine);
    free(job->routine.own.context.uc_stack.ss_sp);
    cr_assert_eq(live_bytes(heap, self), 0);
}

static atomic_int scans;

static void trace_counting(void *slot, lull_tracer *tracer) {
    scans++;
    lull_trace_slot(tracer, slot);
}

PRECISE_TEST(fibers, a_young_cycle_skips_one_that_has_not_run, "") {
    node *held = node_new(self, node_type(heap), 1);
    lull_fiber *fiber;
    lull_fiber_options options = {.flags = LULL_PRECISE_ROOTS, .trace_roots = trace_counting, .data = &held};
    cr_assert_eq(lull_fiber_new(self, &(lull_fiber_options){0}, &fiber), LULL_INVALID);
    cr_assert_eq(lull_fiber_new(self, &options, &fiber), LULL_OK);
    for (int i = 0; i < 3; i++) lull_collect_young(self);
    cr_assert_eq(scans, collector.generational ? 1 : 3);
    cr_assert_eq(live_bytes(heap, self), NODE_BYTES);
    lull_fiber_destroy(self, fiber);
    cr_assert_eq(live_bytes(heap, self), 0);
}

static uint64_t nodes_alive(lull_thread *self) {
    lull_collect(self);
    lull_census *census;
    CHECK(lull_census_take(self, &census) == LULL_OK);
    uint64_t count = 0;
    for (size_t i = 0; i < census->count; i++)
        if (!strcmp(census->types[i].name, "node")) count += census->types[i].objects;
    lull_census_free(census);
    return count;
}

// The gate keeps the marker from the owner, so the list leaves a stack that has not been read.
PRECISE_TEST(fibers, one_resumed_or_destroyed_during_marking_is_read_first, "verify=on workers=1") {
    ROOTS(self, void *, roots, 2);
    gate *at = roots[0] = gate_new(heap, self);
    lull_store(self, at, &at->behind, node_new(self, node_type(heap), 0));
    start(heap, self, jobs, keep_lists, 0);
    cr_assert_eq(lull_fiber_tie(self, jobs->routine.fiber, at->behind, release, jobs), LULL_OK);
    lull_collect(self);

    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    node *list = NULL;
    jobs->taken = &list;
    lull_frame frame;
    lull_frame_push(self, &frame, &list, 1);
    resume(self, jobs);
    lull_fiber_destroy(self, jobs->routine.fiber);
    gate_open(at);
    lull_wait(self, epoch);
    cr_assert(list_intact(list, LENGTH));
    lull_frame_pop(self, &frame);
    lull_store(self, at, &at->behind, NULL);
    cr_assert(nodes_alive(self) == 0 && !jobs->released);
}

PRECISE_TEST(fibers, a_tied_one_dies_with_its_owner_though_its_stack_holds_that, "verify=on") {
    ROOTS(self, node *, owners, 2);
    for (int i = 0; i < 2; i++) {
        jobs[i].owner = owners[i] = node_new(self, node_type(heap), 0);
        jobs[i].ties_itself = i;
        start(heap, self, &jobs[i], keep_lists, 0);
    }
    cr_assert_eq(lull_fiber_tie(self, jobs->routine.fiber, owners[0], release, jobs), LULL_OK);
    for (int i = 0; i < 12; i++) {
        (i % 3 ? lull_collect_young : lull_collect)(self);
        if (i % 4 == 0) resume(self, &jobs[i / 4 % 2]);
    }
    cr_assert(nodes_alive(self) >= 2 * LENGTH && !jobs[0].released && !jobs[1].released);
    owners[0] = NULL;
    cr_assert(nodes_alive(self) >= LENGTH && jobs[0].released && !jobs[1].released);
    resume(self, &jobs[1]);
    owners[1] = NULL;
    cr_assert(nodes_alive(self) == 0 && jobs[1].released);
    cr_assert_eq(live_bytes(heap, self), 0);
}

static void collect_twice(lull_thread *self, coroutine *own) {
    lull_collect(self);
    lull_collect(self);
    coroutine_yield(self, own);
}

PRECISE_TEST(fibers, a_running_one_keeps_its_owner, "verify=on") {
    jobs->routine.body = collect_twice;
    cr_assert_eq(coroutine_init(self, &jobs->routine, malloc(STACK_BYTES), STACK_BYTES, 0), LULL_OK);
    cr_assert_eq(lull_fiber_tie(self, jobs->routine.fiber, node_new(self, node_type(heap), 0), release, jobs), LULL_OK);
    resume(self, jobs);
    cr_assert(!jobs->released);
    lull_collect(self);
    cr_assert(jobs->released);
}

PRECISE_TEST(fibers, a_bad_tie_is_refused, "") {
    ROOTS(self, node *, owner, 1);
    owner[0] = node_new(self, node_type(heap), 0);
    lull_fiber *fiber;
    cr_assert_eq(lull_fiber_new(self, &(lull_fiber_options){.flags = LULL_PRECISE_ROOTS}, &fiber), LULL_OK);
    cr_assert_eq(lull_fiber_tie(self, NULL, owner[0], NULL, NULL), LULL_INVALID);
    cr_assert_eq(lull_fiber_tie(self, fiber, &fiber, NULL, NULL), LULL_INVALID);
    cr_assert(strstr(lull_last_error(), "not an object"));
    cr_assert_eq(lull_fiber_tie(self, fiber, owner[0], NULL, NULL), LULL_OK);
    cr_assert_eq(lull_fiber_tie(self, fiber, owner[0], NULL, NULL), LULL_WRONG_STATE);
}

static lull_fiber *tie_counting_fiber(lull_thread *self, node *owner) {
    lull_fiber *fiber;
    lull_fiber_options options = {.flags = LULL_PRECISE_ROOTS, .trace_roots = trace_counting, .data = &owner->next};
    CHECK(!lull_fiber_new(self, &options, &fiber) && !lull_fiber_tie(self, fiber, owner, release, jobs));
    return fiber;
}

PRECISE_TEST(fibers, a_stray_word_does_not_get_one_read_after_its_owner_died, "verify=on") {
    ROOTS(self, void *, stray, 1);
    stray[0] = tie_counting_fiber(self, node_new(self, node_type(heap), 0))->tie.anchor;
    lull_collect(self);
    scans = 0;
    cr_assert(nodes_alive(self) == 0 && scans == 0);
    stray[0] = NULL;
    lull_collect(self);
    cr_assert(jobs->released && live_bytes(heap, self) == 0);
}

static void resurrect(lull_thread *self, void *object, void *handle) { lull_handle_set(self, handle, object); }

PRECISE_TEST(fibers, a_resurrected_stray_word_does_not_get_a_destroyed_one_read, "verify=on") {
    ROOTS(self, node *, holder, 1);
    holder[0] = node_new(self, node_type(heap), 0);
    LULL_SET(self, holder[0], next, (node *)tie_counting_fiber(self, node_new(self, node_type(heap), 0))->tie.anchor);
    CHECK(!lull_finalizer_add(self, holder[0], resurrect, lull_handle_new(self, NULL), LULL_FINALIZE_WITH_OBJECT));
    holder[0] = NULL;
    lull_collect(self);
    cr_assert(jobs->released);
    scans = 0;
    cr_assert(nodes_alive(self) == 1 && scans == 0);
}

MISTAKE_TEST(fibers, destroying_one_whose_owner_died_is_named, "") {
    lull_fiber *fiber = tie_counting_fiber(self, node_new(self, node_type(heap), 0));
    lull_handle_new(self, fiber->tie.anchor); // keeps the background thread from it
    lull_collect(self);
    expect_abort("lull_fiber_destroy: the fiber %p died with its owner", (void *)fiber);
    lull_fiber_destroy(self, fiber);
}
