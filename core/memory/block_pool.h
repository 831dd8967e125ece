// The free blocks. The lowest are reused first, which keeps the heap compact and its young end in cache.
//
// POOL-BLANK: a free block's side bytes are zero.
#ifndef LULL_CORE_MEMORY_BLOCK_POOL_H
#define LULL_CORE_MEMORY_BLOCK_POOL_H

#include "base/lock.h"
#include "core/memory/arena.h"

enum { LULL_GROUP_BLOCKS = 64 };

// Neighbouring blocks, a bit for each.
typedef struct {
    uint64_t free;
    uint64_t resident; // handed out or paged in, and not given back since
    uint64_t aged;     // free ever since the last lull_pool_age
} lull_block_group;

typedef struct {
    const lull_arena *arena;
    lull_mutex lock;
    lull_block_group *groups; // guard: lock
    size_t first_free_group;  // none below it has a free block; guard: lock
    int64_t releasing_count;  // taken out while they are given back; guard: lock
    // Written under the lock; relaxed reads are estimates.
    _Atomic uint32_t frontier; // blocks from here on have never been opened
    _Atomic int64_t resident_count, free_resident_count;
    _Atomic bool sparse; // relaxed: blocks are mostly empty, so huge pages would be wasted
} lull_block_pool;

bool lull_pool_init(lull_block_pool *pool, const lull_arena *arena);
void lull_pool_destroy(lull_block_pool *pool);

// Takes up to count blocks, and returns how many.
unsigned lull_pool_take(lull_block_pool *pool, uint32_t *blocks, unsigned count);
void lull_pool_put(lull_block_pool *pool, const uint32_t *blocks, unsigned count);

// The first of count neighbouring blocks, or LULL_NO_BLOCK.
uint32_t lull_pool_take_span(lull_block_pool *pool, size_t count);
void lull_pool_put_span(lull_block_pool *pool, uint32_t first, size_t count);

// Pages in some of the next ready_bytes that will be taken, outside the lock. False once all are in.
bool lull_pool_prefault(lull_block_pool *pool, int64_t ready_bytes);

// Gives back aged blocks, outside the lock, but none of the next ready_bytes that will be taken.
void lull_pool_release(lull_block_pool *pool, int64_t ready_bytes);
void lull_pool_age(lull_block_pool *pool);

static inline uint32_t lull_pool_frontier(const lull_block_pool *pool) {
    return atomic_load_explicit(&pool->frontier, memory_order_relaxed);
}

static inline int64_t lull_pool_committed_bytes(const lull_block_pool *pool) {
    return atomic_load_explicit(&pool->resident_count, memory_order_relaxed) * LULL_BLOCK_BYTES;
}

// Free memory that can be used without a page fault.
static inline int64_t lull_pool_ready_bytes(const lull_block_pool *pool) {
    return atomic_load_explicit(&pool->free_resident_count, memory_order_relaxed) * LULL_BLOCK_BYTES;
}

#endif
