#include "core/memory/bins.h"

void lull_bins_init(lull_bins *bins, const lull_arena *arena) {
    bins->arena = arena;
    for (unsigned i = 0; i < LULL_BIN_LOCKS; i++) bins->stripes[i].lock = LULL_MUTEX;
}

static lull_mutex *lock_bins(lull_bins *bins, const lull_shape *shape) {
    lull_mutex *lock = &bins->stripes[(uintptr_t)shape / sizeof *shape % LULL_BIN_LOCKS].lock;
    lull_lock(lock);
    return lock;
}

static void unlist(lull_block *blocks, lull_shape *shape, uint32_t index, lull_block_state state) {
    lull_block *block = &blocks[index];
    if (block->next != LULL_NO_BLOCK) blocks[block->next].previous = block->previous;
    if (block->previous != LULL_NO_BLOCK)
        blocks[block->previous].next = block->next;
    else
        atomic_store_explicit(&shape->bins[block->bin], block->next, memory_order_relaxed);
    lull_block_move(block, state);
}

static void list(lull_block *blocks, lull_shape *shape, uint32_t index) {
    lull_block *block = &blocks[index];
    block->previous = LULL_NO_BLOCK;
    block->next = atomic_load_explicit(&shape->bins[block->bin], memory_order_relaxed);
    if (block->next != LULL_NO_BLOCK) blocks[block->next].previous = index;
    atomic_store_explicit(&shape->bins[block->bin], index, memory_order_relaxed);
    lull_block_move(block, LULL_BLOCK_LISTED);
}

// Neighbours of one shape share a hold of its lock.
void lull_bins_put(lull_bins *bins, const uint32_t *indexes, size_t count) {
    for (size_t i = 0; i < count;) {
        lull_shape *shape = lull_block_shape(bins->arena, indexes[i]);
        lull_mutex *lock = lock_bins(bins, shape);
        for (; i < count && lull_block_shape(bins->arena, indexes[i]) == shape; i++)
            list(bins->arena->blocks, shape, indexes[i]);
        lull_unlock(lock);
    }
}

static uint32_t fullest(const lull_shape *shape) {
    uint32_t index = LULL_NO_BLOCK;
    for (size_t bin = 0; bin < LULL_BINS && index == LULL_NO_BLOCK; bin++)
        index = atomic_load_explicit(&shape->bins[bin], memory_order_relaxed);
    return index;
}

uint32_t lull_bins_take(lull_bins *bins, lull_shape *shape, uint32_t pages) {
    uint32_t first = LULL_NO_BLOCK, *link = &first;
    if (fullest(shape) == LULL_NO_BLOCK) return first;
    lull_block *blocks = bins->arena->blocks;
    lull_mutex *lock = lock_bins(bins, shape);
    for (uint32_t taken = 0, index; taken < pages && (index = fullest(shape)) != LULL_NO_BLOCK;) {
        unlist(blocks, shape, index, LULL_BLOCK_OWNED);
        taken += lull_block_pages(&blocks[index]);
        *link = index;
        link = &blocks[index].next;
    }
    *link = LULL_NO_BLOCK;
    lull_unlock(lock);
    return first;
}

bool lull_bins_withdraw(lull_bins *bins, uint32_t index) {
    lull_block *block = &bins->arena->blocks[index];
    if (lull_block_get_state(block) == LULL_BLOCK_LISTED) {
        lull_shape *shape = lull_block_shape(bins->arena, index);
        lull_mutex *lock = lock_bins(bins, shape);
        if (lull_block_get_state(block) == LULL_BLOCK_LISTED)
            unlist(bins->arena->blocks, shape, index, LULL_BLOCK_FULL);
        lull_unlock(lock);
    }
    return lull_block_get_state(block) == LULL_BLOCK_FULL;
}
