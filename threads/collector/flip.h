// The start of a cycle: the one pause, and each thread's joining.
#ifndef LULL_THREADS_COLLECTOR_FLIP_H
#define LULL_THREADS_COLLECTOR_FLIP_H

#include "threads/collector/cycle_state.h"

// In stop-the-world mode it leaves the world stopped.
void lull_cycle_flip(lull_cycle *cycle);

#endif
