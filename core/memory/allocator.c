#include "core/memory/allocator.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/race_window.h"
#include "base/sanitizer.h"

enum {
    LISTED_BATCH = 4,         // blocks for one hold of a bin's lock; more would hide holes from other threads
    FIRST_RUN_BYTES = 128,    // two cache lines, so that a type seldom used costs little at each flip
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

void lull_allocator_report(lull_allocator *allocator) {
    lull_counter_add(&allocator->memory->ledger.allocated_bytes, lull_counter(&allocator->unreported_bytes));
    lull_counter_set(&allocator->unreported_bytes, 0);
}

// Charges for the spare blocks in the same step, which saves a shared write for each.
static bool charge(lull_allocator *allocator, int64_t bytes) {
    lull_ledger *ledger = &allocator->memory->ledger;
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

static uint32_t take_fresh_block(lull_allocator *allocator, const lull_source *source, bool may_grow) {
    lull_memory *memory = allocator->memory;
    if (allocator->spare_next == allocator->spare_end) {
        if (!lull_pool_ready_bytes(&memory->pool)) {
            if (!may_grow) return LULL_NO_BLOCK;
            bool sparse = lull_counter(&memory->ledger.footprint_bytes) < lull_pool_committed_bytes(&memory->pool) / 2;
            atomic_store_explicit(&memory->pool.sparse, sparse, memory_order_relaxed);
        }
        // Only a thread that fills whole blocks takes several at once.
        if (source->run_bytes == FULL_RUN_BYTES && allocator->spare_batch < LULL_SPARE_BLOCKS - 1)
            allocator->spare_batch++;
        allocator->spare_next = 0;
        allocator->spare_end = lull_pool_take(&memory->pool, allocator->spare, allocator->spare_batch + 1);
        if (!allocator->spare_end) return LULL_NO_BLOCK;
    }
    return allocator->spare[allocator->spare_next++];
}

static uint32_t take_listed_block(lull_memory *memory, lull_source *source, lull_type_info *type, unsigned size_class) {
    uint32_t index = source->queued;
    if (index == LULL_NO_BLOCK)
        index = lull_bins_take(&memory->bins, type, size_class, source->run_bytes == FULL_RUN_BYTES ? LISTED_BATCH : 1);
    if (index != LULL_NO_BLOCK) source->queued = memory->arena.blocks[index].next;
    return index;
}

static bool acquire_block(lull_allocator *allocator, lull_source *source, lull_type_info *type, unsigned size_class,
                          bool may_grow) {
    lull_memory *memory = allocator->memory;
    uint32_t index = take_listed_block(memory, source, type, size_class);
    uint32_t cell_bytes = (uint32_t)lull_class_bytes(size_class);
    if (index == LULL_NO_BLOCK) {
        index = take_fresh_block(allocator, source, may_grow);
        if (index == LULL_NO_BLOCK) return false;
        lull_block *block = &memory->arena.blocks[index];
        LULL_ASSERT_RULE("POOL-BLANK",
                         lull_sides_are_blank(&memory->arena, lull_block_offset(index), LULL_BLOCK_BYTES));
        lull_block_describe(memory, block, type, cell_bytes);
        block->size_class = (uint8_t)size_class;
        block->charged_bytes = 0;
        block->dirty = true;
        atomic_store_explicit(&block->geometry, (uint64_t)(UINT32_MAX / cell_bytes + 1) << 32 | cell_bytes,
                              memory_order_relaxed);
        lull_block_move(block, LULL_BLOCK_OWNED);
    }
    LULL_RACE_WINDOW("block acquired");
    lull_block_watch(memory, index);
    source->block = index;
    source->next_byte = 0;
    source->cell_bytes = cell_bytes;
    size_t used_bytes = lull_least(memory->arena.blocks[index].charged_bytes, lull_block_room(cell_bytes));
    source->used_bytes = (uint32_t)used_bytes / cell_bytes * cell_bytes;
    source->side = lull_newborn_side(memory, type) | (type->layout.trace ? LULL_SIDE_CALLBACK : 0);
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

static bool is_stamped_newborn(const lull_memory *memory, const lull_source *source) {
    for (const char *cell = source->run->cursor; cell < source->run->limit; cell += source->cell_bytes)
        if (!lull_is_newborn(memory, lull_offset_of(memory, cell))) return false;
    return true;
}

static void hand_out(lull_allocator *allocator, lull_source *source, size_t first_byte, size_t end_byte) {
    char *block = allocator->memory->arena.base + lull_block_offset(source->block);
    size_t bytes = end_byte - first_byte;
    source->next_byte = (uint32_t)end_byte;
    if (source->run_bytes < FULL_RUN_BYTES) source->run_bytes *= 2;
    *source->run = (lull_run){block + first_byte, block + end_byte};
    LULL_ASSERT_RULE("RUN-NEWBORN", is_stamped_newborn(allocator->memory, source));
    lull_allocator_count(allocator, (int64_t)bytes);
    lull_asan_allow(block + first_byte, bytes);
    memset(block + first_byte, 0, bytes);
}

// A run from the next hole between the block's objects. Holes are often a cell or two, so one loop both
// measures and stamps.
static bool take_hole(lull_allocator *allocator, lull_source *source) {
    uint8_t *side = lull_side_at(&allocator->memory->arena, lull_block_offset(source->block)), value = source->side;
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
    lull_block *block = &allocator->memory->arena.blocks[source->block];
    if (end_byte <= block->charged_bytes) return true;
    if (!charge(allocator, (int64_t)(end_byte - block->charged_bytes))) return false;
    block->charged_bytes = (uint32_t)end_byte;
    return true;
}

// A run from the part of the block that was never used. Near the limit it is a single cell.
static bool take_unused(lull_allocator *allocator, lull_source *source) {
    uint32_t cell_bytes = source->cell_bytes, start = source->next_byte, left = lull_block_room(cell_bytes) - start;
    if (left < cell_bytes) return false;
    uint32_t bytes = left < source->run_bytes ? left : source->run_bytes;
    bytes = bytes < cell_bytes ? cell_bytes : bytes - bytes % cell_bytes;
    if (!charge_block(allocator, source, source->run_bytes == FULL_RUN_BYTES ? LULL_BLOCK_BYTES : start + bytes)) {
        bytes = cell_bytes;
        if (!charge_block(allocator, source, start + bytes)) return false;
    }
    stamp(&allocator->memory->arena, lull_block_offset(source->block) + start, bytes, cell_bytes, source->side);
    hand_out(allocator, source, start, start + bytes);
    return true;
}

static void drop_block(lull_allocator *allocator, lull_source *source) {
    lull_block_move(&allocator->memory->arena.blocks[source->block], LULL_BLOCK_FULL);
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
        // Not even one cell of a fresh block could be charged, so this is the limit. It is final unless a sweep has
        // listed blocks with holes since this one was taken.
        if (!source->next_byte && source->queued == LULL_NO_BLOCK &&
            atomic_load_explicit(&type->bins[size_class], memory_order_relaxed) == LULL_NO_BLOCK)
            return false;
    }
}

static void retire_source(lull_allocator *allocator, lull_source *source) {
    lull_memory *memory = allocator->memory;
    size_t cell_bytes = source->cell_bytes;
    size_t unused = (size_t)(source->run->limit - source->run->cursor);
    if (unused) {
        stamp(&memory->arena, lull_offset_of(memory, source->run->cursor), unused, cell_bytes, 0);
        lull_asan_forbid(source->run->cursor, unused);
        lull_allocator_count(allocator, -(int64_t)unused);
    }
    if (source->next_byte - unused + cell_bytes <= lull_block_room(cell_bytes)) {
        lull_bins_put(&memory->bins, &source->block, 1);
        source->block = LULL_NO_BLOCK;
    } else {
        drop_block(allocator, source);
    }
}

static void return_queued(lull_memory *memory, lull_source *source) {
    uint32_t blocks[LISTED_BATCH];
    unsigned count = 0;
    for (; source->queued != LULL_NO_BLOCK; source->queued = memory->arena.blocks[source->queued].next)
        blocks[count++] = source->queued;
    lull_bins_put(&memory->bins, blocks, count);
}

void lull_allocator_retire(lull_allocator *allocator) {
    for (lull_source *source = allocator->active; source; source = source->next_active) {
        if (source->block != LULL_NO_BLOCK) retire_source(allocator, source);
        return_queued(allocator->memory, source);
        *source->run = (lull_run){0};
        source->active = false;
        source->run_bytes = source->run_bytes > FIRST_RUN_BYTES * 4 ? source->run_bytes / 4 : FIRST_RUN_BYTES;
    }
    allocator->active = NULL;
    lull_memory *memory = allocator->memory;
    lull_pool_put(&memory->pool, allocator->spare + allocator->spare_next,
                  allocator->spare_end - allocator->spare_next);
    allocator->spare_next = allocator->spare_end = 0;
    allocator->spare_batch /= 2;
    lull_ledger_refund(&memory->ledger, allocator->credit_bytes);
    allocator->credit_bytes = 0;
    lull_allocator_report(allocator);
}
