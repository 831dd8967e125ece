// The parts of `make bench-scaling`. Each prints one table, and gives every measurement a heap of its own.
#ifndef LULL_BENCH_SCALING_PARTS_H
#define LULL_BENCH_SCALING_PARTS_H

#include "bench/workload.h"
#include "tools/lab/util.h"

#define MIB (INT64_C(1) << 20)

typedef LIST(int64_t) size_list;
extern size_list live_sizes; // in bytes, for scale_heap; set before any part runs

void scale_heap(void);
void scale_threads(void);
void scale_young(void);
void scale_phases(void);
void scale_idle(void);
void scale_growth(void);
void scale_roots(void);

lull_stats heap_stats(void);
lull_cycle_info last_cycle(void);
void heap_end(void); // undoes gc_start

#endif
