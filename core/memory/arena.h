// The arena: the heap's address range and its tables, and how a word leads to an object.
//
// Inside the collector an object goes by its offset in the range, so that no copy left on a stack
// can keep it alive.
#ifndef LULL_CORE_MEMORY_ARENA_H
#define LULL_CORE_MEMORY_ARENA_H

#include <lull/fast_path.h>
#include <lull/heap.h>
#include <stdatomic.h>

#include "base/check.h"
#include "core/memory/side.h"

#define LULL_NO_OBJECT SIZE_MAX
#define LULL_NO_BLOCK UINT32_MAX

enum {
    LULL_HUGE_PAGE_BYTES = 2 << 20,
    LULL_BLOCK_GRANULES = LULL_BLOCK_BYTES / LULL_GRANULE_BYTES,
    LULL_GUARDED_CELL_BYTES = 1024, // up to here, a cell left out of a block is at most a sixty-fourth of it
};

typedef enum {
    LULL_BLOCK_UNUSED, // free, or not the first block of a large object
    LULL_BLOCK_OWNED,  // a thread allocates in it
    LULL_BLOCK_LISTED, // in its bin, with free cells
    LULL_BLOCK_FULL,   // in no list; only the sweeper takes it out of this state
} lull_block_state;

typedef struct lull_type_info lull_type_info;

// Unless noted, fields are set before the state leaves LULL_BLOCK_UNUSED, and fixed until it returns.
typedef struct {
    // Relaxed, these two: a stray word may read them at any time, and SIDE-START vets where they lead.
    // High half: 2^32 / object_bytes, rounded up, or 0 for a large object. Low half: object_bytes, or
    // how many blocks back the large object starts.
    _Alignas(64) _Atomic uint64_t geometry;
    _Atomic size_t object_bytes;
    uint64_t slot_mask; // every slot of an object, if a mask can say that; else 0
    lull_type_info *type;
    uint64_t birth_epoch;
    uint32_t next, previous; // guard: the bin's lock, or its owner
    uint32_t charged_bytes;  // how much of a small-object block has been handed out; guard: its owner
    uint32_t old_count;      // marked objects at its last sweep; guard: its sweeper
    uint8_t size_class;
    bool has_callback;
    bool dirty;                 // not all zero; guard: the pool's lock, or whoever took it from there
    _Atomic uint8_t state;      // stores release and loads acquire, for the fields above
    _Atomic bool has_unscanned; // see lull_leave_unscanned
} lull_block;

// Guard: fixed at creation. The tables' entries have their own.
typedef struct {
    char *base;
    size_t bytes;
    uintptr_t tag_mask, tag, address_mask;
    uint8_t *side;
    lull_block *blocks;
    // By block: the young colours of the epochs in which it was allocated in, until they are swept.
    // Relaxed, as side bytes are.
    uint8_t *watch;
    // Two barrier filters, one for each young colour: see lull_newborn_filter.
    uint8_t *filters;
    char *shadow; // the verifier's, or NULL
} lull_arena;

enum { LULL_SHADOW_BYTES_PER_GRANULE = LULL_GRANULE_BYTES + 3 }; // a copy of each word, and a lull_granule_note

// Reserves room for a heap of limit_bytes and its tables, or for as much of that as the system allows.
lull_result lull_arena_init(lull_arena *arena, const lull_options *options, int64_t limit_bytes, bool shadowed);
void lull_arena_destroy(lull_arena *arena);

static inline lull_block *lull_block_at(const lull_arena *arena, size_t offset) {
    return &arena->blocks[offset / LULL_BLOCK_BYTES];
}

static inline uint8_t *lull_side_at(const lull_arena *arena, size_t offset) {
    return &arena->side[offset / LULL_GRANULE_BYTES];
}

static inline size_t lull_block_offset(uint32_t block) { return (size_t)block * LULL_BLOCK_BYTES; }

static inline size_t lull_block_object_bytes(const lull_block *block) {
    return atomic_load_explicit(&block->object_bytes, memory_order_relaxed);
}

// How much of a block its cells may cover. By STACK-ENDS, a pointer to the next block's first object would keep a cell
// that ended with this block. First objects are often a program's longest-lived, and that cell may head a dead chain.
static inline uint32_t lull_block_room(size_t cell_bytes) {
    return cell_bytes <= LULL_GUARDED_CELL_BYTES ? LULL_BLOCK_BYTES - 1 : LULL_BLOCK_BYTES;
}

// How many objects can start in the block.
static inline size_t lull_block_cells(const lull_block *block) {
    size_t bytes = lull_block_object_bytes(block), cells = lull_block_room(bytes) / bytes;
    return cells ? cells : 1;
}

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

// Where a word points, as it stands or without its tag. At least arena->bytes if it is outside.
static inline size_t lull_word_offset(const lull_arena *arena, uintptr_t word) {
    size_t offset = word - (uintptr_t)arena->base;
    if (offset >= arena->bytes && (word & arena->tag_mask) == arena->tag)
        offset = (word & arena->address_mask) - (uintptr_t)arena->base;
    return offset;
}

// Where an address lies that the program reads or writes through. At least arena->bytes if it is outside.
static inline size_t lull_address_offset(const lull_arena *arena, const void *address) {
    return lull_plain_address(address) - (uintptr_t)arena->base;
}

// Whether no object starts in a range of whole blocks.
bool lull_sides_are_blank(const lull_arena *arena, size_t offset, size_t bytes);

// The start of the object that covers an offset inside the range, or LULL_NO_OBJECT.
size_t lull_arena_resolve_interior(const lull_arena *arena, size_t offset);

// The start of the object that a word refers to, or LULL_NO_OBJECT.
static inline size_t lull_arena_resolve(const lull_arena *arena, uintptr_t word) {
    size_t offset = lull_word_offset(arena, word);
    if (offset >= arena->bytes) return LULL_NO_OBJECT;
    if (lull_side_get(lull_side_at(arena, offset))) return offset & ~(size_t)(LULL_GRANULE_BYTES - 1);
    return lull_arena_resolve_interior(arena, offset);
}

// The side byte of an object, or 0 for LULL_NO_OBJECT.
static inline uint8_t lull_object_side(const lull_arena *arena, size_t object) {
    return object == LULL_NO_OBJECT ? 0 : lull_side_get(lull_side_at(arena, object));
}

// Relaxed: a reader needs only the word. Mutators may be storing to the slot.
static inline uintptr_t lull_slot_read(const void *slot) {
    return __atomic_load_n((const lull_slot *)slot, __ATOMIC_RELAXED);
}

#endif
