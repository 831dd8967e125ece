// The arena: the heap's address range and its tables, and how a word leads to an object.
//
// Inside the collector an object goes by its offset in the range, so that no copy left on a stack
// can keep it alive.
#ifndef LULL_CORE_MEMORY_ARENA_H
#define LULL_CORE_MEMORY_ARENA_H

#include <lull/heap.h>
#include <lull/objects.h>
#include <stdatomic.h>

#include "base/check.h"
#include "core/memory/shape.h"
#include "core/memory/side.h"

#define LULL_NO_OBJECT SIZE_MAX
#define LULL_NO_BLOCK UINT32_MAX

enum {
    LULL_PAGE_BYTES = 4096, // whatever the system's are
    LULL_PAGE_GRANULES = LULL_PAGE_BYTES / LULL_GRANULE_BYTES,
    LULL_TRACT_BYTES = 2 << 20, // a huge page
    LULL_TRACT_PAGES = LULL_TRACT_BYTES / LULL_PAGE_BYTES,
    LULL_SHADOW_NOTE_BYTES = 3, // the verifier's lull_granule_note
};

// Neighbouring pages.
typedef struct {
    uint32_t first, count;
} lull_extent;

// A block is an extent of one shape: see block.h. It goes by its first page.
typedef struct {
    uint32_t next, previous; // guard: the bin's lock, or its owner
    _Atomic uint32_t pages;  // relaxed: a stray word may read it at any time, and SIDE-START vets where that leads
    uint16_t old_count;      // marked objects at its last sweep; guard: its sweeper
    uint8_t bin;             // guard: as next
    _Atomic uint8_t state;   // stores release and loads acquire, for the fields above
} lull_block;

// What a page holds. It is 0 for a free page, and odd for one inside a large object: twice the distance back to its
// first page, plus one. Any other is a shape above a lead: how far back the cell that covers the page's first byte
// starts or, for a large object, how far short of its last page's end it stops.
typedef uint64_t lull_page_entry;
enum { LULL_LEAD_BITS = 16 };

// Guard: fixed at creation, unless noted. The tables' entries have their own.
typedef struct {
    char *base;
    size_t most_bytes;
    // The tables cover this much, and no object lies beyond. It only grows, under the pool's lock. Relaxed: an
    // object's publication orders it.
    _Atomic size_t open_bytes;
    uintptr_t tag_mask, tag, address_mask;
    uint8_t *side;
    _Atomic lull_page_entry *pages; // stored with release, for the shape; a reader that has an object needs no order
    lull_block *blocks;             // by page
    uint8_t *cards;                 // see remset.h
    uint8_t *watch, *tract_watch;   // by page and by tract: see memory.h
    _Atomic uint64_t *strays;       // a relaxed bit for each page, or NULL: see strays.h
    bool ignores_far_interiors;     // a slot that points past an object's first page does not keep it; set in the pause
    char *shadows, *notes;          // the verifier's, or NULL
    size_t mapped_bytes;            // of the whole, tables included; 0 if it is reserved only as it opens
} lull_arena;

// Finds room for a heap of limit_bytes and its tables, or for as much of that as the system allows.
lull_result lull_arena_init(lull_arena *arena, const lull_options *options, int64_t limit_bytes, bool shadowed);
void lull_arena_destroy(lull_arena *arena);

// Has the tables cover at least that much of the range. False if the system refuses.
bool lull_arena_open(lull_arena *arena, size_t bytes);

// Gives back the tables of a free tract.
void lull_arena_release_tables(const lull_arena *arena, size_t tract);

static inline size_t lull_arena_bytes(const lull_arena *arena) {
    return atomic_load_explicit(&arena->open_bytes, memory_order_relaxed);
}

static inline size_t lull_page_offset(uint32_t page) { return (size_t)page * LULL_PAGE_BYTES; }

static inline uint32_t lull_page_of(size_t offset) { return (uint32_t)(offset / LULL_PAGE_BYTES); }

static inline uint8_t *lull_side_at(const lull_arena *arena, size_t offset) {
    return &arena->side[offset / LULL_GRANULE_BYTES];
}

static inline lull_page_entry lull_page_entry_at(const lull_arena *arena, size_t offset) {
    return atomic_load_explicit(&arena->pages[offset / LULL_PAGE_BYTES], memory_order_relaxed);
}

static inline lull_shape *lull_entry_shape(lull_page_entry entry) { return (lull_shape *)(entry >> LULL_LEAD_BITS); }

static inline size_t lull_entry_lead(lull_page_entry entry) { return (uint16_t)entry; }

static inline lull_shape *lull_shape_of(const lull_arena *arena, size_t object) {
    return lull_entry_shape(lull_page_entry_at(arena, object));
}

static inline lull_type_info *lull_type_of(const lull_arena *arena, size_t object) {
    return lull_shape_of(arena, object)->type;
}

static inline uint32_t lull_block_pages(const lull_block *block) {
    return atomic_load_explicit(&block->pages, memory_order_relaxed);
}

static inline size_t lull_object_bytes(const lull_arena *arena, size_t object) {
    lull_page_entry entry = lull_page_entry_at(arena, object);
    if (!lull_shape_is_large(lull_entry_shape(entry))) return lull_entry_shape(entry)->cell_bytes;
    return lull_page_offset(lull_block_pages(&arena->blocks[lull_page_of(object)])) - lull_entry_lead(entry);
}

// Where a word points, as it stands or without its tag. At least lull_arena_bytes if it is outside.
static inline size_t lull_word_offset(const lull_arena *arena, uintptr_t word) {
    size_t offset = word - (uintptr_t)arena->base;
    if (offset >= arena->most_bytes && (word & arena->tag_mask) == arena->tag)
        offset = (word & arena->address_mask) - (uintptr_t)arena->base;
    return offset;
}

// Where an address lies that the program reads or writes through. At least lull_arena_bytes if it is outside.
static inline size_t lull_address_offset(const lull_arena *arena, const void *address) {
    return lull_plain_address(address) - (uintptr_t)arena->base;
}

static inline size_t lull_arena_stray_bytes(const lull_arena *arena) { return arena->most_bytes / LULL_PAGE_BYTES / 8; }

// For an offset inside the range at which a marker has found no object.
static inline void lull_arena_note_stray(const lull_arena *arena, size_t offset) {
    if (!arena->strays) return;
    _Atomic uint64_t *word = &arena->strays[lull_page_of(offset) / 64];
    uint64_t bit = UINT64_C(1) << lull_page_of(offset) % 64;
    if (!(atomic_load_explicit(word, memory_order_relaxed) & bit))
        atomic_fetch_or_explicit(word, bit, memory_order_relaxed);
}

// Whether no object starts in the pages.
bool lull_sides_are_blank(const lull_arena *arena, lull_extent extent);

// The start of the cell that covers an offset inside the range, in use or not, or LULL_NO_OBJECT.
size_t lull_arena_find_cell(const lull_arena *arena, size_t offset);

// The side byte of an object, or 0 for LULL_NO_OBJECT.
static inline uint8_t lull_object_side(const lull_arena *arena, size_t object) {
    return object == LULL_NO_OBJECT ? 0 : lull_side_get(lull_side_at(arena, object));
}

// The start of the object that covers an offset inside the range, or LULL_NO_OBJECT.
static inline size_t lull_arena_resolve_interior(const lull_arena *arena, size_t offset) {
    size_t cell = lull_arena_find_cell(arena, offset);
    return lull_object_side(arena, cell) ? cell : LULL_NO_OBJECT;
}

// The start of the object that a word refers to, or LULL_NO_OBJECT.
static inline size_t lull_arena_resolve(const lull_arena *arena, uintptr_t word) {
    size_t offset = lull_word_offset(arena, word);
    if (offset >= lull_arena_bytes(arena)) return LULL_NO_OBJECT;
    if (lull_side_get(lull_side_at(arena, offset))) return offset & ~(size_t)(LULL_GRANULE_BYTES - 1);
    return lull_arena_resolve_interior(arena, offset);
}

// Relaxed: a reader needs only the word. Mutators may be storing to the slot.
static inline uintptr_t lull_slot_read(const void *slot) {
    return __atomic_load_n((const lull_slot *)slot, __ATOMIC_RELAXED);
}

#endif
