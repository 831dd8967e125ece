// One run of the workload, in a process of its own so that no trial inherits another's heap.
//
// The load is open: arrival times are fixed beforehand, and a request's latency counts from its arrival,
// however late its thread got to it. So one long delay is charged to every request that it held up.
#ifndef LULL_TOOLS_LAB_TRIAL_H
#define LULL_TOOLS_LAB_TRIAL_H

#include "plan.h"
#include "stats/histogram.h"

typedef struct {
    lull_histogram latency;
    // Requests still waiting at twice the trial's length. Each counts with the time that it had waited.
    uint64_t unserved;
    int64_t collector_ns, measured_ns;
} trial;

// Writes the trace, if there is a collector, to that file of directory. Dies if the trial fails.
// out is all zero.
void trial_run(const configuration *of, uint64_t seed, const char *directory, const char *trace, trial *out);

#endif
