// Bins: for each type and size class, the list of blocks that have free cells and no owner.
//
// Threads: a list, and the state of a block in it, are guarded by the lock that the bin hashes to.
// Its head is atomic only so that an empty bin costs no lock.
#ifndef LULL_CORE_MEMORY_BINS_H
#define LULL_CORE_MEMORY_BINS_H

#include "core/memory/types.h"

enum { LULL_BIN_LOCKS = 64 }; // several for each core that is likely to be refilling at once

typedef struct {
    lull_block *blocks;
    struct {
        LULL_OWN_LINE lull_mutex lock;
    } stripes[LULL_BIN_LOCKS];
} lull_bins;

void lull_bins_init(lull_bins *bins, const lull_arena *arena);

// Lists blocks that the caller owns or is sweeping.
void lull_bins_put(lull_bins *bins, const uint32_t *indexes, unsigned count);

// The first of up to most blocks, linked by next, that the caller now owns; or LULL_NO_BLOCK.
uint32_t lull_bins_take(lull_bins *bins, lull_type_info *type, unsigned size_class, unsigned most);

// Makes a block LULL_BLOCK_FULL for its sweeper. False if a thread owns it.
bool lull_bins_withdraw(lull_bins *bins, uint32_t index);

#endif
