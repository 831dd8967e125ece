// Snapshots of a heap's counters.
#include <string.h>

#include "api/heap.h"

bool lull_last_cycle(const lull_heap *heap, lull_cycle_info *out) {
    lull_heap *locked = lull_heap_to_lock(heap);
    pthread_mutex_lock(&locked->lock);
    *out = heap->history.last;
    pthread_mutex_lock(&locked->finalizers.lock);
    if (heap->finalizers.finalized_epoch == out->epoch) out->finalized_ns = heap->finalizers.finalized_ns;
    pthread_mutex_unlock(&locked->finalizers.lock);
    pthread_mutex_unlock(&locked->lock);
    return out->epoch;
}

static void add_unreported(lull_member *member, void *bytes) {
    *(int64_t *)bytes += lull_counter(&lull_thread_of(member)->allocator.unreported_bytes);
}

static void read_counters(lull_heap *heap, lull_stats *out) {
    const lull_ledger *ledger = &heap->core.ledger;
    int64_t freed_bytes = lull_counter(&ledger->freed_bytes);
    out->allocated_bytes = lull_counter(&ledger->allocated_bytes);
    lull_world_each(&heap->world, add_unreported, &out->allocated_bytes);
    out->heap_bytes = out->allocated_bytes - freed_bytes;
    out->footprint_bytes = lull_counter(&ledger->footprint_bytes);
    out->limit_bytes = lull_counter(&ledger->limit_bytes);
    out->committed_bytes = lull_pool_committed_bytes(&heap->core.pool);
    out->external_bytes = lull_counter(&heap->control.external_bytes);
    out->finalizers_queued = (uint64_t)lull_counter(&heap->finalizers.queued_count);
    out->finalizers_run = (uint64_t)lull_counter(&heap->finalizers.run_count);
    out->destructor_ns = lull_counter(&heap->finalizers.run_ns);
    out->collector_ns += out->destructor_ns;
    out->application_ns = lull_now_ns() - heap->created_ns;
}

void lull_heap_stats(const lull_heap *heap, lull_stats *out) {
    lull_heap *locked = lull_heap_to_lock(heap);
    const lull_control *control = &heap->control;
    const lull_history *history = &heap->history;
    pthread_mutex_lock(&locked->lock);
    *out = (lull_stats){
        .running = control->epochs.started > control->epochs.finished,
        .enabled = !control->disabled,
        .runs = control->epochs.finished,
        .full_runs = history->full_runs,
        .collected = history->collected,
        .threads = heap->program_threads,
        .live_bytes = lull_add_saturating(control->marked_bytes, control->live_external_bytes),
        .trigger_bytes = control->target.trigger_bytes,
        .target_bytes = control->target.target_bytes,
        .collector_ns = history->cycle_ns,
        .free_ns = history->sweep_ns,
    };
    memcpy(out->runs_by_cause, history->runs_by_cause, sizeof out->runs_by_cause);
    pthread_mutex_unlock(&locked->lock);
    read_counters(locked, out);
}
