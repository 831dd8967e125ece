// Snapshots of a heap's counters.
#include "api/heap.h"

bool lull_last_cycle(const lull_heap *heap, lull_cycle_info *out) {
    *out = lull_control_last_cycle(heap->control);
    return out->epoch;
}

typedef struct {
    int64_t handed_out, used;
} byte_counts;

static void add_thread(lull_member *member, void *data) {
    byte_counts *bytes = data;
    const lull_thread *thread = lull_thread_of(member);
    bytes->handed_out += lull_counter(&thread->allocator.unreported_bytes);
    bytes->used += lull_counter(&thread->allocator.used_bytes);
}

// The sum misses a thread that is just leaving, but counts nothing twice, so the highest so far is the best.
static int64_t never_falling(_Atomic int64_t *shown, int64_t bytes) {
    int64_t most = lull_counter(shown);
    while (most < bytes &&
           !atomic_compare_exchange_weak_explicit(shown, &most, bytes, memory_order_relaxed, memory_order_relaxed)) {
    }
    return lull_most(most, bytes);
}

void lull_heap_stats(const lull_heap *heap, lull_stats *out) {
    lull_heap *locked = lull_heap_to_lock(heap);
    const lull_ledger *ledger = &heap->memory.ledger;
    lull_control_read(heap->control, out);
    lull_finalizer_queues_read(&locked->finalizer_queues, out);
    out->collector_ns += out->destructor_ns;

    int64_t freed_bytes = lull_counter(&ledger->freed_bytes);
    byte_counts bytes = {lull_counter(&ledger->allocated_bytes), lull_counter(&ledger->departed_bytes)};
    lull_world_each(&locked->world, add_thread, &bytes);
    const lull_thread *self = lull_current(heap);
    if (self && !lull_member_is_native(&self->member)) bytes.used += lull_allocator_bytes_in_runs(&self->allocator);
    out->allocated_bytes = never_falling(&locked->shown_allocated_bytes, bytes.used);
    out->heap_bytes = bytes.handed_out - freed_bytes;
    out->footprint_bytes = lull_ledger_footprint_bytes(ledger);
    out->limit_bytes = lull_counter(&ledger->limit_bytes);
    out->committed_bytes = lull_ledger_committed_bytes(ledger);
    out->application_ns = lull_now_ns() - heap->created_ns;
}
