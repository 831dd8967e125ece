// Keeps the service's threads off the cores that mutators are running on.
//
// Linux often wakes a thread on its waker's core though another is idle, above all in a virtual machine.
// That costs the mutator a scheduler slice, so the collector narrows its own affinity and its workers'.
// It never changes that of a program's thread.
//
// Threads: the collector's alone.
#ifndef LULL_THREADS_COLLECTOR_PLACEMENT_H
#define LULL_THREADS_COLLECTOR_PLACEMENT_H

#include <sched.h>

#include "safepoint/world.h"

typedef struct {
    cpu_set_t allowed; // what the collector was given, at its start or since by somebody else
    cpu_set_t current; // its affinity
} lull_placement;

void lull_placement_init(lull_placement *placement);

// Moves the collector to the idle cores or, if there is none, lets it run on all. Returns how many there are.
unsigned lull_placement_update(lull_placement *placement, lull_world *world);

// Where a worker should run: as the collector, but not on its core.
cpu_set_t lull_placement_for_workers(const lull_placement *placement);

// Gives the collector all its cores back, as a thread that it starts would inherit the few.
void lull_placement_widen(lull_placement *placement);

#endif
