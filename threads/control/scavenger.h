// The care of free memory: paging it in ahead of the mutators, and giving back what they leave unused.
#ifndef LULL_THREADS_CONTROL_SCAVENGER_H
#define LULL_THREADS_CONTROL_SCAVENGER_H

#include "core/marking/marking.h"
#include "stats/recorder.h"

typedef struct {
    lull_marking *marking; // these two are fixed
    lull_service *collector;
    _Atomic int64_t ready_bytes; // how much free memory to keep paged in; relaxed: a hint
    _Atomic bool wants_prefault; // relaxed: the collector's alarm orders it

    // Guard: the collector.
    int64_t release_ns; // LULL_NEVER while there is nothing to give back
    int64_t allocated_bytes;
    unsigned idle_rounds;
} lull_scavenger;

void lull_scavenger_init(lull_scavenger *scavenger, lull_marking *marking, lull_service *collector);

// Fits the memory that is kept ready to the size of the heap.
void lull_scavenger_replan(lull_scavenger *scavenger);

// For a mutator: asks for memory to be paged in, if they are about to run out of it.
void lull_scavenger_keep_ready(lull_scavenger *scavenger);

// For any thread: gives back all free memory now.
void lull_scavenger_trim(lull_scavenger *scavenger);

// For the collector. Each does one short step, so that a cycle does not wait long.
void lull_scavenger_prefault(lull_scavenger *scavenger, lull_track *track);
void lull_scavenger_release(lull_scavenger *scavenger, lull_track *track);
// For the collector, once there may be more free memory.
void lull_scavenger_plan_release(lull_scavenger *scavenger);

#endif
