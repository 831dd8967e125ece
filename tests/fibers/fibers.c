// Fibers on real swapcontext stacks.
#include <ucontext.h>

#include "tests/support/mutators.h"
#if UNDER_ASAN
#include <sanitizer/common_interface_defs.h>
#elif UNDER_TSAN
#include <sanitizer/tsan_interface.h>
#endif

enum { STACK_BYTES = 256 << 10, FIBERS = 8, LENGTH = 50 };

typedef struct {
    ucontext_t context;
    const void *stack;
    size_t bytes;
    void *sanitizer;
} place;

typedef struct {
    place own, caller;
    lull_fiber *fiber;
    lull_heap *heap;
    lull_thread *first;
    int rounds;
} task;

static task *starting;

static void leave(place *from, place *to) {
#if UNDER_ASAN
    __sanitizer_start_switch_fiber(&from->sanitizer, to->stack, to->bytes);
#elif UNDER_TSAN
    from->sanitizer = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->sanitizer, 0);
#endif
    CHECK(swapcontext(&from->context, &to->context) == 0);
}

static void arrive(place *at __attribute__((unused)), place *from __attribute__((unused))) {
#if UNDER_ASAN
    __sanitizer_finish_switch_fiber(at->sanitizer, &from->stack, &from->bytes);
#endif
}

static void swap_in(void *data) {
    task *job = data;
    leave(&job->caller, &job->own);
    arrive(&job->caller, &job->own);
}

static void swap_out(void *data) {
    task *job = data;
    leave(&job->own, &job->caller);
    arrive(&job->own, &job->caller);
}

// Its stack alone holds each list, first while it is parked and then while it runs.
static void keep_lists(void) {
    task *job = starting;
    arrive(&job->own, &job->caller);
    lull_type type = node_type(job->heap);
    for (lull_thread *self = job->first;; job->rounds++) {
        node *list = list_new(self, type, LENGTH);
        self = lull_fiber_switch(self, NULL, swap_out, job);
        CHECK(self == lull_current(job->heap));
        litter(self, type, 100);
        CHECK(list_intact(list, LENGTH));
    }
}

static void resume(lull_thread *self, task *job) { CHECK(lull_fiber_switch(self, job->fiber, swap_in, job) == self); }

static void start(lull_heap *heap, lull_thread *self, task *job, void (*body)(void), unsigned flags) {
    void *stack = malloc(STACK_BYTES);
    *job = (task){.own = {.stack = stack, .bytes = STACK_BYTES}, .heap = heap, .first = self};
    getcontext(&job->own.context);
    job->own.context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&job->own.context, body, 0);
#if UNDER_TSAN
    job->own.sanitizer = __tsan_create_fiber(0);
#endif
    lull_fiber_options options = {.stack = stack, .stack_bytes = STACK_BYTES, .flags = flags};
    CHECK(lull_fiber_new(self, &options, &job->fiber) == LULL_OK);
    starting = job;
    resume(self, job);
}

static task jobs[FIBERS];

static void resume_all(lull_thread *self, mutator *own __attribute__((unused))) {
    node *mine = list_new(self, node_type(jobs->heap), LENGTH);
    for (int i = 0; i < 50 * FIBERS; i++) resume(self, &jobs[i % FIBERS]);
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
        cr_assert_eq(jobs[i].rounds, 100);
        lull_fiber_destroy(self, jobs[i].fiber);
    }
}

static node **thread_slot;

// The first cycle sees the thread's own stack with the slot empty, and that stack does not run before the second.
static void write_thread_slot(void) {
    task *job = starting;
    arrive(&job->own, &job->caller);
    lull_collect_young(job->first);
    *thread_slot = node_new(job->first, node_type(job->heap), 7);
    lull_collect_young(job->first);
    lull_fiber_switch(job->first, NULL, swap_out, job);
}

PRECISE_TEST(fibers, a_thread_on_one_writes_its_own_roots_with_plain_stores, "verify=on") {
    ROOTS(self, node *, held, 1);
    thread_slot = held;
    start(heap, self, jobs, write_thread_slot, LULL_PRECISE_ROOTS);
    cr_assert(node_intact(held[0], 7));
    lull_fiber_destroy(self, jobs->fiber);
}

static void collect_and_return(void) {
    task *job = starting;
    arrive(&job->own, &job->caller);
    lull_collect(job->first);
    CHECK(job->rounds == 0); // or it is poison
    lull_fiber_switch(job->first, NULL, swap_out, job);
}

PRECISE_TEST(fibers, a_switch_keeps_its_data_alive, "verify=on") {
    task *job = lull_alloc(self, bytes_type(heap), sizeof *job);
    start(heap, self, job, collect_and_return, LULL_PRECISE_ROOTS);
    lull_fiber_destroy(self, job->fiber);
    free(job->own.context.uc_stack.ss_sp);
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
