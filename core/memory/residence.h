// Which free pages are resident: paging them in ahead of their use, and giving them back. The system's part of either
// is done outside the pool's lock.
#ifndef LULL_CORE_MEMORY_RESIDENCE_H
#define LULL_CORE_MEMORY_RESIDENCE_H

#include "core/memory/page_pool.h"

// Pages in some of the next ready_bytes that will be taken. False once all are in.
bool lull_pool_prefault(lull_page_pool *pool, int64_t ready_bytes);

void lull_pool_age(lull_page_pool *pool);

// Gives back aged pages, but none of the next ready_bytes that will be taken.
void lull_pool_release(lull_page_pool *pool, int64_t ready_bytes);

void lull_pool_release_excess(lull_page_pool *pool);

// After anything that makes more resident: free pages must not take the heap past its limit. The margin spares a heap
// at its limit a system call for each block.
static inline void lull_pool_heed_limit(lull_page_pool *pool) {
    int64_t limit_bytes = lull_counter(&pool->ledger->limit_bytes),
            margin_bytes = limit_bytes / 64 + LULL_TRACT_BYTES / 2;
    if (LULL_RARELY(lull_ledger_committed_bytes(pool->ledger) - margin_bytes > limit_bytes) &&
        lull_pool_ready_bytes(pool) > margin_bytes / 2)
        lull_pool_release_excess(pool);
}

#endif
