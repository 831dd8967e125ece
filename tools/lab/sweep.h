// Runs a plan's trials and gathers their figures.
#ifndef LULL_TOOLS_LAB_SWEEP_H
#define LULL_TOOLS_LAB_SWEEP_H

#include "recording.h"
#include "trial.h"

typedef enum {
    P50,
    P99,
    P999,
    LATENCY_MAX,
    REQUESTS,
    UNSERVED,
    WORST_DELAY, // this one and the rest need a collector
    CYCLES,
    FULL_CYCLES,
    PEAK_HEAP,
    COLLECTOR_SHARE,
    METRICS,
} metric;

typedef struct {
    trial trial;
    double figures[METRICS];
} repeat;

typedef struct {
    const configuration *of;
    char *stem; // of its files' names
    repeat *repeats;
    spread figures[METRICS];
    recording *typical; // the repeat with the median p99.9; NULL with no collector
} outcome;

typedef struct {
    const plan *plan;
    LIST(outcome) outcomes; // one for each configuration
} sweep;

// Shows progress on standard error. Leaves each typical repeat's trace in the plan's directory.
sweep sweep_run(const plan *planned);
void sweep_free(sweep *done);

#endif
