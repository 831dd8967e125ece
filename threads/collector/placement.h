// Keeps the collector and its workers off the cores that mutators are running on, and on those that the operator
// allows.
//
// Linux often wakes a thread on its waker's core though another is idle, above all in a virtual machine.
// That costs the mutator a scheduler slice, so the collector narrows its own affinity and its workers'.
// It never changes that of a program's thread.
//
// Threads: the collector's, or a leader's that has its turn. A leader is never moved.
#ifndef LULL_THREADS_COLLECTOR_PLACEMENT_H
#define LULL_THREADS_COLLECTOR_PLACEMENT_H

#include "base/service.h"
#include "safepoint/world.h"

typedef struct {
    lull_service *witness;
    cpu_set_t allowed; // the witness's cores, as last seen
    cpu_set_t current; // the collector's affinity; empty before its first look
} lull_placement;

void lull_placement_init(lull_placement *placement, lull_service *witness);

// Learns whether the operator has moved the process, or the collector alone.
void lull_placement_heed_operator(lull_placement *placement);

// Moves the collector to the idle cores or, if there is none, lets it run on all. Returns how many there are.
unsigned lull_placement_update(lull_placement *placement, lull_world *world);

// Where a worker should run: as the collector, but not on its core.
cpu_set_t lull_placement_for_workers(const lull_placement *placement);

#endif
