#include "core/memory/allocator.h"

#include <string.h>

#include "base/race_window.h"
#include "base/sanitizer.h"

enum {
    CACHE_LINE_BYTES = 64,
    FIRST_RUN_BYTES = 128,    // two cache lines, so that a type seldom used costs little at each flip
    FULL_RUN_BYTES = 8 << 10, // stays in the first-level cache between its zeroing and its use
    LISTED_BLOCKS = 4,        // their pages, for one hold of a bin's lock; more would hide holes from other threads
    MOST_SPARE_BLOCKS = 8,    // for one hold of the pool's lock: 512 KiB, which a busy thread soon fills
    WASTE_SHARE = 16,         // of a block, that its cells may leave over
};

void lull_allocator_report(lull_allocator *allocator) {
    lull_counter_add(&allocator->memory->ledger.allocated_bytes, lull_counter(&allocator->unreported_bytes));
    lull_counter_set(&allocator->unreported_bytes, 0);
}

// Writes the side byte of each cell in a range, a word at a time where the cells' size allows.
static inline void stamp(const lull_arena *arena, size_t offset, size_t bytes, size_t cell_bytes, uint8_t value) {
    uint8_t *side = lull_side_at(arena, offset), *end = side + bytes / LULL_GRANULE_BYTES;
    size_t stride = cell_bytes / LULL_GRANULE_BYTES;
    if (end - side >= 32 && (stride == 1 || stride == 2 || stride == 4)) {
        static const uint64_t every[] = {
            [1] = LULL_EACH_BYTE, [2] = UINT64_C(0x0001000100010001), [4] = UINT64_C(0x100000001)};
        uint64_t word = every[stride] * value;
        for (; (uintptr_t)side % sizeof word; side += stride) lull_side_set(side, value);
#pragma GCC unroll 4
        for (; side + sizeof word <= end; side += sizeof word)
            __atomic_store_n((lull_side_word *)side, word, __ATOMIC_RELAXED);
    }
    for (; side < end; side += stride) lull_side_set(side, value);
}

static uint32_t pages_for(size_t bytes) { return (uint32_t)(lull_round_up(bytes, LULL_PAGE_BYTES) / LULL_PAGE_BYTES); }

// A source's first block is as small as can be. Later ones leave little over.
static uint32_t least_pages(const lull_allocator *allocator, const lull_source *source) {
    size_t cell_bytes = source->shape->cell_bytes;
    uint32_t pages = pages_for(cell_bytes);
    if (cell_bytes <= LULL_PAGE_BYTES / WASTE_SHARE || !source->block_pages || allocator->has_waited) return pages;
    while (lull_page_offset(pages) % cell_bytes > lull_page_offset(pages) / WASTE_SHARE) pages++;
    return pages;
}

static void return_spare(lull_allocator *allocator) {
    lull_pool_put(&allocator->memory->pool, &allocator->spare, allocator->spare.count != 0);
    allocator->spare.count = 0;
}

static lull_extent take_pages(lull_allocator *allocator, const lull_source *source, bool may_grow) {
    lull_page_pool *pool = &allocator->memory->pool;
    uint32_t least = least_pages(allocator, source), most = (uint32_t)lull_most(least, source->block_pages);
    if (allocator->spare.count < least) {
        if (!may_grow && !lull_pool_ready_bytes(pool)) return (lull_extent){0};
        // Only a thread that fills whole blocks takes several at once.
        bool is_busy = source->block_pages == LULL_MOST_BLOCK_PAGES;
        allocator->spare_blocks += is_busy && allocator->spare_blocks < MOST_SPARE_BLOCKS;
        return_spare(allocator);
        lull_page_request request = {.least = least,
                                     .most = is_busy ? most * allocator->spare_blocks : most,
                                     .most_cold = most,
                                     .has_waited = allocator->has_waited};
        allocator->spare = lull_pool_take(pool, request).extent;
        if (!allocator->spare.count) return allocator->spare;
        lull_pool_heed_limit(pool);
    }
    size_t bytes = lull_page_offset((uint32_t)lull_least((size_t)most, (size_t)allocator->spare.count));
    lull_extent taken = {allocator->spare.first, pages_for(bytes - bytes % source->shape->cell_bytes)};
    allocator->spare.first += taken.count;
    allocator->spare.count -= taken.count;
    return taken;
}

static uint32_t take_listed_block(lull_memory *memory, lull_source *source) {
    uint32_t block = source->queued;
    if (block == LULL_NO_BLOCK)
        block =
            lull_bins_take(&memory->bins, source->shape,
                           source->block_pages == LULL_MOST_BLOCK_PAGES ? LISTED_BLOCKS * LULL_MOST_BLOCK_PAGES : 1);
    if (block != LULL_NO_BLOCK) source->queued = memory->arena.blocks[block].next;
    return block;
}

// By STACK-ENDS, a pointer to the next block's first object would keep a cell that ended with this block. First objects
// are often a program's longest-lived, and that cell may head a dead chain, so it stays free if that wastes little.
static size_t usable_end(lull_cells cells) {
    bool is_guarded = cells.end % LULL_PAGE_BYTES == 0 && cells.bytes <= (cells.end - cells.first) / WASTE_SHARE / 2;
    return is_guarded ? cells.end - cells.bytes : cells.end;
}

static bool acquire_block(lull_allocator *allocator, lull_source *source, bool may_grow) {
    lull_memory *memory = allocator->memory;
    uint32_t block = take_listed_block(memory, source);
    source->fresh = block == LULL_NO_BLOCK;
    if (source->fresh) {
        lull_extent extent = take_pages(allocator, source, may_grow);
        if (!extent.count) return false;
        block = extent.first;
        LULL_ASSERT_RULE("POOL-BLANK", lull_sides_are_blank(&memory->arena, extent));
        lull_block_describe(&memory->arena, extent, source->shape, 0);
        lull_block_move(&memory->arena.blocks[block], LULL_BLOCK_OWNED);
    }
    LULL_RACE_WINDOW("block acquired");
    lull_block_watch(memory, block);
    lull_cells cells = lull_block_cells(&memory->arena, block);
    source->block = block;
    source->next = cells.first;
    source->end = usable_end(cells);
    source->block_pages = (uint8_t)lull_clamp(2 * (int64_t)source->block_pages, 1, LULL_MOST_BLOCK_PAGES);
    if (!source->active) {
        source->active = true;
        source->run_bytes = source->run_bytes > FIRST_RUN_BYTES * 4 ? source->run_bytes / 4 : FIRST_RUN_BYTES;
        source->next_active = allocator->active;
        allocator->active = source;
    }
    return true;
}

static bool cell_is_free(const uint8_t *sides, size_t cell) {
    // Acquire: pairs with a sweeper that frees cells in a block that we own, for the poison that it wrote.
    return !__atomic_load_n(&sides[cell / LULL_GRANULE_BYTES], __ATOMIC_ACQUIRE);
}

static void set_open_bytes(lull_allocator *allocator, lull_source *source, size_t bytes) {
    allocator->open_bytes += (int64_t)bytes - (int64_t)source->open_bytes;
    source->open_bytes = bytes;
}

int64_t lull_allocator_bytes_in_runs(const lull_allocator *allocator) {
    int64_t bytes = allocator->open_bytes;
    for (const lull_source *source = allocator->active; source; source = source->next_active)
        bytes -= source->run->limit - source->run->cursor;
    return bytes;
}

// It zeroes before it stamps, since a child of fork takes every stamped cell of a lost thread for an object.
bool lull_allocator_next_run(lull_allocator *allocator, lull_source *source) {
    const lull_arena *arena = &allocator->memory->arena;
    const lull_shape *shape = source->shape;
    const uint8_t *sides = arena->side;
    size_t cell_bytes = shape->cell_bytes, start = source->next, last = source->end;
    while (start < last && !source->fresh && !cell_is_free(sides, start)) start += cell_bytes;
    if (start >= last) {
        source->next = last;
        return false;
    }
    size_t end = start + cell_bytes, most = lull_least(start + source->run_bytes, last);
    size_t period = (size_t)lull_counter(&allocator->memory->sample_period_bytes);
    if (LULL_RARELY(period))
        most = lull_least(most, end + lull_sampler_pass(&allocator->sampler, &source->samples, period, cell_bytes));
    if (source->fresh) end += ((most - start - 1) * shape->reciprocal >> 32) * cell_bytes;
    while (end < most && cell_is_free(sides, end)) end += cell_bytes;

    if (LULL_RARELY(period)) source->samples.gap -= end - start - cell_bytes;
    source->next = end;
    if (source->run_bytes < FULL_RUN_BYTES) source->run_bytes *= 2;
    lull_asan_allow(arena->base + start, end - start);
    memset(arena->base + start, 0, end - start);
    atomic_signal_fence(memory_order_release);
    stamp(arena, start, end - start, cell_bytes, allocator->memory->colours.newborn | shape->traits);
    LULL_ASSERT_RULE("RUN-NEWBORN",
                     lull_is_newborn(allocator->memory, start) && lull_is_newborn(allocator->memory, end - cell_bytes));
    *source->run = (lull_run){arena->base + start, arena->base + end};
    // The sweeper's core had the next run's side bytes last.
    for (size_t ahead = end; source->fresh && ahead < lull_least(end + FULL_RUN_BYTES, last);
         ahead += CACHE_LINE_BYTES * LULL_GRANULE_BYTES)
        __builtin_prefetch(&sides[ahead / LULL_GRANULE_BYTES], 1);
    set_open_bytes(allocator, source, end - start);
    lull_allocator_count(allocator, (int64_t)(end - start));
    return true;
}

// Holes of a cell or two are common, and a branch on each side byte would be mispredicted at every one.
void **lull_allocator_link_cells(lull_allocator *allocator, lull_source *source, void **link) {
    enum { MOST_CELLS = 256 };
    const lull_arena *arena = &allocator->memory->arena;
    size_t cell_bytes = source->shape->cell_bytes, cells[MOST_CELLS], count = 0, next = source->next;
    if (next >= source->end) return NULL;
    for (size_t end = lull_least(source->end, next + lull_least(MOST_CELLS * cell_bytes, (size_t)FULL_RUN_BYTES));
         next < end; next += cell_bytes) {
        cells[count] = next;
        count += cell_is_free(arena->side, next);
    }
    source->next = next;
    uint8_t born = allocator->memory->colours.newborn | source->shape->traits, *sides = arena->side;
    char *base = arena->base;
    for (size_t i = 0; i < count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): count rises by one at most for each
        lull_asan_allow(base + cells[i], cell_bytes);
        for (size_t at = 0; at < cell_bytes; at += LULL_GRANULE_BYTES) {
            memset(base + cells[i] + at, 0, LULL_GRANULE_BYTES);
            atomic_signal_fence(
                memory_order_release); // zeroed before it is stamped; it also keeps this loop from being a call
        }
        lull_side_set(&sides[cells[i] / LULL_GRANULE_BYTES], born);
        link = *link = base + cells[i];
    }
    set_open_bytes(allocator, source, 0);
    lull_allocator_count(allocator, (int64_t)(count * cell_bytes));
    return link;
}

static void drop_block(lull_allocator *allocator, lull_source *source) {
    lull_block_move(&allocator->memory->arena.blocks[source->block], LULL_BLOCK_FULL);
    source->block = LULL_NO_BLOCK;
}

bool lull_allocator_refill(lull_allocator *allocator, lull_source *source, bool may_grow) {
    while (!lull_allocator_next_run(allocator, source)) {
        LULL_SECTION();
        if (source->block != LULL_NO_BLOCK) drop_block(allocator, source);
        if (!acquire_block(allocator, source, may_grow)) return false;
    }
    return true;
}

static void retire_block(lull_allocator *allocator, lull_source *source) {
    lull_memory *memory = allocator->memory;
    size_t unused = (size_t)(source->run->limit - source->run->cursor);
    if (unused) {
        set_open_bytes(allocator, source, 0);
        if (lull_counter(&memory->sample_period_bytes)) source->samples.gap += unused;
        stamp(&memory->arena, lull_offset_of(memory, source->run->cursor), unused, source->shape->cell_bytes, 0);
        lull_asan_forbid(source->run->cursor, unused);
        lull_allocator_count(allocator, -(int64_t)unused);
    }
    if (source->next - unused < source->end) {
        lull_bins_put(&memory->bins, &source->block, 1);
        source->block = LULL_NO_BLOCK;
    } else {
        drop_block(allocator, source);
    }
}

static void return_queued(lull_memory *memory, lull_source *source) {
    uint32_t blocks[LISTED_BLOCKS * LULL_MOST_BLOCK_PAGES];
    size_t count = 0;
    for (; source->queued != LULL_NO_BLOCK; source->queued = memory->arena.blocks[source->queued].next)
        blocks[count++] = source->queued;
    lull_bins_put(&memory->bins, blocks, count);
}

void lull_allocator_retire(lull_allocator *allocator) {
    LULL_SECTION();
    for (lull_source *source = allocator->active; source; source = source->next_active) {
        if (source->block != LULL_NO_BLOCK) retire_block(allocator, source);
        return_queued(allocator->memory, source);
        set_open_bytes(allocator, source, 0);
        *source->run = (lull_run){0};
        source->next = source->end = 0;
        source->active = false;
        source->block_pages /= 2;
    }
    allocator->active = NULL;
    lull_allocator_count(allocator, 0);
    return_spare(allocator);
    allocator->spare_blocks /= 2;
    lull_allocator_report(allocator);
}
