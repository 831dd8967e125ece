// The collector thread. It runs the cycles, and between them the timer, inspections and the scavenger.
#ifndef LULL_THREADS_COLLECTOR_COLLECTOR_H
#define LULL_THREADS_COLLECTOR_COLLECTOR_H

#include "threads/collector/cycle.h"
#include "threads/collector/inspections.h"

typedef struct {
    lull_service service;
    lull_inspections inspections;
    const lull_mutators *mutators;   // these two are fixed at the start
    lull_track *track, *cycle_track; // the same, unless the heap is led
    // In a led heap, this guards the rest in place of the service. A leader holds it through a stop, so it is no
    // section.
    pthread_mutex_t turn;
    bool has_unplanned_release; // a leader has swept since its last step
    bool forked;                // since its last step
    lull_crew crew;
    lull_cycle cycle;
} lull_collector;

// collector starts zeroed. From now on its service may be woken, and it may be stopped.
void lull_collector_init(lull_collector *collector);
// In a led heap the thread starts only once it is of use.
lull_result lull_collector_start(lull_collector *collector, const lull_mutators *mutators,
                                 const lull_settings *settings);
void lull_collector_after_fork(lull_collector *collector);
// See api/leading.h.
void lull_collector_finish_led_cycle(lull_collector *collector);
void lull_collector_prepare_to_lead(lull_collector *collector);
void lull_collector_lead(lull_collector *collector, bool collects);
void lull_collector_hand_over_sweep(lull_collector *collector);

// Ends the thread and its workers, once no cycle is pending.
void lull_collector_stop(lull_collector *collector);

#endif
