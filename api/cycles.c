// The public calls that ask for cycles, wait for them or hold them off.
#include "api/heap.h"
#include "base/error.h"

// A cycle that is still waiting for its stop has read no root, so it serves a request made now.
static bool running_cycle_serves(const lull_control *control, bool full) {
    const lull_epochs *epochs = &control->epochs;
    return epochs->scheduled == epochs->started && (epochs->running.full || !full) &&
           atomic_load_explicit(&control->flipped_epoch, memory_order_relaxed) < epochs->started;
}

static uint64_t request(lull_heap *heap, bool full) {
    pthread_mutex_lock(&heap->lock);
    uint64_t epoch = running_cycle_serves(&heap->control, full)
                         ? heap->control.epochs.started
                         : lull_control_request(heap, (lull_request){full, LULL_BY_REQUEST}, false);
    pthread_mutex_unlock(&heap->lock);
    return epoch;
}

uint64_t lull_schedule(lull_heap *heap) { return request(heap, true); }

typedef struct {
    lull_heap *heap;
    uint64_t epoch; // 0: ask for one
    bool full, with_finalizers;
} cycle_wait;

// A request made here, in the native state, spares the cycle a wait for this thread.
static void *await_cycle(void *data) {
    cycle_wait *wait = data;
    if (!wait->epoch) wait->epoch = request(wait->heap, wait->full);
    lull_control_await(wait->heap, wait->epoch);
    if (wait->with_finalizers) lull_finalizers_await(&wait->heap->finalizers, wait->epoch);
    return NULL;
}

static uint64_t wait_for(lull_thread *self, uint64_t epoch, bool full) {
    cycle_wait wait = {self->heap, epoch, full, !self->finalizing};
    lull_call_native(self, await_cycle, &wait);
    return wait.epoch;
}

void lull_wait(lull_thread *self, uint64_t epoch) {
    lull_check_caller(self, __func__);
    pthread_mutex_lock(&self->heap->lock);
    bool asked_for = epoch && epoch <= self->heap->control.epochs.scheduled;
    pthread_mutex_unlock(&self->heap->lock);
    if (asked_for) wait_for(self, epoch, true);
}

uint64_t lull_collect(lull_thread *self) {
    lull_check_caller(self, __func__);
    return wait_for(self, 0, true);
}

uint64_t lull_collect_young(lull_thread *self) {
    lull_check_caller(self, __func__);
    return wait_for(self, 0, false);
}

void lull_disable(lull_thread *self) {
    lull_check_caller(self, __func__);
    lull_heap *heap = self->heap;
    pthread_mutex_lock(&heap->lock);
    heap->control.disabled++;
    lull_control_replan(heap);
    uint64_t epoch = heap->control.epochs.scheduled;
    pthread_mutex_unlock(&heap->lock);
    lull_thread_await_cycle(self, epoch);
}

void lull_enable(lull_thread *self) {
    lull_check_caller(self, __func__);
    lull_heap *heap = self->heap;
    pthread_mutex_lock(&heap->lock);
    if (heap->control.disabled)
        heap->control.disabled--;
    else
        lull_fail(LULL_WRONG_STATE, "lull_enable: no lull_disable is in force");
    lull_control_replan(heap);
    pthread_cond_signal(&heap->collector.wake); // the timer runs again
    pthread_mutex_unlock(&heap->lock);
}

static void *trim(void *data) {
    lull_core *core = data;
    lull_pool_age(&core->pool);
    lull_pool_release(&core->pool, 0);
    lull_chunks_trim(&core->chunks);
    return NULL;
}

void lull_trim(lull_thread *self) {
    lull_check_caller(self, __func__);
    lull_allocator_retire(&self->allocator);
    lull_call_native(self, trim, &self->heap->core);
}
