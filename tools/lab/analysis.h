// Figures from a recording. Everything here is exact: it works on the events, not on histograms.
#ifndef LULL_TOOLS_LAB_ANALYSIS_H
#define LULL_TOOLS_LAB_ANALYSIS_H

#include "recording.h"

typedef LIST(int64_t) lengths; // ascending; the caller frees items
lengths delay_lengths(const recording *run, lull_delay_kind kind);
lengths span_lengths(const recording *run);
lengths safepoint_lengths(const recording *run);
void sort_lengths(lengths of);
lull_summary summary_of(lengths of);

// The rank, from 1, that all but one in `one_in` of count samples do not exceed: one_in 1000 is p99.9.
uint64_t rank_for(uint64_t count, double one_in);

// Minimum mutator utilisation: the least share of any window of that length that any one thread had for
// itself. Windows lie within the run; a longer one is taken as the whole run.
double minimum_utilisation(const recording *run, int64_t window_ns);

enum { WORST_COUNT = 10 };
typedef struct {
    const track *thread;
    const slice *slice;
} found_slice;
// The longest first. Each returns how many.
size_t worst_delays(const recording *run, found_slice out[WORST_COUNT]);
size_t slowest_spans(const recording *run, found_slice out[WORST_COUNT]);

// Each is NULL if the recording does not hold one.
const slice *cycle_of(const recording *run, const slice *delay);
const slice *stop_of(const recording *run, const slice *pause);
const slice *span_around(found_slice found); // the shortest that holds the whole delay

// Where a pause went: waiting for the last thread, in the stop itself, or after it had ended.
typedef enum { PART_WAITING, PART_STOPPED, PART_AFTER } pause_part;
pause_part largest_part(const slice *pause, const slice *stop, int64_t *ns);

found_slice inspection_during(const recording *run, const slice *stop); // its slice is NULL if there is none
bool overlaps_a_cycle(const recording *run, const slice *span);

int64_t peak_heap_bytes(const recording *run);

#endif
