// The collector thread. It runs the cycles, and between them the timer and the care of free memory.
#ifndef LULL_THREADS_COLLECTOR_COLLECTOR_H
#define LULL_THREADS_COLLECTOR_COLLECTOR_H

#include "core/marking/marker.h"
#include "core/marking/snapshot_log.h"
#include "stats/recorder.h"
#include "threads/collector/placement.h"

typedef struct {
    pthread_t thread;
    pthread_cond_t wake;                 // with heap->lock
    bool started, quitting;              // guard: heap->lock
    struct lull_inspection *inspections; // guard: heap->lock
    _Atomic bool wants_prefault;         // set under heap->lock; relaxed: spares mutators that lock

    _Atomic bool crowded;  // mutators have every core; relaxed: a hint to assist
    _Atomic bool assisted; // since the collector last looked; relaxed: a hint to rest

    // What the threads' duties count. Relaxed: the duties' own count orders them.
    _Atomic int64_t stack_roots, callback_roots;

    // Guard: the collector thread, or the thread that runs the flip for it.
    lull_track *track;
    lull_placement placement;
    int64_t tidy_ns, tidy_allocated_bytes;
    lull_snapshot_log log;
    lull_marker marker;
} lull_collector;

lull_result lull_collector_start(lull_heap *heap);
// Ends the thread once no cycle is pending.
void lull_collector_stop(lull_heap *heap);

// Asks for memory to be paged in, if the mutators are about to run out of it.
void lull_collector_keep_memory_ready(lull_heap *heap);

#endif
