// Snapshots of a heap's counters.
#include "api/heap.h"

bool lull_last_cycle(const lull_heap *heap, lull_cycle_info *out) {
    *out = lull_control_last_cycle(heap->control);
    return out->epoch;
}

static void add_unreported(lull_member *member, void *bytes) {
    *(int64_t *)bytes += lull_counter(&lull_thread_of(member)->allocator.unreported_bytes);
}

void lull_heap_stats(const lull_heap *heap, lull_stats *out) {
    lull_heap *locked = lull_heap_to_lock(heap);
    const lull_ledger *ledger = &heap->memory.ledger;
    lull_control_read(heap->control, out);
    lull_finalizer_queues_read(&locked->finalizer_queues, out);
    out->collector_ns += out->destructor_ns;

    int64_t freed_bytes = lull_counter(&ledger->freed_bytes);
    out->allocated_bytes = lull_counter(&ledger->allocated_bytes);
    lull_world_each(&locked->world, add_unreported, &out->allocated_bytes);
    out->heap_bytes = out->allocated_bytes - freed_bytes;
    out->footprint_bytes = lull_ledger_footprint_bytes(ledger);
    out->limit_bytes = lull_counter(&ledger->limit_bytes);
    out->committed_bytes = lull_ledger_committed_bytes(ledger);
    out->application_ns = lull_now_ns() - heap->created_ns;
}
