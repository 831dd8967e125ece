// The audit of the allocator's books: the bins, the pool and the ledger, against the blocks themselves.
// The world is stopped, every run is retired and no sweep is open. Only a trim may be going on, in the native state.
#include <inttypes.h>

#include "core/verify/state.h"

// What the blocks add up to.
typedef struct {
    int64_t object_bytes;
    int64_t listed_blocks;
    int64_t unaccounted_pages; // neither free nor in a block
} tally;

static void require(bool holds, const char *rule, uint32_t page, const char *otherwise) {
    if (!holds) lull_fatal("verify: %s is broken: page %" PRIu32 " %s", rule, page, otherwise);
}

static void require_equal(const char *what, int64_t booked, int64_t found) {
    if (booked != found)
        lull_fatal("verify: the books are wrong: they have %" PRId64 " %s, and the blocks have %" PRId64, booked, what,
                   found);
}

static bool is_free(const lull_page_pool *pool, uint32_t page) {
    return lull_pool_group(pool, page / LULL_GROUP_PAGES)->free >> page % LULL_GROUP_PAGES & 1;
}

static void audit_object(const lull_verifier *verifier, uint32_t block, size_t object, uint8_t side) {
    const lull_memory *memory = verifier->memory;
    const lull_arena *arena = &memory->arena;
    lull_cells cells = lull_block_cells(arena, block);
    unsigned colour = side & (LULL_YOUNG_COLOURS | LULL_OLD_COLOURS), young = colour & LULL_YOUNG_COLOURS;
    uint32_t page = lull_page_of(object);
    require(object >= cells.first && object < cells.end && (object - cells.first) % cells.bytes == 0, "SIDE-START",
            page, "has a side byte where no cell starts");
    require(lull_arena_resolve_interior(arena, object + cells.bytes - 1) == object, "SIDE-START", page,
            "has an object to which its last byte does not lead");
    require(lull_cell_get_state(verifier, object) >= LULL_CELL_OPEN, "RUN-NEWBORN", page,
            "has a stamped cell that is neither an object nor in a run");
    require(__builtin_popcount(colour) == 1 &&
                colour & (memory->colours.newborn | memory->colours.old | memory->colours.condemned),
            "SIDE-START", page, "has an object of no colour that is in use");
    require(!(side & LULL_SIDE_UNSCANNED) || colour & memory->colours.condemned, "GREY-END", page,
            "has an object that is marked but not scanned");
    require((side & LULL_SIDE_TRAITS) == lull_block_shape(arena, block)->traits, "SIDE-START", page,
            "has an object whose flags are not its type's");
    require(!(young &
              ~(lull_side_get(&arena->watch[block]) & lull_side_get(&arena->tract_watch[block / LULL_TRACT_PAGES]))),
            "RUN-NEWBORN", page, "has a young object that young cycles would not find");
    require(!young || lull_side_get(&lull_young_filter(
                          memory, (uint8_t)young)[lull_filter_index((uintptr_t)arena->base + object)]),
            "RUN-NEWBORN", page, "has a young object that the filter hides");
}

static int64_t audit_objects(const lull_verifier *verifier, uint32_t block, uint32_t page) {
    int64_t count = 0;
    if (lull_sides_are_blank(&verifier->memory->arena, (lull_extent){page, 1})) return 0;
    for (size_t at = lull_page_offset(page); at < lull_page_offset(page + 1); at += LULL_GRANULE_BYTES) {
        uint8_t side = lull_object_side(&verifier->memory->arena, at);
        if (side) audit_object(verifier, block, at, side);
        count += side != 0;
    }
    return count;
}

// Returns how many pages it covers.
static uint32_t audit_block(const lull_verifier *verifier, uint32_t index, tally *found) {
    const lull_memory *memory = verifier->memory;
    const lull_block *block = &memory->arena.blocks[index];
    uint32_t pages = lull_block_pages(block);
    require(lull_block_get_state(block) != LULL_BLOCK_OWNED, "RUN-NEWBORN", index,
            "is owned, though every run is retired");
    require(lull_side_get(&memory->arena.watch[index]) & LULL_WATCH_ANY_BLOCK, "RUN-NEWBORN", index,
            "starts a block that no sweep would find");
    int64_t count = 0;
    for (uint32_t page = index; page < index + pages; page++) {
        require(!is_free(&memory->pool, page), "POOL-BLANK", page, "is both free and in use");
        count += audit_objects(verifier, index, page);
    }
    found->object_bytes += count * (int64_t)lull_counted_bytes(lull_block_cells(&memory->arena, index).bytes);
    found->listed_blocks += lull_block_get_state(block) == LULL_BLOCK_LISTED;
    return pages;
}

static tally audit_blocks(const lull_verifier *verifier) {
    const lull_memory *memory = verifier->memory;
    tally found = {0};
    for (uint32_t page = 0; page < lull_pool_frontier(&memory->pool);) {
        if (lull_block_get_state(&memory->arena.blocks[page]) != LULL_BLOCK_UNUSED) {
            page += audit_block(verifier, page, &found);
            continue;
        }
        require(lull_sides_are_blank(&memory->arena, (lull_extent){page, 1}) &&
                    !lull_page_entry_at(&memory->arena, lull_page_offset(page)) &&
                    !lull_side_get(&memory->arena.watch[page]),
                "POOL-BLANK", page, "is unused, but is not blank");
        found.unaccounted_pages += !is_free(&memory->pool, page++);
    }
    return found;
}

// Returns its length.
static int64_t audit_bin(const lull_arena *arena, const lull_shape *shape, unsigned bin) {
    int64_t length = 0;
    uint32_t before = LULL_NO_BLOCK, index = atomic_load_explicit(&shape->bins[bin], memory_order_relaxed);
    for (; index != LULL_NO_BLOCK; before = index, index = arena->blocks[index].next, length++) {
        const lull_block *block = &arena->blocks[index];
        require(lull_block_get_state(block) == LULL_BLOCK_LISTED && lull_block_shape(arena, index) == shape &&
                    block->bin == bin && block->previous == before,
                "a bin", index, "does not belong where it is listed");
    }
    return length;
}

static int64_t audit_bins(const lull_memory *memory) {
    int64_t listed = 0;
    for (lull_type type = {LULL_WEAK_TYPE}; type.id < lull_types_count(&memory->types); type.id++)
        for (const lull_shape *shape = lull_first_shape(lull_types_find(&memory->types, type)); shape;
             shape = shape->next)
            for (unsigned bin = 0; bin < LULL_BINS; bin++) listed += audit_bin(&memory->arena, shape, bin);
    return listed;
}

static void audit_pool(const lull_page_pool *pool) {
    int64_t used_bytes = 0, resident_bytes = 0, ready_pages = 0;
    for (size_t index = 0; index < lull_pool_frontier(pool) / LULL_GROUP_PAGES; index++) {
        const lull_tract *tract = &pool->tracts[index / LULL_TRACT_GROUPS];
        const lull_page_group *group = lull_pool_group(pool, index);
        uint32_t page = (uint32_t)index * LULL_GROUP_PAGES;
        require(pool->fit.words[index] == (group->free & ~group->withheld), "the pool", page,
                "has free neighbours that no search would find");
        require(!(~group->free & ~(group->resident & group->dirty)) && (tract->open || !group->resident), "the pool",
                page, "has neighbours that are in use, but count as given back");
        bool is_first = index % LULL_TRACT_GROUPS == 0;
        used_bytes +=
            lull_pool_cost_bytes(pool, ~group->free) + (is_first && tract->used_groups ? LULL_TRACT_TABLE_BYTES : 0);
        resident_bytes += lull_pool_cost_bytes(pool, group->resident) +
                          (is_first && tract->resident_groups ? LULL_TRACT_TABLE_BYTES : 0);
        ready_pages += __builtin_popcountll(group->resident & group->free);
    }
    require_equal("used bytes", lull_counter(&pool->ledger->used_bytes), used_bytes);
    require_equal("resident bytes", lull_counter(&pool->ledger->resident_bytes), resident_bytes);
    require_equal("ready bytes", lull_pool_ready_bytes(pool), ready_pages * LULL_PAGE_BYTES);
}

void lull_verifier_audit_books(const lull_verifier *verifier) {
    lull_memory *memory = verifier->memory;
    const lull_ledger *ledger = &memory->ledger;
    lull_lock(&memory->pool.lock);
    tally found = audit_blocks(verifier);
    audit_pool(&memory->pool);
    lull_unlock(&memory->pool.lock);
    require_equal("pages in transit", lull_counter(&ledger->reserved_pages), found.unaccounted_pages);
    require_equal("listed blocks", audit_bins(memory), found.listed_blocks);
    require_equal("bytes of objects", lull_counter(&ledger->allocated_bytes) - lull_counter(&ledger->freed_bytes),
                  found.object_bytes);
}
