// An index of free pages that finds the lowest run of a given length in logarithmic time. It is a binary tree over
// words of 64 pages, in which each node knows its longest run and the runs at its two ends.
//
// Threads: guarded by its owner.
#ifndef LULL_CORE_MEMORY_FIRST_FIT_H
#define LULL_CORE_MEMORY_FIRST_FIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LULL_NO_FIT UINT32_MAX

// It starts zeroed.
typedef struct {
    size_t leaves; // a power of two, or 0
    uint64_t *words;
    struct lull_fit_node *nodes; // the root is at 1, and the leaves follow the inner nodes
} lull_first_fit;

void lull_fit_destroy(lull_first_fit *fit);

// Makes room for that many words, in which no page is free. False when out of memory.
bool lull_fit_grow(lull_first_fit *fit, size_t words);

void lull_fit_set(lull_first_fit *fit, size_t word, uint64_t free);

// The first page of the lowest run of at least count, or LULL_NO_FIT.
uint32_t lull_fit_find(const lull_first_fit *fit, uint32_t count);

// How many pages in a row are free from first on, or before end; at most most.
uint32_t lull_fit_run_from(const lull_first_fit *fit, uint32_t first, uint32_t most);
uint32_t lull_fit_run_before(const lull_first_fit *fit, uint32_t end, uint32_t most);

static inline unsigned lull_low_ones(uint64_t bits) { return ~bits ? (unsigned)__builtin_ctzll(~bits) : 64; }

static inline uint64_t lull_low_bits(size_t count) { return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX; }

#endif
