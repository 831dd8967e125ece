#include "core/memory/allocator.h"

#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "base/race_window.h"
#include "base/sanitizer.h"

enum {
    LISTED_BATCH = 4,
    FIRST_RUN_BYTES = 128,
    FULL_RUN_BYTES = 8 << 10, // stays in the first-level cache between its zeroing and its use
};

typedef struct {
    lull_run runs[LULL_SIZE_CLASSES];
    lull_source sources[LULL_SIZE_CLASSES];
} row;

// Stands in for the rows of unused types. Nothing writes it, since all its runs are empty.
static const lull_run no_runs[LULL_SIZE_CLASSES];

void lull_allocator_destroy(lull_allocator *allocator) {
    for (uint32_t id = 0; id < allocator->row_count; id++)
        if (allocator->rows[id] != no_runs) free(allocator->rows[id]);
    free(allocator->rows);
}

lull_run *lull_allocator_add_row(lull_allocator *allocator, const lull_type_info *type) {
    if (type->id >= allocator->row_count) {
        uint32_t count = type->id + type->id / 2 + 8;
        lull_run **rows = realloc(allocator->rows, count * sizeof(lull_run *));
        if (!rows) return NULL;
        while (allocator->row_count < count) rows[allocator->row_count++] = (lull_run *)(uintptr_t)no_runs;
        allocator->rows = rows;
    }
    if (allocator->rows[type->id] != no_runs) return allocator->rows[type->id];
    row *fresh = calloc(1, sizeof *fresh);
    if (!fresh) return NULL;
    for (unsigned i = 0; i < LULL_SIZE_CLASSES; i++)
        fresh->sources[i] = (lull_source){
            .run = &fresh->runs[i], .block = LULL_NO_BLOCK, .queued = LULL_NO_BLOCK, .run_bytes = FIRST_RUN_BYTES};
    return allocator->rows[type->id] = fresh->runs;
}

static void count_allocated(lull_allocator *allocator, int64_t bytes) {
    allocator->taken_bytes += bytes;
    lull_counter_set(&allocator->unreported_bytes, lull_counter(&allocator->unreported_bytes) + bytes);
}

void lull_allocator_report(lull_allocator *allocator) {
    lull_counter_add(&allocator->core->ledger.allocated_bytes, lull_counter(&allocator->unreported_bytes));
    lull_counter_set(&allocator->unreported_bytes, 0);
}

// Charges for the spare blocks in the same step, which saves a shared write for each.
static bool charge(lull_allocator *allocator, int64_t bytes) {
    lull_ledger *ledger = &allocator->core->ledger;
    int64_t lacking = bytes - allocator->credit_bytes;
    int64_t ahead = (int64_t)(allocator->spare_end - allocator->spare_next) * LULL_BLOCK_BYTES;
    if (lacking <= 0)
        allocator->credit_bytes -= bytes;
    else if (ahead && !allocator->has_waited && lull_ledger_charge(ledger, lacking + ahead, false))
        allocator->credit_bytes = ahead;
    else if (lull_ledger_charge(ledger, lacking, allocator->has_waited))
        allocator->credit_bytes = 0;
    else
        return false;
    return true;
}

// Writes the side byte of each cell in a range, a word at a time where the cells' size allows.
static void stamp(const lull_arena *arena, size_t offset, size_t bytes, size_t cell_bytes, uint8_t value) {
    uint8_t *side = lull_side_at(arena, offset), *end = side + bytes / LULL_GRANULE_BYTES;
    size_t stride = cell_bytes / LULL_GRANULE_BYTES;
    if (stride == 1 || stride == 2 || stride == 4) {
        uint64_t word = UINT64_MAX / ((UINT64_C(1) << 8 * stride) - 1) * value;
        for (; side < end && (uintptr_t)side % sizeof word; side += stride) lull_side_set(side, value);
#pragma GCC unroll 4
        for (; side + sizeof word <= end; side += sizeof word)
            __atomic_store_n((lull_side_word *)side, word, __ATOMIC_RELAXED);
    }
    for (; side < end; side += stride) lull_side_set(side, value);
}

static uint8_t newborn_side(const lull_core *core, const lull_type_info *type) {
    return lull_type_is_leaf(type) ? core->colours.newborn | LULL_SIDE_LEAF : core->colours.newborn;
}

static void watch_block(lull_core *core, uint32_t block) {
    // A read-modify-write, since the sweeper may be clearing the other colour.
    __atomic_fetch_or(&core->arena.watch[block], core->colours.newborn, __ATOMIC_RELAXED);
    uint8_t *filter =
        &lull_newborn_filter(core)[lull_filter_index((uintptr_t)core->arena.base + lull_block_offset(block))];
    if (core->generational && !lull_side_get(filter)) lull_side_set(filter, 1);
}

static void describe_block(lull_core *core, lull_block *block, lull_type_info *type, size_t object_bytes) {
    const lull_layout *layout = &type->layout;
    size_t words = object_bytes / sizeof(lull_slot), tail = lull_layout_tail(layout, words);
    block->type = type;
    block->birth_epoch = core->epoch;
    block->old_count = 0;
    block->has_callback = layout->trace;
    block->slot_mask = lull_layout_mask(layout, words);
    if (layout->trace || (tail < words && words > 64))
        block->slot_mask = 0;
    else if (tail < words)
        block->slot_mask |= UINT64_MAX >> (64 - words) >> tail << tail;
    atomic_store_explicit(&block->object_bytes, object_bytes, memory_order_relaxed);
}

static uint32_t take_fresh_block(lull_allocator *allocator, const lull_source *source, bool may_grow) {
    lull_core *core = allocator->core;
    if (allocator->spare_next == allocator->spare_end) {
        if (!lull_pool_ready_bytes(&core->pool)) {
            if (!may_grow) return LULL_NO_BLOCK;
            bool sparse = lull_counter(&core->ledger.footprint_bytes) < lull_pool_committed_bytes(&core->pool) / 2;
            atomic_store_explicit(&core->pool.sparse, sparse, memory_order_relaxed);
        }
        // Only a thread that fills whole blocks takes several at once.
        if (source->run_bytes == FULL_RUN_BYTES && allocator->spare_batch < LULL_SPARE_BLOCKS - 1)
            allocator->spare_batch++;
        allocator->spare_next = 0;
        allocator->spare_end = lull_pool_take(&core->pool, allocator->spare, allocator->spare_batch + 1);
        if (!allocator->spare_end) return LULL_NO_BLOCK;
    }
    return allocator->spare[allocator->spare_next++];
}

static uint32_t take_listed_block(lull_core *core, lull_source *source, lull_type_info *type, unsigned size_class) {
    uint32_t index = source->queued;
    if (index == LULL_NO_BLOCK)
        index = lull_bins_take(&core->bins, type, size_class, source->run_bytes == FULL_RUN_BYTES ? LISTED_BATCH : 1);
    if (index != LULL_NO_BLOCK) source->queued = core->arena.blocks[index].next;
    return index;
}

static bool acquire_block(lull_allocator *allocator, lull_source *source, lull_type_info *type, unsigned size_class,
                          bool may_grow) {
    lull_core *core = allocator->core;
    uint32_t index = take_listed_block(core, source, type, size_class);
    uint32_t cell_bytes = (uint32_t)lull_class_bytes(size_class);
    if (index == LULL_NO_BLOCK) {
        index = take_fresh_block(allocator, source, may_grow);
        if (index == LULL_NO_BLOCK) return false;
        lull_block *block = &core->arena.blocks[index];
        describe_block(core, block, type, cell_bytes);
        block->size_class = (uint8_t)size_class;
        block->charged_bytes = 0;
        block->dirty = true;
        atomic_store_explicit(&block->geometry, (uint64_t)(UINT32_MAX / cell_bytes + 1) << 32 | cell_bytes,
                              memory_order_relaxed);
        lull_block_set_state(block, LULL_BLOCK_OWNED);
    }
    LULL_RACE_WINDOW("block acquired");
    watch_block(core, index);
    source->block = index;
    source->next_byte = 0;
    source->cell_bytes = cell_bytes;
    source->used_bytes = core->arena.blocks[index].charged_bytes / cell_bytes * cell_bytes;
    source->side = newborn_side(core, type);
    if (!source->active) {
        source->active = true;
        source->next_active = allocator->active;
        allocator->active = source;
    }
    return true;
}

static bool cell_is_free(const uint8_t *side, size_t byte) {
    // Acquire: pairs with a sweeper that frees cells in a block that we own, for the poison that it wrote.
    return !__atomic_load_n(&side[byte / LULL_GRANULE_BYTES], __ATOMIC_ACQUIRE);
}

static void hand_out(lull_allocator *allocator, lull_source *source, size_t first_byte, size_t end_byte) {
    char *block = allocator->core->arena.base + lull_block_offset(source->block);
    size_t bytes = end_byte - first_byte;
    source->next_byte = (uint32_t)end_byte;
    if (source->run_bytes < FULL_RUN_BYTES) source->run_bytes *= 2;
    *source->run = (lull_run){block + first_byte, block + end_byte};
    count_allocated(allocator, (int64_t)bytes);
    lull_asan_allow(block + first_byte, bytes);
    memset(block + first_byte, 0, bytes);
}

// A run from the next hole between the block's objects. Holes are often a cell or two, so one loop both
// measures and stamps.
static bool take_hole(lull_allocator *allocator, lull_source *source) {
    uint8_t *side = lull_side_at(&allocator->core->arena, lull_block_offset(source->block)), value = source->side;
    size_t cell_bytes = source->cell_bytes, start = source->next_byte, used_bytes = source->used_bytes;
    while (start < used_bytes && !cell_is_free(side, start)) start += cell_bytes;
    source->next_byte = (uint32_t)start;
    if (start >= used_bytes) return false;
    size_t end = start, most = start + source->run_bytes < used_bytes ? start + source->run_bytes : used_bytes;
    do lull_side_set(&side[end / LULL_GRANULE_BYTES], value);
    while ((end += cell_bytes) < most && cell_is_free(side, end));
    hand_out(allocator, source, start, end);
    return true;
}

static bool charge_block(lull_allocator *allocator, const lull_source *source, size_t end_byte) {
    lull_block *block = &allocator->core->arena.blocks[source->block];
    if (end_byte <= block->charged_bytes) return true;
    if (!charge(allocator, (int64_t)(end_byte - block->charged_bytes))) return false;
    block->charged_bytes = (uint32_t)end_byte;
    return true;
}

// A run from the part of the block that was never used. Near the limit it is a single cell.
static bool take_unused(lull_allocator *allocator, lull_source *source) {
    uint32_t cell_bytes = source->cell_bytes, start = source->next_byte, left = LULL_BLOCK_BYTES - start;
    if (left < cell_bytes) return false;
    uint32_t bytes = left < source->run_bytes ? left : source->run_bytes;
    bytes = bytes < cell_bytes ? cell_bytes : bytes - bytes % cell_bytes;
    if (!charge_block(allocator, source, source->run_bytes == FULL_RUN_BYTES ? LULL_BLOCK_BYTES : start + bytes)) {
        bytes = cell_bytes;
        if (!charge_block(allocator, source, start + bytes)) return false;
    }
    stamp(&allocator->core->arena, lull_block_offset(source->block) + start, bytes, cell_bytes, source->side);
    hand_out(allocator, source, start, start + bytes);
    return true;
}

static void drop_block(lull_allocator *allocator, lull_source *source) {
    lull_block_set_state(&allocator->core->arena.blocks[source->block], LULL_BLOCK_FULL);
    source->block = LULL_NO_BLOCK;
}

static lull_source *source_of(const lull_allocator *allocator, uint32_t type, unsigned size_class) {
    return &((row *)allocator->rows[type])->sources[size_class];
}

bool lull_allocator_next_hole(lull_allocator *allocator, lull_type type, unsigned size_class) {
    if (allocator->rows[type.id] == no_runs) return false;
    lull_source *source = source_of(allocator, type.id, size_class);
    return source->block != LULL_NO_BLOCK && take_hole(allocator, source);
}

bool lull_allocator_refill(lull_allocator *allocator, lull_type_info *type, unsigned size_class, bool may_grow) {
    lull_source *source = source_of(allocator, type->id, size_class);
    for (;; drop_block(allocator, source)) {
        if (source->block == LULL_NO_BLOCK && !acquire_block(allocator, source, type, size_class, may_grow))
            return false;
        if (take_hole(allocator, source) || take_unused(allocator, source)) return true;
        // An untouched block, so this is the limit. A sweep may have listed others since it was taken.
        if (!source->next_byte && source->queued == LULL_NO_BLOCK &&
            atomic_load_explicit(&type->bins[size_class], memory_order_relaxed) == LULL_NO_BLOCK)
            return false;
    }
}

static void retire_source(lull_allocator *allocator, lull_source *source) {
    lull_core *core = allocator->core;
    size_t cell_bytes = source->cell_bytes;
    size_t unused = (size_t)(source->run->limit - source->run->cursor);
    if (unused) {
        stamp(&core->arena, lull_offset_of(core, source->run->cursor), unused, cell_bytes, 0);
        lull_asan_forbid(source->run->cursor, unused);
        count_allocated(allocator, -(int64_t)unused);
    }
    if (source->next_byte - unused + cell_bytes <= LULL_BLOCK_BYTES) {
        lull_bins_put(&core->bins, &source->block, 1);
        source->block = LULL_NO_BLOCK;
    } else {
        drop_block(allocator, source);
    }
}

static void return_queued(lull_core *core, lull_source *source) {
    uint32_t blocks[LISTED_BATCH];
    unsigned count = 0;
    for (; source->queued != LULL_NO_BLOCK; source->queued = core->arena.blocks[source->queued].next)
        blocks[count++] = source->queued;
    lull_bins_put(&core->bins, blocks, count);
}

void lull_allocator_retire(lull_allocator *allocator) {
    for (lull_source *source = allocator->active; source; source = source->next_active) {
        if (source->block != LULL_NO_BLOCK) retire_source(allocator, source);
        return_queued(allocator->core, source);
        *source->run = (lull_run){0};
        source->active = false;
        source->run_bytes = source->run_bytes > FIRST_RUN_BYTES * 4 ? source->run_bytes / 4 : FIRST_RUN_BYTES;
    }
    allocator->active = NULL;
    lull_core *core = allocator->core;
    lull_pool_put(&core->pool, allocator->spare + allocator->spare_next, allocator->spare_end - allocator->spare_next);
    allocator->spare_next = allocator->spare_end = 0;
    allocator->spare_batch /= 2;
    lull_ledger_refund(&core->ledger, allocator->credit_bytes);
    allocator->credit_bytes = 0;
    lull_allocator_report(allocator);
}

static size_t large_blocks(const lull_large *large) {
    return lull_round_up(large->bytes, LULL_BLOCK_BYTES) / LULL_BLOCK_BYTES;
}

bool lull_large_reserve(lull_allocator *allocator, size_t size, lull_large *out) {
    lull_core *core = allocator->core;
    *out = (lull_large){.arena = &core->arena, .bytes = lull_round_up(size, LULL_GRANULE_BYTES)};
    int64_t footprint = (int64_t)large_blocks(out) * LULL_BLOCK_BYTES;
    if (!lull_ledger_charge(&core->ledger, footprint, allocator->has_waited)) return false;
    out->first = lull_pool_take_span(&core->pool, large_blocks(out));
    if (out->first == LULL_NO_BLOCK) lull_ledger_refund(&core->ledger, footprint);
    return out->first != LULL_NO_BLOCK;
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

void *lull_large_publish(lull_allocator *allocator, const lull_large *large, lull_type_info *type) {
    lull_core *core = allocator->core;
    lull_block *first = &core->arena.blocks[large->first];
    describe_block(core, first, type, large->bytes);
    first->size_class = LULL_SIZE_CLASSES;
    for (uint32_t back = 0; back < large_blocks(large); back++) {
        atomic_store_explicit(&first[back].geometry, back, memory_order_relaxed);
        watch_block(core, large->first + back);
    }
    size_t offset = lull_block_offset(large->first);
    lull_side_set(lull_side_at(&core->arena, offset), newborn_side(core, type));
    lull_block_set_state(first, LULL_BLOCK_FULL);
    count_allocated(allocator, (int64_t)large_blocks(large) * LULL_BLOCK_BYTES);
    return core->arena.base + offset;
}
