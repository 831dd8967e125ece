#include "core/memory/block.h"

void lull_block_describe(const lull_arena *arena, lull_extent extent, const lull_shape *shape, size_t slack_bytes) {
    lull_block *block = &arena->blocks[extent.first];
    atomic_store_explicit(&block->pages, extent.count, memory_order_relaxed);
    block->old_count = 0;
    block->bin = LULL_BINS - 1;
    _Atomic lull_page_entry *entries = &arena->pages[extent.first];
    lull_page_entry named = (uintptr_t)shape << LULL_LEAD_BITS;
    // Release, all: pair with lull_arena_find_cell.
    atomic_store_explicit(entries, named | slack_bytes, memory_order_release);
    if (lull_shape_is_large(shape)) {
        for (size_t back = 1; back < extent.count; back++)
            atomic_store_explicit(&entries[back], 2 * back + 1, memory_order_release);
        return;
    }
    for (size_t page = 1; page < extent.count; page++) {
        size_t within = page * LULL_PAGE_BYTES, lead = within - (within * shape->reciprocal >> 32) * shape->cell_bytes;
        atomic_store_explicit(&entries[page], named | lead, memory_order_release);
    }
}

void lull_block_erase(const lull_arena *arena, lull_extent extent) {
    LULL_ASSERT_RULE("POOL-BLANK", lull_sides_are_blank(arena, extent));
    for (size_t i = 0; i < extent.count; i++)
        atomic_store_explicit(&arena->pages[extent.first + i], 0, memory_order_relaxed);
}
