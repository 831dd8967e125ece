// The phases of a cycle that decide what is alive.
#ifndef LULL_THREADS_COLLECTOR_TRACING_H
#define LULL_THREADS_COLLECTOR_TRACING_H

#include "threads/collector/cycle_state.h"

// Marks all that was reachable at the flip.
void lull_cycle_mark(lull_cycle *cycle);

// Clears weak references, chooses the finalizers to run, and marks what those are given.
void lull_cycle_settle(lull_cycle *cycle);

#endif
