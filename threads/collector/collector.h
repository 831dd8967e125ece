// The collector thread. It runs the cycles, and between them the timer, inspections and the scavenger.
#ifndef LULL_THREADS_COLLECTOR_COLLECTOR_H
#define LULL_THREADS_COLLECTOR_COLLECTOR_H

#include "threads/collector/cycle.h"
#include "threads/collector/inspections.h"

typedef struct {
    lull_service service;
    lull_inspections inspections;
    const lull_mutators *mutators; // these two are fixed at the start
    lull_track *track;
    bool forked; // since its last step; these three: guard: the service
    lull_crew crew;
    lull_cycle cycle;
} lull_collector;

// collector starts zeroed. From now on its service may be woken, and it may be stopped.
void lull_collector_init(lull_collector *collector);
lull_result lull_collector_start(lull_collector *collector, const lull_mutators *mutators,
                                 const lull_settings *settings);
void lull_collector_after_fork(lull_collector *collector);
// Ends the thread and its workers, once no cycle is pending.
void lull_collector_stop(lull_collector *collector);

#endif
