// One collection, young or full, concurrent or not.
#ifndef LULL_THREADS_COLLECTOR_CYCLE_H
#define LULL_THREADS_COLLECTOR_CYCLE_H

#include "threads/collector/cycle_state.h"

void lull_cycle_init(lull_cycle *cycle, const lull_mutators *mutators, lull_crew *crew, lull_track *track,
                     bool stop_the_world);

// In a child of fork. The next run goes on with the cycle that was interrupted, if there was one.
void lull_cycle_after_fork(lull_cycle *cycle);

// On the collector thread, with no lock held. False if none was asked for.
bool lull_cycle_run_next(lull_cycle *cycle);

// The same in two halves, for a led heap: as far as opening the sweep, and the rest. Each is false if there was nothing
// to do.
bool lull_cycle_begin_next(lull_cycle *cycle);
bool lull_cycle_finish(lull_cycle *cycle);

#endif
