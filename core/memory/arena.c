// The address space of a heap: its range and then each table, all of which open from their low ends as it grows.
#include "core/memory/arena.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/pages.h"

#define MOST_BYTES ((size_t)8 << 40)   // a sixteenth of the address space, so that several heaps fit
#define LEAST_BYTES ((size_t)32 << 20) // its side bytes fill one huge page
#define SPARE_BYTES ((size_t)4 << 30)  // for gaps between large objects, and for raising the limit later
#define FIRST_STEP_BYTES ((size_t)8 << 20)
// A tagged word must keep these, since the barrier's filter goes by the word as it stands.
#define ADDRESS_BITS ((UINT64_C(1) << 47) - LULL_GRANULE_BYTES)

enum { HEAP, SIDE, PAGES, BLOCKS, CARDS, WATCH, TRACT_WATCH, SHADOWS, NOTES, PARTS };
enum { MOST_PLACES = 256 }; // each heap without a reservation takes one

static const size_t BYTES_PER_TRACT[PARTS] = {
    [HEAP] = LULL_TRACT_BYTES,
    [SIDE] = LULL_TRACT_BYTES / LULL_GRANULE_BYTES,
    [PAGES] = LULL_TRACT_PAGES * sizeof(lull_page_entry),
    [BLOCKS] = LULL_TRACT_PAGES * sizeof(lull_block),
    [CARDS] = LULL_TRACT_BYTES / LULL_CARD_BYTES,
    [WATCH] = LULL_TRACT_PAGES,
    [TRACT_WATCH] = 1,
    [SHADOWS] = LULL_TRACT_BYTES,
    [NOTES] = (size_t)LULL_TRACT_BYTES / LULL_GRANULE_BYTES * LULL_SHADOW_NOTE_BYTES,
};

static int part_count(const lull_arena *arena) { return arena->shadows ? PARTS : SHADOWS; }

// How much of a part goes with that much of the range.
static size_t part_bytes(int part, size_t bytes) {
    return lull_round_up(bytes / LULL_TRACT_BYTES * BYTES_PER_TRACT[part], lull_system_page_bytes());
}

static size_t part_offset(int part, size_t most_bytes) {
    size_t offset = 0;
    while (part--) offset += lull_round_up(part_bytes(part, most_bytes), LULL_TRACT_BYTES);
    return offset;
}

static char *part_start(const lull_arena *arena, int part) {
    return arena->base + part_offset(part, arena->most_bytes);
}

static void place_tables(lull_arena *arena, bool shadowed) {
    arena->side = (uint8_t *)part_start(arena, SIDE);
    arena->pages = (void *)part_start(arena, PAGES);
    arena->blocks = (void *)part_start(arena, BLOCKS);
    arena->cards = (uint8_t *)part_start(arena, CARDS);
    arena->watch = (uint8_t *)part_start(arena, WATCH);
    arena->tract_watch = (uint8_t *)part_start(arena, TRACT_WATCH);
    arena->shadows = shadowed ? part_start(arena, SHADOWS) : NULL;
    arena->notes = shadowed ? part_start(arena, NOTES) : NULL;
}

// Unmaps what the first parts have between two sizes of the range.
static void unmap_parts(const lull_arena *arena, int parts, size_t from, size_t to) {
    for (int part = 0; part < parts; part++)
        if (part_bytes(part, to) > part_bytes(part, from))
            lull_pages_unmap(part_start(arena, part) + part_bytes(part, from),
                             part_bytes(part, to) - part_bytes(part, from));
}

void lull_arena_destroy(lull_arena *arena) {
    lull_pages_unmap(arena->strays, lull_arena_stray_bytes(arena));
    if (arena->mapped_bytes)
        lull_pages_unmap(arena->base, arena->mapped_bytes);
    else if (arena->base)
        unmap_parts(arena, part_count(arena), 0, lull_arena_bytes(arena));
    *arena = (lull_arena){0};
}

// The range itself is only reserved: the pool opens it a tract at a time.
static bool open_part(const lull_arena *arena, int part, size_t from, size_t to) {
    char *start = part_start(arena, part) + part_bytes(part, from);
    size_t bytes = part_bytes(part, to) - part_bytes(part, from);
    if (!bytes) return true;
    if (!arena->mapped_bytes && !lull_pages_reserve_at(start, bytes)) return false;
    if (!arena->mapped_bytes) lull_pages_prefer_huge(start, bytes, false);
    if (part == HEAP || lull_pages_open(start, bytes)) return true;
    if (!arena->mapped_bytes) lull_pages_unmap(start, bytes);
    return false;
}

bool lull_arena_open(lull_arena *arena, size_t bytes) {
    size_t from = lull_arena_bytes(arena);
    if (bytes <= from) return true;
    if (bytes > arena->most_bytes) return false;
    bool has_huge_sides = arena->mapped_bytes && bytes > LEAST_BYTES;
    size_t to = lull_round_up(bytes, has_huge_sides ? LEAST_BYTES : FIRST_STEP_BYTES);
    for (int part = 0; part < part_count(arena); part++) {
        if (open_part(arena, part, from, to)) continue;
        if (!arena->mapped_bytes) unmap_parts(arena, part, from, to);
        return false;
    }
    size_t huge_from = lull_round_up(from ? from : 1, LEAST_BYTES);
    if (has_huge_sides)
        lull_pages_prefer_huge(lull_side_at(arena, huge_from), (to - huge_from) / LULL_GRANULE_BYTES, true);
    atomic_store_explicit(&arena->open_bytes, to, memory_order_relaxed);
    return true;
}

void lull_arena_release_tables(const lull_arena *arena, size_t tract) {
    for (int part = PAGES; part <= CARDS; part++)
        lull_pages_release(part_start(arena, part) + tract * BYTES_PER_TRACT[part], BYTES_PER_TRACT[part]);
}

// The most that the system allows, halving from wanted. Tools such as Valgrind allow little.
static bool reserve_whole(lull_arena *arena, size_t wanted, bool shadowed) {
    for (size_t bytes = wanted; !arena->base && bytes >= LEAST_BYTES; bytes /= 2) {
        arena->most_bytes = lull_round_up(bytes, LEAST_BYTES);
        arena->mapped_bytes = part_offset(shadowed ? PARTS : SHADOWS, arena->most_bytes);
        arena->base = lull_pages_reserve(arena->mapped_bytes, LULL_TRACT_BYTES);
    }
    if (!arena->base) return false;
    lull_pages_prefer_huge(arena->base, arena->mapped_bytes, false);
    place_tables(arena, shadowed);
    return lull_arena_open(arena, 1);
}

// A reservation would count against the allowance, so the heap settles far below the mappings that the program makes,
// which cannot spread much further than the allowance, and reserves as it grows.
static bool settle_unreserved(lull_arena *arena, size_t wanted, size_t allowance, bool shadowed) {
    size_t most_bytes = lull_round_up(lull_least(wanted, allowance), LEAST_BYTES);
    size_t spacing = (size_t)2 << (63 - __builtin_clzl(part_offset(PARTS, lull_round_up(allowance, LEAST_BYTES))));
    char *probe = lull_pages_reserve(1, 1);
    lull_pages_unmap(probe, 1);
    size_t highest = (uintptr_t)probe / spacing;
    for (size_t down = 2; down < highest && down < MOST_PLACES; down++) {
        arena->base = (char *)((highest - down) * spacing);
        arena->most_bytes = most_bytes;
        place_tables(arena, shadowed);
        if (lull_arena_open(arena, 1)) return true;
    }
    arena->base = NULL;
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
    size_t limit = lull_least((size_t)limit_bytes, MOST_BYTES), wanted = limit + limit / 2 + SPARE_BYTES;
    struct rlimit allowed;
    getrlimit(RLIMIT_AS, &allowed);
    bool settled = allowed.rlim_cur < MOST_BYTES && settle_unreserved(arena, wanted, allowed.rlim_cur, shadowed);
    if (!settled && !reserve_whole(arena, wanted, shadowed))
        return lull_fail(LULL_NO_MEMORY, "cannot map even the first %zu MiB of a heap: %s", FIRST_STEP_BYTES >> 20,
                         strerror(errno));
    uintptr_t last = (uintptr_t)arena->base + arena->most_bytes - 1;
    return check_tags(options, ADDRESS_BITS | (last >> 47 << 47));
}
