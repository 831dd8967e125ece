// Blocks: extents of one shape. A block of small objects starts at up to 16 pages, and loses those that a sweep finds
// empty. A large object is a block of its own.
#ifndef LULL_CORE_MEMORY_BLOCK_H
#define LULL_CORE_MEMORY_BLOCK_H

#include "base/arithmetic.h"
#include "core/memory/arena.h"

enum { LULL_MOST_BLOCK_PAGES = 16 }; // enough that getting a block costs nothing beside filling it

typedef enum {
    LULL_BLOCK_UNUSED, // the page is free, or is not a block's first
    LULL_BLOCK_OWNED,  // a thread allocates in it
    LULL_BLOCK_LISTED, // in a bin, with free cells
    LULL_BLOCK_FULL,   // in no list; only the sweeper takes it out of this state
} lull_block_state;

static inline lull_block_state lull_block_get_state(const lull_block *block) {
    return atomic_load_explicit(&block->state, memory_order_acquire);
}

// Only its holder moves a block, so the test and the store need not be one step.
static inline void lull_block_move(lull_block *block, lull_block_state state) {
    static const uint8_t leads_to[] = {
        [LULL_BLOCK_UNUSED] = 1 << LULL_BLOCK_OWNED | 1 << LULL_BLOCK_FULL,
        [LULL_BLOCK_OWNED] = 1 << LULL_BLOCK_LISTED | 1 << LULL_BLOCK_FULL,
        [LULL_BLOCK_LISTED] = 1 << LULL_BLOCK_OWNED | 1 << LULL_BLOCK_FULL,
        [LULL_BLOCK_FULL] = 1 << LULL_BLOCK_LISTED | 1 << LULL_BLOCK_UNUSED,
    };
    LULL_CHECK(leads_to[atomic_load_explicit(&block->state, memory_order_relaxed)] >> state & 1);
    atomic_store_explicit(&block->state, (uint8_t)state, memory_order_release);
}

static inline lull_shape *lull_block_shape(const lull_arena *arena, uint32_t block) {
    return lull_shape_of(arena, lull_page_offset(block));
}

// Where objects can start in a block: from first, below end, in steps of bytes.
typedef struct {
    size_t first, end, bytes;
} lull_cells;

static inline lull_cells lull_block_cells(const lull_arena *arena, uint32_t block) {
    size_t start = lull_page_offset(block);
    lull_page_entry entry = lull_page_entry_at(arena, start);
    const lull_shape *shape = lull_entry_shape(entry);
    if (lull_shape_is_large(shape)) return (lull_cells){start, start + 1, lull_object_bytes(arena, start)};
    size_t bytes = shape->cell_bytes, skipped = lull_entry_lead(entry) ? bytes - lull_entry_lead(entry) : 0;
    size_t count = (lull_page_offset(lull_block_pages(&arena->blocks[block])) - skipped) * shape->reciprocal >> 32;
    return (lull_cells){start + skipped, start + skipped + count * bytes, bytes};
}

// What an object adds to the heap's size.
static inline size_t lull_counted_bytes(size_t object_bytes) {
    return object_bytes > LULL_SMALL_MAX_BYTES ? lull_round_up(object_bytes, LULL_PAGE_BYTES) : object_bytes;
}

// Makes a block of pages from the pool. slack_bytes is the lead of a large object.
void lull_block_describe(const lull_arena *arena, lull_extent extent, const lull_shape *shape, size_t slack_bytes);

// For pages that go back to the pool.
void lull_block_erase(const lull_arena *arena, lull_extent extent);

#endif
