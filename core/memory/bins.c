#include "core/memory/bins.h"

void lull_bins_init(lull_bins *bins, const lull_arena *arena) {
    bins->blocks = arena->blocks;
    for (unsigned i = 0; i < LULL_BIN_LOCKS; i++) bins->stripes[i].lock = LULL_MUTEX;
}

static lull_mutex *lock_bin(lull_bins *bins, const lull_type_info *type, unsigned size_class) {
    lull_mutex *lock = &bins->stripes[(type->id * 7 + size_class) % LULL_BIN_LOCKS].lock;
    lull_lock(lock);
    return lock;
}

static _Atomic uint32_t *head_of(const lull_block *block) { return &block->type->bins[block->size_class]; }

static void unlist(lull_bins *bins, lull_block *block, lull_block_state state) {
    if (block->next != LULL_NO_BLOCK) bins->blocks[block->next].previous = block->previous;
    if (block->previous != LULL_NO_BLOCK)
        bins->blocks[block->previous].next = block->next;
    else
        atomic_store_explicit(head_of(block), block->next, memory_order_relaxed);
    lull_block_move(block, state);
}

static void list(lull_bins *bins, uint32_t index) {
    lull_block *block = &bins->blocks[index];
    block->previous = LULL_NO_BLOCK;
    block->next = atomic_load_explicit(head_of(block), memory_order_relaxed);
    if (block->next != LULL_NO_BLOCK) bins->blocks[block->next].previous = index;
    atomic_store_explicit(head_of(block), index, memory_order_relaxed);
    lull_block_move(block, LULL_BLOCK_LISTED);
}

// Neighbours in one bin share a hold of its lock.
void lull_bins_put(lull_bins *bins, const uint32_t *indexes, unsigned count) {
    for (unsigned i = 0; i < count;) {
        const lull_block *first = &bins->blocks[indexes[i]];
        const _Atomic uint32_t *bin = head_of(first);
        lull_mutex *lock = lock_bin(bins, first->type, first->size_class);
        for (; i < count && head_of(&bins->blocks[indexes[i]]) == bin; i++) list(bins, indexes[i]);
        lull_unlock(lock);
    }
}

uint32_t lull_bins_take(lull_bins *bins, lull_type_info *type, unsigned size_class, unsigned most) {
    _Atomic uint32_t *bin = &type->bins[size_class];
    uint32_t taken = LULL_NO_BLOCK, index;
    if (atomic_load_explicit(bin, memory_order_relaxed) == LULL_NO_BLOCK) return taken;
    lull_mutex *lock = lock_bin(bins, type, size_class);
    for (; most && (index = atomic_load_explicit(bin, memory_order_relaxed)) != LULL_NO_BLOCK; most--) {
        unlist(bins, &bins->blocks[index], LULL_BLOCK_OWNED);
        bins->blocks[index].next = taken;
        taken = index;
    }
    lull_unlock(lock);
    return taken;
}

bool lull_bins_withdraw(lull_bins *bins, uint32_t index) {
    lull_block *block = &bins->blocks[index];
    if (lull_block_get_state(block) == LULL_BLOCK_LISTED) {
        lull_mutex *lock = lock_bin(bins, block->type, block->size_class);
        if (lull_block_get_state(block) == LULL_BLOCK_LISTED) unlist(bins, block, LULL_BLOCK_FULL);
        lull_unlock(lock);
    }
    return lull_block_get_state(block) == LULL_BLOCK_FULL;
}
