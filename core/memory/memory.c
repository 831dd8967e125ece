#include "core/memory/memory.h"

#include <string.h>

#include "base/error.h"

lull_result lull_memory_init(lull_memory *memory, const lull_options *options, int64_t limit_bytes, bool shadowed) {
    memory->colours = (lull_colours){.newborn = 0x01, .old = 0x04};
    lull_result result = lull_arena_init(&memory->arena, options, limit_bytes, shadowed);
    if (result != LULL_OK) return result;
    lull_bins_init(&memory->bins, &memory->arena);
    if (!lull_pool_init(&memory->pool, &memory->arena))
        return lull_fail(LULL_NO_MEMORY, "no memory for the block pool");
    return lull_types_init(&memory->types);
}

void lull_memory_destroy(lull_memory *memory) {
    lull_types_destroy(&memory->types);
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

// The two young colours are neighbouring bits, so one word turns eight newborn objects into the other.
static void recolour_block(lull_memory *memory, uint32_t index) {
    lull_side_word *side = (lull_side_word *)lull_side_at(&memory->arena, lull_block_offset(index));
    int newborn_bit = __builtin_ctz(memory->colours.newborn);
    for (size_t i = 0; i < LULL_BLOCK_GRANULES / sizeof *side; i++) {
        uint64_t word = __atomic_load_n(&side[i], __ATOMIC_RELAXED), newborn = word >> newborn_bit & LULL_EACH_BYTE;
        if (newborn) __atomic_store_n(&side[i], word ^ newborn * LULL_YOUNG_COLOURS, __ATOMIC_RELAXED);
    }
}

void lull_memory_condemn_newborn(lull_memory *memory) {
    uint8_t newborn = memory->colours.newborn, *watch = memory->arena.watch;
    memory->flip_frontier = lull_pool_frontier(&memory->pool);
    for (uint32_t index = 0; index < memory->flip_frontier; index++) {
        if (!(lull_side_get(&watch[index]) & newborn)) continue;
        lull_side_set(&watch[index], newborn ^ LULL_YOUNG_COLOURS);
        lull_block *block = &memory->arena.blocks[index];
        if (lull_block_get_state(block) == LULL_BLOCK_UNUSED) continue;
        block->birth_epoch = 0;
        recolour_block(memory, index);
    }
}

void lull_memory_blank_old_filter(lull_memory *memory) {
    uint8_t *filters = memory->arena.filters;
    if (memory->generational)
        memset(lull_newborn_filter(memory) == filters ? filters + LULL_FILTER_BYTES : filters, 0, LULL_FILTER_BYTES);
}

uint32_t lull_next_condemned_block(const lull_memory *memory, uint32_t index, uint32_t end) {
    const uint8_t *watch = memory->arena.watch;
    uint8_t condemned = memory->colours.condemned;
    for (; index < end; index++) {
        if (!memory->full) {
            while (index % 8 == 0 && index + 8 < end &&
                   !(__atomic_load_n((const lull_side_word *)&watch[index], __ATOMIC_RELAXED) &
                     condemned * LULL_EACH_BYTE))
                index += 8;
            if (!(lull_side_get(&watch[index]) & condemned)) continue;
        }
        const lull_block *block = &memory->arena.blocks[index];
        if (lull_block_get_state(block) != LULL_BLOCK_UNUSED && block->birth_epoch != memory->epoch) break;
    }
    return index;
}

void lull_block_watch(lull_memory *memory, uint32_t block) {
    // A read-modify-write, since the sweeper may be clearing the other colour.
    __atomic_fetch_or(&memory->arena.watch[block], memory->colours.newborn, __ATOMIC_RELAXED);
    uint8_t *filter =
        &lull_newborn_filter(memory)[lull_filter_index((uintptr_t)memory->arena.base + lull_block_offset(block))];
    if (memory->generational && !lull_side_get(filter)) lull_side_set(filter, 1);
}

void lull_block_describe(lull_memory *memory, lull_block *block, lull_type_info *type, size_t object_bytes) {
    const lull_layout *layout = &type->layout;
    size_t words = object_bytes / sizeof(lull_slot), tail = lull_layout_tail(layout, words);
    block->type = type;
    block->birth_epoch = memory->epoch;
    block->old_count = 0;
    block->has_callback = layout->trace;
    block->slot_mask = lull_layout_mask(layout, words);
    if (layout->trace || (tail < words && words > 64))
        block->slot_mask = 0;
    else if (tail < words)
        block->slot_mask |= UINT64_MAX >> (64 - words) >> tail << tail;
    atomic_store_explicit(&block->object_bytes, object_bytes, memory_order_relaxed);
}
