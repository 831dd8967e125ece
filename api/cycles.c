// The public calls that ask for cycles, wait for them, hold them off, or tell them of outside memory.
#include "api/heap.h"
#include "api/leading.h"
#include "threads/mutator/chains.h"
#include "threads/mutator/transitions.h"

uint64_t lull_schedule(lull_heap *heap) { return lull_control_request(heap->control, true); }

typedef struct {
    const lull_mutators *mutators;
    uint64_t epoch; // 0: ask for one
    bool full, with_finalizers;
} collection;

// A request made here, in the native state, spares the cycle a wait for this thread.
static void *await_collection(void *data) {
    collection *wanted = data;
    const lull_mutators *mutators = wanted->mutators;
    if (!wanted->epoch) wanted->epoch = lull_control_request(mutators->control, wanted->full);
    lull_control_await(mutators->control, wanted->epoch);
    if (wanted->with_finalizers) lull_finalizer_queues_await(mutators->finalizer_queues, wanted->epoch);
    lull_deferred_await(mutators->deferred);
    return NULL;
}

static uint64_t wait_for(lull_thread *self, uint64_t epoch, bool full, const char *call) {
    LULL_STALL(LULL_DELAY_WAIT, call, epoch);
    collection wanted = {self->mutators, epoch, full, !self->finalizing};
    int64_t links = lull_chains_links(self, true);
    lull_call_native(self, await_collection, &wanted);
    lull_stall_note_epoch(wanted.epoch);
    if (full) lull_flag_set(&self->mutators->finalizer_queues->was_collected, true);
    if (full && wanted.with_finalizers) lull_chains_follow(self, links, NULL);
    return wanted.epoch;
}

void lull_wait(lull_thread *self, uint64_t epoch) {
    lull_check_caller(self, __func__);
    if (epoch && epoch <= lull_control_epochs(self->mutators->control).scheduled) wait_for(self, epoch, true, __func__);
}

uint64_t lull_collect(lull_thread *self) {
    lull_check_caller(self, __func__);
    return wait_for(self, 0, true, __func__);
}

uint64_t lull_collect_young(lull_thread *self) {
    lull_check_caller(self, __func__);
    return wait_for(self, 0, false, __func__);
}

lull_mutators *lull_heap_mutators(lull_heap *heap) { return &heap->mutators; }

void lull_heap_finish_cycle(lull_heap *heap) { lull_collector_finish_led_cycle(&heap->collector); }

// STOP-UNLOCKED: whatever a stop may wake is running before it.
void lull_heap_prepare_to_lead(lull_heap *heap) {
    lull_reporter_start(&heap->reporter);
    lull_collector_prepare_to_lead(&heap->collector);
}

void lull_heap_lead(lull_heap *heap, bool collects) { lull_collector_lead(&heap->collector, collects); }
void lull_heap_hand_over_sweep(lull_heap *heap) { lull_collector_hand_over_sweep(&heap->collector); }

void lull_disable(lull_thread *self) {
    lull_check_caller(self, __func__);
    uint64_t epoch = lull_control_disable(self->mutators->control);
    LULL_STALL(LULL_DELAY_WAIT, __func__, epoch);
    lull_thread_await_cycle(self, epoch);
}

void lull_enable(lull_thread *self) {
    lull_check_caller(self, __func__);
    if (!lull_control_enable(self->mutators->control))
        lull_fail(LULL_WRONG_STATE, "lull_enable: no lull_disable is in force");
}

static void *trim(void *scavenger) {
    lull_scavenger_trim(scavenger);
    return NULL;
}

void lull_trim(lull_thread *self) {
    lull_check_caller(self, __func__);
    LULL_STALL(LULL_DELAY_OTHER, __func__, 0);
    lull_allocator_retire(&self->allocator);
    lull_assistant_destroy(&self->assistant);
    lull_call_native(self, trim, self->mutators->scavenger);
}

void lull_external_bytes_add(lull_thread *self, int64_t delta) {
    lull_check_caller(self, __func__);
    lull_control_add_external(self->mutators->control, delta);
}

void lull_defer_free(lull_thread *self, void *memory, void (*release)(void *)) {
    lull_check_caller(self, __func__);
    if (!release) lull_fatal("lull_defer_free: release is NULL; pass a function such as free");
    lull_deferred_free(self->mutators->deferred, memory, release);
}
