#include "threads/mutator/pressure.h"

// How many more tied fibers than are known to be alive start a full cycle, beside a quarter of those. At twice as many
// the thread waits for it. A guarded stack takes two of a process's 65,000 mappings.
enum { SPARE_FIBERS = 4096, MOST_UNRELEASED = 1024 };

// Nothing scarce is acquired in much less than this, so finalizers that come faster hold little but their records.
#define ACQUISITION_NS LULL_US
#define LEAST_LOOK_NS (LULL_FINALIZERS_PER_LOOK / 2 * ACQUISITION_NS)
enum { RECORDS_PER_ACQUISITION = 32 }; // that many take the bytes that one counts as

typedef struct {
    lull_thread *self;
    uint64_t epoch;
} relief;

static void wait_for(lull_thread *self, void *(*wait)(void *), void *data) {
    LULL_STALL(LULL_DELAY_OVERFLOW, "finalizers", self->allocator.memory->epoch);
    lull_call_native(self, wait, data);
}

static void *await_relief(void *data) {
    const relief *wanted = data;
    lull_control_await(wanted->self->mutators->control, wanted->epoch);
    lull_finalizer_queues_await_room(wanted->self->mutators->finalizer_queues, wanted->epoch);
    return NULL;
}

static void free_descriptors(lull_thread *self) {
    lull_descriptor_watch *watch = &self->mutators->finalizer_queues->descriptors;
    for (int full = 0; full < 2 && lull_descriptors_run_low(watch, self->allocator.memory->epoch); full++) {
        uint64_t epoch = lull_control_request_relief(self->mutators->control, full);
        if (epoch) wait_for(self, await_relief, &(relief){self, epoch});
        if (full) lull_descriptors_settle(watch);
    }
}

static void *await_backlog(void *data) {
    const lull_thread *self = data;
    lull_finalizer_queues_await_backlog(self->mutators->finalizer_queues, self->designated);
    return NULL;
}

void lull_pressure_ask_for_look(lull_thread *self) {
    if (lull_now_ns() - self->looked_ns < LEAST_LOOK_NS) return;
    self->is_pressed = true;
    self->head.row_count = 0;
}

void lull_pressure_relieve(lull_thread *self) {
    lull_finalizer_queues *queues = self->mutators->finalizer_queues;
    int64_t added = (int64_t)(self->added_finalizers - self->reported_finalizers);
    self->reported_finalizers = self->added_finalizers;
    self->is_pressed = false;
    int64_t now_ns = lull_now_ns(), most_scarce = (now_ns - self->looked_ns) / ACQUISITION_NS;
    self->looked_ns = now_ns;
    lull_control_add_finalizers(self->mutators->control,
                                lull_clamp(most_scarce, added / RECORDS_PER_ACQUISITION, added));
    bool is_ahead = lull_finalizer_queues_note_added(queues, added);
    if (self->finalizing) return;
    free_descriptors(self);
    if (is_ahead) wait_for(self, await_backlog, self);
}

static void *await_releases(void *deferred) {
    lull_deferred_await(deferred);
    return NULL;
}

void lull_pressure_before_tie(lull_thread *self) {
    const lull_mutators *mutators = self->mutators;
    lull_fiber_lists *fibers = &mutators->roots->fibers;
    lull_control *control = mutators->control;
    int64_t kept = lull_counter(&fibers->kept_tied), allowed = SPARE_FIBERS + kept / 4,
            more = lull_counter(&fibers->tied) - kept;
    uint64_t epoch = (uint64_t)lull_counter(&fibers->relief_epoch);
    if (!epoch && more >= allowed) {
        lull_counter_set(&fibers->tied_before_relief, lull_counter(&fibers->ever_tied));
        lull_counter_set(&fibers->relief_epoch, (int64_t)lull_control_request_relief(control, true));
    }
    bool must_wait = epoch && more >= 2 * allowed && !self->finalizing;
    if (must_wait) wait_for(self, await_relief, &(relief){self, epoch});
    if (must_wait || (epoch && lull_finalizer_queues_have_run(mutators->finalizer_queues, epoch))) {
        int64_t unjudged = lull_counter(&fibers->ever_tied) - lull_counter(&fibers->tied_before_relief);
        lull_counter_set(&fibers->kept_tied, lull_most(lull_counter(&fibers->tied) - unjudged, 0));
        lull_counter_set(&fibers->relief_epoch, 0);
    }
    if (lull_deferred_backlog(mutators->deferred) > MOST_UNRELEASED) wait_for(self, await_releases, mutators->deferred);
}
