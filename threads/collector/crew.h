// Who does a cycle's marking and sweeping: the collector, workers on idle cores, or the mutators.
#ifndef LULL_THREADS_COLLECTOR_CREW_H
#define LULL_THREADS_COLLECTOR_CREW_H

#include "core/memory/sweep.h"

// For the collector: until no marker is active and no work is left.
void lull_crew_mark(lull_heap *heap);
lull_sweep_totals lull_crew_sweep(lull_heap *heap);

// For a mutator: one short slice of whatever the cycle is doing. False if there was none to take.
bool lull_assist(lull_thread *self);

// For a mutator that allocates during a paced cycle: assists if it has outrun the cycle, or if the
// collector has no core of its own.
void lull_assist_if_due(lull_thread *self);

#endif
