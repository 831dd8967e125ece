#include "stats/histogram.h"

enum { SUB_BITS = LULL_HISTOGRAM_SUB_BITS, SUB_BUCKETS = 1 << SUB_BITS };

static size_t bucket_of(uint64_t value) {
    unsigned shift = 63 - SUB_BITS - (unsigned)__builtin_clzll(value | SUB_BUCKETS);
    return ((size_t)shift << SUB_BITS) + (value >> shift);
}

static int64_t middle_of(size_t bucket) {
    size_t shift = bucket < SUB_BUCKETS ? 0 : (bucket >> SUB_BITS) - 1;
    uint64_t lowest = (uint64_t)(bucket - (shift << SUB_BITS)) << shift;
    return (int64_t)(lowest + (UINT64_C(1) << shift) / 2);
}

static uint64_t count_in(const lull_histogram *histogram, size_t bucket) {
    return atomic_load_explicit(&histogram->counts[bucket], memory_order_relaxed);
}

static int64_t max_of(const lull_histogram *histogram) {
    return atomic_load_explicit(&histogram->max, memory_order_relaxed);
}

static void add_totals(lull_histogram *histogram, int64_t total, int64_t max) {
    atomic_fetch_add_explicit(&histogram->total, total, memory_order_relaxed);
    int64_t seen = max_of(histogram);
    while (seen < max && !atomic_compare_exchange_weak_explicit(&histogram->max, &seen, max, memory_order_relaxed,
                                                                memory_order_relaxed)) {
    }
}

void lull_histogram_add(lull_histogram *histogram, int64_t value) {
    if (value < 0) value = 0;
    add_totals(histogram, value, value);
    atomic_fetch_add_explicit(&histogram->counts[bucket_of((uint64_t)value)], 1, memory_order_relaxed);
}

void lull_histogram_merge(lull_histogram *into, const lull_histogram *from) {
    for (size_t i = 0; i < LULL_HISTOGRAM_BUCKETS; i++) {
        uint64_t count = count_in(from, i);
        if (count) atomic_fetch_add_explicit(&into->counts[i], count, memory_order_relaxed);
    }
    add_totals(into, atomic_load_explicit(&from->total, memory_order_relaxed), max_of(from));
}

uint64_t lull_histogram_count(const lull_histogram *histogram) {
    uint64_t count = 0;
    for (size_t i = 0; i < LULL_HISTOGRAM_BUCKETS; i++) count += count_in(histogram, i);
    return count;
}

int64_t lull_histogram_at_rank(const lull_histogram *histogram, uint64_t rank) {
    int64_t max = max_of(histogram);
    if (rank >= lull_histogram_count(histogram)) return max;
    size_t bucket = 0;
    for (uint64_t seen = count_in(histogram, 0); seen < rank;) seen += count_in(histogram, ++bucket);
    return middle_of(bucket) < max ? middle_of(bucket) : max;
}

static int64_t at_permille(const lull_histogram *histogram, uint64_t count, uint64_t permille) {
    return lull_histogram_at_rank(histogram, (count * permille + 999) / 1000);
}

void lull_histogram_summarize(const lull_histogram *histogram, lull_summary *out) {
    out->count = lull_histogram_count(histogram);
    out->p50_ns = at_permille(histogram, out->count, 500);
    out->p99_ns = at_permille(histogram, out->count, 990);
    out->p999_ns = at_permille(histogram, out->count, 999);
    out->max_ns = max_of(histogram);
    out->total_ns = atomic_load_explicit(&histogram->total, memory_order_relaxed);
}
