#include "core/memory/strays.h"

#include "base/pages.h"

// Markers look for strays over twice the heap and this much more, which is as far as it is likely to grow in a cycle.
#define AHEAD_BYTES ((size_t)64 << 20)

bool lull_strays_start(lull_page_pool *pool) {
    pool->arena->strays = lull_pages_map(lull_arena_stray_bytes(pool->arena), 1);
    return pool->arena->strays;
}

void lull_strays_forget(lull_page_pool *pool) {
    lull_arena *arena = pool->arena;
    lull_lock(&pool->lock);
    for (size_t i = 0; i < lull_arena_bytes(arena) / LULL_PAGE_BYTES / LULL_GROUP_PAGES; i++)
        atomic_store_explicit(&arena->strays[i], 0, memory_order_relaxed);
    // Under a limit on address space, the tables for that would come out of the heap's share.
    if (arena->mapped_bytes)
        lull_arena_open(arena,
                        lull_least(2 * lull_page_offset(lull_pool_frontier(pool)) + AHEAD_BYTES, arena->most_bytes));
    lull_unlock(&pool->lock);
}

void lull_strays_shun(lull_page_pool *pool) {
    lull_lock(&pool->lock);
    for (size_t i = 0; i < lull_pool_tracts(pool) * LULL_TRACT_GROUPS; i++) lull_pool_index_group(pool, i);
    lull_unlock(&pool->lock);
}
