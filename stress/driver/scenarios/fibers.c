#include <stdlib.h>

#include "stress/driver/scenario.h"
#include "tests/support/coroutine.h"

enum { BERTHS = 12, STACK_BYTES = 256 << 10 };

typedef struct {
    coroutine routine;
    mutator *resumer;
    value passed; // into the fiber and back out, with no safepoint while it is here
    _Alignas(16) char stack[STACK_BYTES];
} task;

// Guard: busy.
static struct berth {
    atomic_bool busy;
    task *parked;
    lull_handle *owner; // if it is tied
} berths[BERTHS];

static lull_type owner_type;
static atomic_long unreleased; // tied, and dropped

static void *do_nothing(void *data) { return data; }

// Its stack is often the only place that has the value which it keeps.
static void keep_and_swap(lull_thread *self, coroutine *own) {
    task *job = (task *)own;
    for (value kept = {0};; self = coroutine_yield(self, own)) {
        mutator *m = job->resumer;
        value given = job->passed;
        REQUIRE(self == m->self, "lull_fiber_switch gave another thread");
        if (one_in(m, 2)) make_garbage(self, below(m, 512));
        if (one_in(m, 8)) lull_call_native(self, do_nothing, NULL);
        check_alive(kept.target);
        job->passed = kept;
        kept = given;
    }
}

static void free_task(task *job) {
    coroutine_forget(&job->routine);
    free(job);
}

static void release(void *job) {
    free_task(job);
    unreleased--;
}

static void end(mutator *m, struct berth *at) {
    if (at->owner && one_in(m, 2)) {
        unreleased++;
    } else {
        lull_fiber_destroy(m->self, at->parked->routine.fiber);
        free_task(at->parked);
    }
    lull_handle_free(m->self, at->owner);
    at->parked = NULL;
    at->owner = NULL;
}

static void tie(mutator *m, struct berth *at) {
    void *owner = allocate(m->self, owner_type, 16);
    if (!owner || !TRY((at->owner = lull_handle_new(m->self, owner)) != NULL)) return;
    if (TRY(lull_fiber_tie(m->self, at->parked->routine.fiber, owner, release, at->parked) == LULL_OK)) return;
    lull_handle_free(m->self, at->owner);
    at->owner = NULL;
}

static task *task_new(mutator *m) {
    task *job = must_allocate(sizeof *job);
    job->routine.body = keep_and_swap;
    if (TRY(coroutine_init(m->self, &job->routine, job->stack, sizeof job->stack, 0) == LULL_OK)) return job;
    free(job);
    return NULL;
}

static void exchange(mutator *m, task *job) {
    size_t index = any_register(m);
    job->resumer = m;
    job->passed = held(m, index);
    hold(m, index, (value){0});
    doing(m, "a fiber");
    coroutine_resume(m->self, &job->routine);
    hold(m, index, job->passed);
}

static void step(mutator *m) {
    // The later berths are seldom chosen, so their fibers stay parked over several cycles.
    struct berth *at = &berths[below(m, one_in(m, 64) ? BERTHS : 3)];
    if (atomic_exchange(&at->busy, true)) return;
    if (!at->parked) at->parked = task_new(m);
    if (at->parked) {
        exchange(m, at->parked);
        if (!at->owner && one_in(m, 4)) tie(m, at);
        if (one_in(m, 256)) end(m, at);
    }
    at->busy = false;
}

static void begin(mutator *main) {
    (void)main;
    owner_type = define_type((lull_layout){.name = "fiber owner"});
}

static void end_round(mutator *main) {
    for (struct berth *at = berths; at < berths + BERTHS; at++)
        if (at->parked) end(main, at);
    // The releases need a finalizer thread that can start and attach.
    atomic_store_explicit(&run.auditing, true, memory_order_relaxed);
    for (int cycles = 0; unreleased; cycles++) {
        REQUIRE(cycles < 100, "%ld dropped fibers were not released", (long)unreleased);
        lull_collect(main->self);
    }
    atomic_store_explicit(&run.auditing, false, memory_order_relaxed);
}

SCENARIO(.name = "fibers", .summary = "fibers that park, move between threads, and die with their owners", .step = step,
         .period = 8, .at = {[RUN_BEGINS] = begin, [ROUND_ENDS] = end_round})
