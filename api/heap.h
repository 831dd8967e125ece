// The whole of a heap. Only api/ sees it, and hands each part the others that it needs.
//
// Locks are taken in this order, and any may be skipped:
//   the listeners, the reporter, the recorder, the control, the finalizer queues, the deferred frees, the inspections,
//   the world, the fiber lists or the root ranges or a table's stripe or the finalizer table or a bridge or the
//   bridges, the other locks of
//   core/, a service, its witness, the process-wide locks of base/.
#ifndef LULL_API_HEAP_H
#define LULL_API_HEAP_H

#include "api/heap_files.h"
#include "threads/collector/collector.h"
#include "threads/services/finalizer_thread.h"
#include "threads/services/reporter.h"

// Each part names its own guards. The other fields are fixed at creation.
struct lull_heap {
    lull_memory memory;
    lull_marking marking;
    LULL_OWN_LINE lull_sweep sweep;
    lull_finalizer_table finalizer_table;
    lull_intern_sets intern_sets;
    LULL_OWN_LINE lull_world world;

    LULL_OWN_LINE lull_control *control;
    int64_t created_ns;
    _Atomic int64_t detach_checks_ns;      // a relaxed counter
    _Atomic int64_t shown_allocated_bytes; // the most that statistics have given; relaxed: stands alone
    char name[LULL_HEAP_NAME_BYTES];
    lull_mutators mutators;
    lull_scavenger scavenger;
    lull_assists assists;
    LULL_OWN_LINE lull_deferred deferred;
    lull_finalizer_queues finalizer_queues;
    lull_root_set roots;
    lull_bridges bridges;

    LULL_OWN_LINE struct cds_list_head link; // guard: the lock in fork.c
    lull_service witness;
    LULL_OWN_LINE lull_collector collector;
    lull_finalizer_thread finalizer_thread;
    LULL_OWN_LINE lull_reporter reporter;
    lull_profile profile;
    lull_heap_files files;
};

// Calls that only read take a const heap, and still need its locks.
static inline lull_heap *lull_heap_to_lock(const lull_heap *heap) { return (lull_heap *)(uintptr_t)heap; }

// For a call that any thread may make, and that blocks.
static inline void lull_call_unmanaged(const lull_heap *heap, void *(*fn)(void *), void *data) {
    lull_thread *self = lull_current(heap);
    if (self && !lull_member_is_native(&self->member))
        lull_call_native(self, fn, data);
    else
        fn(data);
}

#endif
