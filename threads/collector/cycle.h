// One collection, young or full, concurrent or not.
#ifndef LULL_THREADS_COLLECTOR_CYCLE_H
#define LULL_THREADS_COLLECTOR_CYCLE_H

#include "policy/schedule.h"

// On the collector thread, with no lock held.
void lull_cycle_run(lull_heap *heap, uint64_t epoch, lull_request request);

#endif
