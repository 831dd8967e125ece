// Bins: for each shape, the lists of blocks that have free cells and no owner. The fullest are filled first, so that
// the emptiest get time to empty.
//
// Threads: a shape's lists, and the state of a block in them, are guarded by the lock that the shape hashes to.
// Their heads are atomic only so that an empty bin costs no lock.
#ifndef LULL_CORE_MEMORY_BINS_H
#define LULL_CORE_MEMORY_BINS_H

#include "base/lock.h"
#include "core/memory/block.h"

enum { LULL_BIN_LOCKS = 64 }; // several for each core that is likely to be refilling at once

typedef struct {
    const lull_arena *arena;
    struct {
        LULL_OWN_LINE lull_mutex lock;
    } stripes[LULL_BIN_LOCKS];
} lull_bins;

void lull_bins_init(lull_bins *bins, const lull_arena *arena);

// Lists blocks that the caller owns or is sweeping, each in the bin that it names.
void lull_bins_put(lull_bins *bins, const uint32_t *indexes, size_t count);

// The first of some blocks, linked by next, that the caller now owns; or LULL_NO_BLOCK. It stops at that many pages.
uint32_t lull_bins_take(lull_bins *bins, lull_shape *shape, uint32_t pages);

// Makes a block LULL_BLOCK_FULL for its sweeper. False if a thread owns it.
bool lull_bins_withdraw(lull_bins *bins, uint32_t index);

#endif
