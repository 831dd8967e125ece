// The heap as allocators and sweepers see it: its blocks, their types and colours, and the books.
#ifndef LULL_CORE_MEMORY_MEMORY_H
#define LULL_CORE_MEMORY_MEMORY_H

#include "core/memory/bins.h"
#include "core/memory/residence.h"
#include "core/memory/types.h"

// A block's first page has a watch byte, with these flags and the young colours of the epochs in which it was
// allocated in, until they are swept. A tract's has those colours too, so that a young cycle skips most of a large
// heap. They are relaxed, as side bytes are, and changed by read-modify-writes wherever another thread may be adding a
// bit.
enum {
    LULL_WATCH_SWEPT = 0x04,     // it has outlasted a sweep
    LULL_WATCH_UNSCANNED = 0x08, // on any page: see lull_leave_unscanned
    LULL_WATCH_WEAK = 0x10,      // on any page: see weak_slots.h
    LULL_WATCH_ANY_BLOCK = LULL_YOUNG_COLOURS | LULL_WATCH_SWEPT,
};

typedef struct {
    lull_arena arena;
    bool generational; // these two are fixed at creation
    uint8_t *filters;  // one for each young colour: see lull_young_filter

    // The latest cycle. Guard: written only inside the pause.
    lull_colours colours;
    bool full;
    uint64_t epoch;
    uint32_t flip_frontier; // every condemned object is in a page below this

    _Atomic int64_t sample_period_bytes; // 0 with no profile; relaxed: an allocator may follow it late

    _Atomic int64_t
        grown_old_bytes; // added to marked objects since the last sweep; relaxed: a flip comes before the next
    lull_types types;
    lull_ledger ledger;
    LULL_OWN_LINE lull_page_pool pool;
    lull_bins bins;
} lull_memory;

// memory starts zeroed but for generational. After a failure it must still be destroyed.
lull_result lull_memory_init(lull_memory *memory, const lull_options *options, int64_t limit_bytes, bool shadowed);
void lull_memory_destroy(lull_memory *memory);

// Inside the pause: condemns the young objects, or all.
void lull_memory_flip(lull_memory *memory, uint64_t epoch, bool full);

// With the world stopped and every run retired: condemns what was born since the flip, in the same cycle.
void lull_memory_condemn_newborn(lull_memory *memory);

// Once the sweep is over: blanks what led to the condemned young colour, which the next flip brings back into use.
void lull_memory_forget_condemned(lull_memory *memory);

// The first page from that one up to end whose watch byte has any of the bits, or end.
uint32_t lull_next_watched(const lull_memory *memory, uint32_t page, uint32_t end, uint8_t bits);

// Likewise, the first block that may hold a condemned object.
static inline uint32_t lull_next_condemned_block(const lull_memory *memory, uint32_t page, uint32_t end) {
    return lull_next_watched(memory, page, end,
                             (memory->colours.condemned & LULL_YOUNG_COLOURS) | (memory->full ? LULL_WATCH_SWEPT : 0));
}

// For a block that is about to get newborn objects: shows it to the barrier, and to the next young cycle.
void lull_block_watch(lull_memory *memory, uint32_t block);

// Non-zero for each span that has been allocated in with that colour, and for those a multiple of 4 GiB away. Relaxed,
// as side bytes are.
static inline uint8_t *lull_young_filter(const lull_memory *memory, uint8_t colour) {
    return memory->filters + (size_t)(colour - 1) * LULL_FILTER_BYTES;
}

static inline bool lull_is_condemned(const lull_memory *memory, size_t object) {
    return lull_object_side(&memory->arena, object) & memory->colours.condemned;
}

static inline bool lull_is_newborn(const lull_memory *memory, size_t object) {
    return lull_object_side(&memory->arena, object) & memory->colours.newborn;
}

static inline bool lull_is_old(const lull_memory *memory, size_t object) {
    return lull_object_side(&memory->arena, object) & memory->colours.old;
}

static inline size_t lull_offset_of(const lull_memory *memory, const void *address) {
    return (uintptr_t)address - (uintptr_t)memory->arena.base;
}

#endif
