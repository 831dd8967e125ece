// Who does a cycle's marking and sweeping: the collector, workers on idle cores, or the mutators.
#ifndef LULL_THREADS_TRACING_H
#define LULL_THREADS_TRACING_H

#include "core/sweep.h"

// For the collector: until no marker is active and no work is left.
void lull_trace_until_quiet(lull_heap *heap);
lull_sweep_totals lull_sweep_until_done(lull_heap *heap);

// For a mutator: one short slice of whatever the cycle is doing. False if there was none to take.
bool lull_assist(lull_thread *self);

// For a mutator that has outrun the cycle. If it cannot help, the collector may be waiting for its core.
void lull_assist_or_yield(lull_thread *self);

#endif
