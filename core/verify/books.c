// The audit of the allocator's books: the bins, the pool and the ledger, against the blocks themselves.
// The world is stopped, every run is retired and no sweep is open. Only a trim may be going on, in the native state.
#include <inttypes.h>

#include "core/verify/state.h"

// What the blocks add up to.
typedef struct {
    int64_t object_bytes, charged_bytes;
    int64_t listed, unaccounted; // blocks: in that state; neither free nor in use
} tally;

static void require(bool holds, const char *rule, uint32_t block, const char *otherwise) {
    if (!holds) lull_fatal("verify: %s is broken: block %" PRIu32 " %s", rule, block, otherwise);
}

static void require_equal(const char *what, int64_t booked, int64_t found) {
    if (booked != found)
        lull_fatal("verify: the books are wrong: they have %" PRId64 " %s, and the blocks have %" PRId64, booked, what,
                   found);
}

static bool is_free(const lull_block_pool *pool, uint32_t index) {
    return pool->groups[index / LULL_GROUP_BLOCKS].free >> index % LULL_GROUP_BLOCKS & 1;
}

static void audit_object(const lull_verifier *verifier, uint32_t index, size_t object, uint8_t side) {
    const lull_memory *memory = verifier->memory;
    const lull_block *block = &memory->arena.blocks[index];
    size_t within = object - lull_block_offset(index), bytes = lull_block_object_bytes(block);
    unsigned colour = side & (LULL_YOUNG_COLOURS | LULL_OLD_COLOURS);
    require(within % bytes == 0 && (block->size_class == LULL_SIZE_CLASSES || within + bytes <= block->charged_bytes),
            "SIDE-START", index, "has a side byte where no cell starts");
    require(lull_cell_get_state(verifier, object) >= LULL_CELL_OPEN, "RUN-NEWBORN", index,
            "has a stamped cell that is neither an object nor in a run");
    require(__builtin_popcount(colour) == 1 &&
                colour & (memory->colours.newborn | memory->colours.old | memory->colours.condemned),
            "SIDE-START", index, "has an object of no colour that is in use");
    require(!(side & LULL_SIDE_UNSCANNED), "GREY-END", index, "has an object that is marked but not scanned");
    require(!(side & LULL_SIDE_LEAF) == !lull_type_is_leaf(block->type), "SIDE-START", index,
            "has an object whose leaf flag is not its type's");
    require(!(colour & LULL_YOUNG_COLOURS & ~lull_side_get(&memory->arena.watch[index])), "RUN-NEWBORN", index,
            "has a young object that young cycles would not find");
}

static int64_t audit_objects(const lull_verifier *verifier, uint32_t index) {
    int64_t count = 0;
    for (size_t at = lull_block_offset(index); at < lull_block_offset(index + 1); at += LULL_GRANULE_BYTES) {
        uint8_t side = lull_object_side(&verifier->memory->arena, at);
        if (side) audit_object(verifier, index, at, side);
        count += side != 0;
    }
    return count;
}

// Returns how many blocks it covers.
static uint32_t audit_used_block(const lull_verifier *verifier, uint32_t index, tally *found) {
    const lull_memory *memory = verifier->memory;
    const lull_block *block = &memory->arena.blocks[index];
    bool large = block->size_class == LULL_SIZE_CLASSES;
    size_t bytes =
        large ? lull_round_up(lull_block_object_bytes(block), LULL_BLOCK_BYTES) : lull_block_object_bytes(block);
    uint32_t span = large ? (uint32_t)(bytes / LULL_BLOCK_BYTES) : 1;
    require(lull_block_get_state(block) != LULL_BLOCK_OWNED, "RUN-NEWBORN", index,
            "is owned, though every run is retired");
    for (uint32_t each = index; each < index + span; each++) {
        require(!is_free(&memory->pool, each), "POOL-BLANK", each, "is both free and in use");
        require(each == index || lull_sides_are_blank(&memory->arena, lull_block_offset(each), LULL_BLOCK_BYTES),
                "SIDE-START", each, "has a side byte inside a large object");
    }
    found->object_bytes += audit_objects(verifier, index) * (int64_t)bytes;
    found->charged_bytes += large ? (int64_t)bytes : block->charged_bytes;
    found->listed += lull_block_get_state(block) == LULL_BLOCK_LISTED;
    return span;
}

static tally audit_blocks(const lull_verifier *verifier) {
    const lull_memory *memory = verifier->memory;
    tally found = {0};
    for (uint32_t index = 0; index < lull_pool_frontier(&memory->pool);) {
        if (lull_block_get_state(&memory->arena.blocks[index]) != LULL_BLOCK_UNUSED) {
            index += audit_used_block(verifier, index, &found);
            continue;
        }
        require(lull_sides_are_blank(&memory->arena, lull_block_offset(index), LULL_BLOCK_BYTES), "POOL-BLANK", index,
                "is unused, but has a side byte");
        found.unaccounted += !is_free(&memory->pool, index++);
    }
    return found;
}

// Returns its length.
static int64_t audit_bin(const lull_memory *memory, const lull_type_info *type, unsigned size_class) {
    int64_t length = 0;
    uint32_t before = LULL_NO_BLOCK, index = atomic_load_explicit(&type->bins[size_class], memory_order_relaxed);
    for (; index != LULL_NO_BLOCK; before = index, index = memory->arena.blocks[index].next, length++) {
        const lull_block *block = &memory->arena.blocks[index];
        require(lull_block_get_state(block) == LULL_BLOCK_LISTED && block->type == type &&
                    block->size_class == size_class && block->previous == before,
                "a bin", index, "does not belong where it is listed");
    }
    return length;
}

static int64_t audit_bins(const lull_memory *memory) {
    int64_t listed = 0;
    for (lull_type type = {LULL_WEAK_TYPE}; type.id < lull_types_count(&memory->types); type.id++)
        for (unsigned size_class = 0; size_class < LULL_SIZE_CLASSES; size_class++)
            listed += audit_bin(memory, lull_types_find(&memory->types, type), size_class);
    return listed;
}

static void audit_pool(const lull_block_pool *pool) {
    int64_t resident = 0, ready = 0;
    for (size_t index = 0; index < lull_pool_frontier(pool) / LULL_GROUP_BLOCKS; index++) {
        const lull_block_group *group = &pool->groups[index];
        require(!group->free || index >= pool->first_free_group, "the pool", (uint32_t)index * LULL_GROUP_BLOCKS,
                "has free neighbours that no search would find");
        resident += __builtin_popcountll(group->resident);
        ready += __builtin_popcountll(group->resident & group->free);
    }
    require_equal("committed bytes", lull_pool_committed_bytes(pool), resident * LULL_BLOCK_BYTES);
    require_equal("ready bytes", lull_pool_ready_bytes(pool), ready * LULL_BLOCK_BYTES);
}

void lull_verifier_audit_books(const lull_verifier *verifier) {
    lull_memory *memory = verifier->memory;
    const lull_ledger *ledger = &memory->ledger;
    int64_t reserved_bytes = lull_counter(&ledger->reserved_bytes);
    lull_lock(&memory->pool.lock);
    tally found = audit_blocks(verifier);
    audit_pool(&memory->pool);
    require_equal("blocks in transit", memory->pool.releasing_count + reserved_bytes / LULL_BLOCK_BYTES,
                  found.unaccounted);
    lull_unlock(&memory->pool.lock);
    require_equal("listed blocks", audit_bins(memory), found.listed);
    require_equal("bytes of objects", lull_counter(&ledger->allocated_bytes) - lull_counter(&ledger->freed_bytes),
                  found.object_bytes);
    require_equal("bytes charged",
                  lull_counter(&ledger->footprint_bytes) - lull_counter(&ledger->record_bytes) - reserved_bytes,
                  found.charged_bytes);
}
