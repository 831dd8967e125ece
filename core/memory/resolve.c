// From an offset to the cell that covers it.
#include "core/memory/arena.h"

static lull_page_entry entry_of(const lull_arena *arena, size_t offset) {
    // Acquire: pairs with lull_block_describe. A stray word may lead to a block that is being made.
    return atomic_load_explicit(&arena->pages[lull_page_of(offset)], memory_order_acquire);
}

static size_t find_large(const lull_arena *arena, size_t offset, size_t start) {
    lull_page_entry entry = entry_of(arena, start);
    if (!entry || entry % 2 || !lull_shape_is_large(lull_entry_shape(entry))) return LULL_NO_OBJECT;
    size_t pages_bytes = lull_page_offset(lull_block_pages(&arena->blocks[lull_page_of(start)]));
    return offset - start + lull_entry_lead(entry) < pages_bytes ? start : LULL_NO_OBJECT;
}

size_t lull_arena_find_cell(const lull_arena *arena, size_t offset) {
    lull_page_entry entry = entry_of(arena, offset);
    size_t page = offset - offset % LULL_PAGE_BYTES;
    if (!entry) return LULL_NO_OBJECT;
    if (entry % 2) return find_large(arena, offset, page - entry / 2 * LULL_PAGE_BYTES);
    const lull_shape *shape = lull_entry_shape(entry);
    if (lull_shape_is_large(shape)) return page;
    size_t origin = page - lull_entry_lead(entry);
    size_t cell = origin + ((offset - origin) * shape->reciprocal >> 32) * shape->cell_bytes;
    // A block that was split starts with the remains of a cell, whose start may be another block's by now.
    return cell >= page || lull_shape_of(arena, cell) == shape ? cell : LULL_NO_OBJECT;
}

bool lull_sides_are_blank(const lull_arena *arena, lull_extent extent) {
    const lull_side_word *word = (const lull_side_word *)lull_side_at(arena, lull_page_offset(extent.first));
    uint64_t any = 0;
    for (size_t i = 0; i < (size_t)extent.count * LULL_PAGE_GRANULES / sizeof *word; i++)
        any |= __atomic_load_n(&word[i], __ATOMIC_RELAXED);
    return !any;
}
