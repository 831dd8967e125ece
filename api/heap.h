// The whole of a heap. Locks are taken in the order: heap, finalizers, world, then those of the core.
#ifndef LULL_API_HEAP_H
#define LULL_API_HEAP_H

#include "threads/collector/collector.h"
#include "threads/collector/workers.h"
#include "threads/control/control.h"
#include "threads/control/deferred.h"
#include "threads/mutator/thread.h"
#include "threads/services/finalizers.h"
#include "threads/services/reporter.h"

// The finished cycles.
typedef struct {
    lull_cycle_info last;
    uint64_t full_runs, collected, runs_by_cause[LULL_BY_LIMIT + 1];
    int64_t cycle_ns, sweep_ns;
} lull_history;

// Each part names its own guards.
struct lull_heap {
    lull_core core;
    lull_recorder *recorder; // these four are fixed at creation
    bool stop_the_world;
    int64_t stress, created_ns;

    LULL_OWN_LINE pthread_mutex_t lock;
    lull_settings settings;   // guard: lock
    lull_history history;     // guard: lock
    unsigned program_threads; // guard: lock
    lull_control control;

    LULL_OWN_LINE lull_world world;
    LULL_OWN_LINE lull_sweep sweep;
    LULL_OWN_LINE lull_root_ranges ranges;
    lull_handles handles;
    lull_fibers fibers;
    lull_deferred deferred;
    lull_finalizer_table finalizer_table;
    lull_finalizers finalizers;
    lull_workers workers;
    lull_collector collector;
    lull_reporter reporter;
};

// Calls that only read take a const heap, and still need its locks.
static inline lull_heap *lull_heap_to_lock(const lull_heap *heap) { return (lull_heap *)(uintptr_t)heap; }

#endif
