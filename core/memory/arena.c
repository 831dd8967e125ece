#include "core/memory/arena.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/pages.h"

#define MOST_BYTES ((size_t)8 << 40)   // a sixteenth of the address space, so that several heaps fit
#define LEAST_BYTES ((size_t)16 << 20) // holds the default target
// For blocks that many types and threads have barely used, and for raising the limit later.
#define SPARE_BYTES ((size_t)4 << 30)
// A tagged word must keep these, since the barrier finds its block without removing the tag.
#define ADDRESS_BITS ((UINT64_C(1) << 47) - LULL_GRANULE_BYTES)

static size_t side_bytes(const lull_arena *arena) { return arena->bytes / LULL_GRANULE_BYTES; }
static size_t block_count(const lull_arena *arena) { return arena->bytes / LULL_BLOCK_BYTES; }
static size_t watch_bytes(const lull_arena *arena) { return block_count(arena) + 2 * (size_t)LULL_FILTER_BYTES; }
static size_t table_bytes(const lull_arena *arena) { return block_count(arena) * sizeof(lull_block); }
static size_t shadow_bytes(const lull_arena *arena) { return side_bytes(arena) * LULL_SHADOW_BYTES_PER_GRANULE; }

void lull_arena_destroy(lull_arena *arena) {
    lull_pages_unmap(arena->base, arena->bytes);
    lull_pages_unmap(arena->shadow, shadow_bytes(arena));
    lull_pages_unmap(arena->side, side_bytes(arena));
    lull_pages_unmap(arena->blocks, table_bytes(arena));
    lull_pages_unmap(arena->watch, watch_bytes(arena));
    arena->base = arena->shadow = NULL;
    arena->side = arena->watch = NULL;
    arena->blocks = NULL;
}

static bool reserve(lull_arena *arena, size_t bytes, bool shadowed) {
    arena->bytes = lull_round_up(bytes, LEAST_BYTES);
    arena->base = lull_pages_reserve(arena->bytes, LULL_HUGE_PAGE_BYTES);
    if (arena->base) arena->side = lull_pages_map(side_bytes(arena), LULL_HUGE_PAGE_BYTES);
    if (arena->side) arena->blocks = lull_pages_map(table_bytes(arena), 1);
    if (arena->blocks) arena->watch = lull_pages_map(watch_bytes(arena), 1);
    if (arena->watch && shadowed) arena->shadow = lull_pages_map(shadow_bytes(arena), 1);
    if (arena->watch && (arena->shadow || !shadowed))
        arena->filters = arena->watch + block_count(arena);
    else
        lull_arena_destroy(arena);
    return arena->watch;
}

// The most that the system allows, halving from wanted.
static bool reserve_most(lull_arena *arena, size_t wanted, bool shadowed) {
    for (size_t bytes = wanted; bytes >= LEAST_BYTES; bytes /= 2)
        if (reserve(arena, bytes, shadowed)) return true;
    return false;
}

static lull_result check_tags(const lull_options *options, uintptr_t address_bits) {
    if (options->tag & ~options->tag_mask)
        return lull_fail(LULL_INVALID, "tag 0x%" PRIxPTR ": accepted are bits within tag_mask 0x%" PRIxPTR,
                         options->tag, options->tag_mask);
    if ((options->tag_mask || options->address_mask) && (options->address_mask & address_bits) != address_bits)
        return lull_fail(LULL_INVALID, "address_mask 0x%" PRIxPTR ": accepted are masks that include 0x%" PRIxPTR,
                         options->address_mask, address_bits);
    return LULL_OK;
}

lull_result lull_arena_init(lull_arena *arena, const lull_options *options, int64_t limit_bytes, bool shadowed) {
    *arena = (lull_arena){.tag_mask = options->tag_mask, .tag = options->tag, .address_mask = options->address_mask};
    size_t limit = (size_t)limit_bytes < MOST_BYTES ? (size_t)limit_bytes : MOST_BYTES;
    size_t wanted = limit + limit / 2 + SPARE_BYTES;
    bool reserved = reserve_most(arena, wanted, shadowed);
    if (reserved && arena->bytes < wanted && arena->bytes > LEAST_BYTES) {
        // Address space is scarce: leave the program at least as much as we take.
        lull_arena_destroy(arena);
        reserved = reserve_most(arena, arena->bytes / 2, shadowed);
    }
    if (!reserved)
        return lull_fail(LULL_NO_MEMORY, "cannot reserve even %zu MiB of address space: %s", LEAST_BYTES >> 20,
                         strerror(errno));
    lull_pages_prefer_huge(arena->side, side_bytes(arena), false);
    lull_pages_prefer_huge(arena->blocks, table_bytes(arena), false);

    uintptr_t last = (uintptr_t)arena->base + arena->bytes - 1;
    lull_result result = check_tags(options, ADDRESS_BITS | (last >> 47 << 47));
    if (result != LULL_OK) lull_arena_destroy(arena);
    return result;
}

size_t lull_arena_resolve_interior(const lull_arena *arena, size_t offset) {
    uint64_t geometry = atomic_load_explicit(&lull_block_at(arena, offset)->geometry, memory_order_relaxed);
    size_t within = offset % LULL_BLOCK_BYTES, start = offset - within;
    uint64_t reciprocal = geometry >> 32;
    if (reciprocal) {
        start += (within * reciprocal >> 32) * (uint32_t)geometry;
    } else {
        start -= lull_block_offset((uint32_t)geometry);
        if (offset - start >= lull_block_object_bytes(lull_block_at(arena, start))) return LULL_NO_OBJECT;
    }
    return lull_side_get(lull_side_at(arena, start)) ? start : LULL_NO_OBJECT;
}

bool lull_sides_are_blank(const lull_arena *arena, size_t offset, size_t bytes) {
    const lull_side_word *word = (const lull_side_word *)lull_side_at(arena, offset);
    uint64_t any = 0;
    for (size_t i = 0; i < bytes / LULL_GRANULE_BYTES / sizeof *word; i++)
        any |= __atomic_load_n(&word[i], __ATOMIC_RELAXED);
    return !any;
}
