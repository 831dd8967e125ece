// Taking a cycle's snapshot: the one pause, and each thread's joining.
#ifndef LULL_THREADS_COLLECTOR_FLIP_H
#define LULL_THREADS_COLLECTOR_FLIP_H

#include "threads/collector/cycle_state.h"

// In stop-the-world mode it leaves the world stopped.
void lull_cycle_flip(lull_cycle *cycle);

// With the world stopped and no marker active: takes a new snapshot for the same cycle. See lull_marking_restart.
void lull_cycle_flip_again(lull_cycle *cycle, bool after_fork);

#endif
