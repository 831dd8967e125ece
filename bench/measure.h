// One run of one workload, in a process of its own.
#ifndef LULL_BENCH_MEASURE_H
#define LULL_BENCH_MEASURE_H

#include "catalogue.h"

typedef struct {
    double of[FIGURE_COUNT]; // NAN where there is none
} figures;

// folder holds the built programs. A run that fails, hangs or prints a wrong checksum ends the program.
figures measure(const char *folder, const benchmark *work, collector_id on);

#endif
