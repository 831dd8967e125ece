// A histogram of durations that any thread may add to without a lock.
//
// Each power of two is cut into 64 buckets and a bucket stands for its middle, so a percentile is within
// 1/128 of a real sample. Values under 128 are exact, and so are the count, total and maximum.
#ifndef LULL_STATS_HISTOGRAM_H
#define LULL_STATS_HISTOGRAM_H

#include <lull/stats.h>
#include <stdatomic.h>

enum {
    LULL_HISTOGRAM_SUB_BITS = 6,
    LULL_HISTOGRAM_BUCKETS = (64 - LULL_HISTOGRAM_SUB_BITS) << LULL_HISTOGRAM_SUB_BITS,
};

// All zero is empty. Every access is relaxed: the fields publish nothing, and a reader beside a writer
// may see a sample in one of them before another.
typedef struct {
    _Atomic int64_t total, max;
    _Atomic uint64_t counts[LULL_HISTOGRAM_BUCKETS];
} lull_histogram;

void lull_histogram_add(lull_histogram *histogram, int64_t value); // a negative value counts as 0
void lull_histogram_merge(lull_histogram *into, const lull_histogram *from);

uint64_t lull_histogram_count(const lull_histogram *histogram);
// The rank-th smallest sample, from 1; the maximum if there are no more than rank.
int64_t lull_histogram_at_rank(const lull_histogram *histogram, uint64_t rank);
// Percentiles are by nearest rank: the smallest sample that at least that share of all do not exceed.
void lull_histogram_summarize(const lull_histogram *histogram, lull_summary *out);

#endif
