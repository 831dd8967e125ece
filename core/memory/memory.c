#include "core/memory/memory.h"

#include <string.h>

#include "base/error.h"
#include "base/pages.h"

#define FILTERS_BYTES (2 * (size_t)LULL_FILTER_BYTES)

lull_result lull_memory_init(lull_memory *memory, const lull_options *options, int64_t limit_bytes, bool shadowed) {
    memory->colours = (lull_colours){.newborn = 0x01, .old = 0x04};
    lull_bins_init(&memory->bins, &memory->arena);
    lull_pool_init(&memory->pool, &memory->arena, &memory->ledger);
    lull_result result = lull_arena_init(&memory->arena, options, limit_bytes, shadowed);
    if (result != LULL_OK) return result;
    memory->filters = lull_pages_map(FILTERS_BYTES, 1);
    if (!memory->filters) return lull_fail(LULL_NO_MEMORY, "no memory for the barrier's filters");
    return lull_types_init(&memory->types, &memory->ledger);
}

void lull_memory_destroy(lull_memory *memory) {
    lull_types_destroy(&memory->types);
    lull_pages_unmap(memory->filters, FILTERS_BYTES);
    lull_pool_destroy(&memory->pool);
    lull_arena_destroy(&memory->arena);
}

void lull_memory_flip(lull_memory *memory, uint64_t epoch, bool full) {
    memory->epoch = epoch;
    memory->full = full;
    memory->flip_frontier = lull_pool_frontier(&memory->pool);
    lull_colours *colours = &memory->colours;
    colours->condemned = full ? colours->newborn | colours->old : colours->newborn;
    colours->newborn ^= LULL_YOUNG_COLOURS;
    if (full) colours->old ^= LULL_OLD_COLOURS;
}

uint32_t lull_next_watched(const lull_memory *memory, uint32_t page, uint32_t end, uint8_t bits) {
    const lull_arena *arena = &memory->arena;
    bool only_young = !(bits & ~LULL_YOUNG_COLOURS);
    while (page < end) {
        if (only_young && !(lull_side_get(&arena->tract_watch[page / LULL_TRACT_PAGES]) & bits)) {
            page += LULL_TRACT_PAGES - page % LULL_TRACT_PAGES;
            continue;
        }
        uint64_t word = __atomic_load_n((const lull_side_word *)&arena->watch[page - page % 8], __ATOMIC_RELAXED);
        word = (word & bits * LULL_EACH_BYTE) >> page % 8 * 8;
        page += word ? (uint32_t)__builtin_ctzll(word) / 8 : 8 - page % 8;
        if (word) break;
    }
    return page < end ? page : end;
}

static void add_bits(uint8_t *watch, uint8_t bits) {
    if (~lull_side_get(watch) & bits) __atomic_fetch_or(watch, bits, __ATOMIC_RELAXED);
}

static void watch_in(lull_memory *memory, uint32_t block, uint8_t colour) {
    const lull_arena *arena = &memory->arena;
    add_bits(&arena->watch[block], colour);
    add_bits(&arena->tract_watch[block / LULL_TRACT_PAGES], colour);
    uintptr_t first = (uintptr_t)arena->base + lull_page_offset(block),
              end = first + lull_page_offset(lull_block_pages(&arena->blocks[block]));
    for (uintptr_t span = first - first % LULL_FILTER_SPAN_BYTES; span < end; span += LULL_FILTER_SPAN_BYTES) {
        uint8_t *filter = &lull_young_filter(memory, colour)[lull_filter_index(span)];
        if (!lull_side_get(filter)) lull_side_set(filter, 1);
    }
}

void lull_block_watch(lull_memory *memory, uint32_t block) { watch_in(memory, block, memory->colours.newborn); }

// The two young colours are neighbouring bits, so one word turns eight newborn objects into the other.
static void recolour_block(lull_memory *memory, uint32_t block) {
    lull_side_word *side = (lull_side_word *)lull_side_at(&memory->arena, lull_page_offset(block));
    size_t pages = lull_shape_is_large(lull_block_shape(&memory->arena, block))
                       ? 1
                       : lull_block_pages(&memory->arena.blocks[block]);
    int newborn_bit = __builtin_ctz(memory->colours.newborn);
    for (size_t i = 0; i < pages * LULL_PAGE_GRANULES / sizeof *side; i++) {
        uint64_t word = __atomic_load_n(&side[i], __ATOMIC_RELAXED), newborn = word >> newborn_bit & LULL_EACH_BYTE;
        if (newborn) __atomic_store_n(&side[i], word ^ newborn * LULL_YOUNG_COLOURS, __ATOMIC_RELAXED);
    }
}

void lull_memory_condemn_newborn(lull_memory *memory) {
    uint8_t newborn = memory->colours.newborn;
    uint32_t end = memory->flip_frontier = lull_pool_frontier(&memory->pool);
    for (uint32_t block = 0; (block = lull_next_watched(memory, block, end, newborn)) < end; block++) {
        __atomic_fetch_and(&memory->arena.watch[block], (uint8_t)~newborn, __ATOMIC_RELAXED);
        watch_in(memory, block, newborn ^ LULL_YOUNG_COLOURS);
        recolour_block(memory, block);
    }
}

void lull_memory_forget_condemned(lull_memory *memory) {
    uint8_t colour = memory->colours.condemned & LULL_YOUNG_COLOURS, *filter = lull_young_filter(memory, colour);
    for (size_t tract = 0; tract < memory->flip_frontier / LULL_TRACT_PAGES; tract++)
        if (lull_side_get(&memory->arena.tract_watch[tract]) & colour)
            __atomic_fetch_and(&memory->arena.tract_watch[tract], (uint8_t)~colour, __ATOMIC_RELAXED);
    size_t first = lull_filter_index((uintptr_t)memory->arena.base);
    size_t spans =
        lull_least(lull_page_offset(memory->flip_frontier) / LULL_FILTER_SPAN_BYTES, (size_t)LULL_FILTER_BYTES);
    for (size_t span = first; span < first + spans; span += sizeof(lull_side_word))
        __atomic_store_n((lull_side_word *)&filter[span % LULL_FILTER_BYTES], 0, __ATOMIC_RELAXED);
}
