// The heap as allocators and sweepers see it: its blocks, their types and colours, and the books.
#ifndef LULL_CORE_MEMORY_MEMORY_H
#define LULL_CORE_MEMORY_MEMORY_H

#include "core/memory/bins.h"
#include "core/memory/block_pool.h"
#include "core/memory/ledger.h"

typedef struct {
    lull_arena arena;
    bool generational; // fixed at creation

    // The latest cycle. Guard: written only inside the pause.
    lull_colours colours;
    bool full;
    uint64_t epoch;
    uint32_t flip_frontier; // every condemned object is in a block below this

    lull_types types;
    lull_ledger ledger;
    LULL_OWN_LINE lull_block_pool pool;
    lull_bins bins;
} lull_memory;

// memory starts zeroed but for generational. After a failure it must still be destroyed.
lull_result lull_memory_init(lull_memory *memory, const lull_options *options, int64_t limit_bytes, bool shadowed);
void lull_memory_destroy(lull_memory *memory);

// Inside the pause: condemns the young objects, or all.
void lull_memory_flip(lull_memory *memory, uint64_t epoch, bool full);

// With the world stopped and every run retired: condemns what was born since the flip, in the same cycle.
void lull_memory_condemn_newborn(lull_memory *memory);

// Once no thread uses the filter from before the flip, blanks it for the next.
void lull_memory_blank_old_filter(lull_memory *memory);

// The first block from index up to end that may hold a condemned object, or end.
uint32_t lull_next_condemned_block(const lull_memory *memory, uint32_t index, uint32_t end);

// For an unused block that is about to hold objects of this type and size.
void lull_block_describe(lull_memory *memory, lull_block *block, lull_type_info *type, size_t object_bytes);
// For a block that is about to get newborn objects: shows it to the barrier, and to the next young cycle.
void lull_block_watch(lull_memory *memory, uint32_t block);

static inline uint8_t lull_newborn_side(const lull_memory *memory, const lull_type_info *type) {
    return lull_type_is_leaf(type) ? memory->colours.newborn | LULL_SIDE_LEAF : memory->colours.newborn;
}

// The barrier's filter while no marking goes on: non-zero for each block that has been allocated in since
// the flip, and for those a multiple of 4 GiB away. Relaxed, as side bytes are. With generational=off it is blank.
static inline uint8_t *lull_newborn_filter(const lull_memory *memory) {
    return memory->arena.filters + (size_t)(memory->colours.newborn - 1) * LULL_FILTER_BYTES;
}

static inline bool lull_is_condemned(const lull_memory *memory, size_t object) {
    return lull_object_side(&memory->arena, object) & memory->colours.condemned;
}

static inline bool lull_is_newborn(const lull_memory *memory, size_t object) {
    return lull_object_side(&memory->arena, object) & memory->colours.newborn;
}

static inline size_t lull_offset_of(const lull_memory *memory, const void *address) {
    return (uintptr_t)address - (uintptr_t)memory->arena.base;
}

#endif
