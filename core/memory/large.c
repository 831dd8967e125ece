#include "core/memory/large.h"

#include <string.h>

#include "base/sanitizer.h"

static size_t large_blocks(const lull_large *large) {
    return lull_round_up(large->bytes, LULL_BLOCK_BYTES) / LULL_BLOCK_BYTES;
}

bool lull_large_reserve(lull_allocator *allocator, size_t size, lull_large *out) {
    lull_memory *memory = allocator->memory;
    lull_large large = {.arena = &memory->arena, .bytes = lull_round_up(size, LULL_GRANULE_BYTES)};
    int64_t footprint = (int64_t)large_blocks(&large) * LULL_BLOCK_BYTES;
    LULL_SECTION();
    if (!lull_ledger_charge(&memory->ledger, footprint, allocator->has_waited)) return false;
    large.first = lull_pool_take_span(&memory->pool, large_blocks(&large));
    if (large.first == LULL_NO_BLOCK) {
        lull_ledger_refund(&memory->ledger, footprint);
        return false;
    }
    lull_counter_add(&memory->ledger.reserved_bytes, footprint);
    *out = large;
    return true;
}

void lull_large_give_up(lull_allocator *allocator, lull_large *large) {
    if (!large->bytes) return;
    lull_memory *memory = allocator->memory;
    int64_t footprint = (int64_t)large_blocks(large) * LULL_BLOCK_BYTES;
    lull_pool_put_span(&memory->pool, large->first, large_blocks(large));
    lull_counter_add(&memory->ledger.reserved_bytes, -footprint);
    lull_ledger_refund(&memory->ledger, footprint);
    large->bytes = 0;
}

void lull_large_zero(const lull_large *large) {
    size_t start = lull_block_offset(large->first);
    lull_asan_allow(large->arena->base + start, large->bytes);
    for (size_t done = 0; done < large->bytes; done += LULL_BLOCK_BYTES) {
        lull_block *block = lull_block_at(large->arena, start + done);
        size_t left = large->bytes - done;
        if (block->dirty)
            memset(large->arena->base + start + done, 0, left < LULL_BLOCK_BYTES ? left : LULL_BLOCK_BYTES);
        block->dirty = true;
    }
}

void *lull_large_publish(lull_allocator *allocator, lull_large *large, lull_type_info *type) {
    LULL_ASSERT_RULE("FORK-WHOLE", lull_in_section());
    lull_memory *memory = allocator->memory;
    lull_block *first = &memory->arena.blocks[large->first];
    lull_block_describe(memory, first, type, large->bytes);
    first->size_class = LULL_SIZE_CLASSES;
    for (uint32_t back = 0; back < large_blocks(large); back++) {
        atomic_store_explicit(&first[back].geometry, back, memory_order_relaxed);
        lull_block_watch(memory, large->first + back);
    }
    size_t offset = lull_block_offset(large->first);
    LULL_CHECK_RULE("POOL-BLANK", !lull_object_side(&memory->arena, offset));
    lull_side_set(lull_side_at(&memory->arena, offset), lull_newborn_side(memory, type));
    lull_block_move(first, LULL_BLOCK_FULL);
    int64_t footprint = (int64_t)large_blocks(large) * LULL_BLOCK_BYTES;
    lull_counter_add(&memory->ledger.reserved_bytes, -footprint);
    lull_allocator_count(allocator, footprint);
    large->bytes = 0;
    return memory->arena.base + offset;
}
