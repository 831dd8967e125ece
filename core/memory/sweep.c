#include "core/memory/sweep.h"

#include "base/race_window.h"
#include "base/sanitizer.h"

enum {
    BATCH_BLOCKS = 64, // these two: about ten microseconds
    BATCH_PAGES = 256,
    MOST_PIECES = BATCH_PAGES + LULL_MOST_BLOCK_PAGES,
    // A block with less than this share free is not worth allocating in and sweeping again.
    LISTED_FREE_SHARE = 8,
    // A young cycle splits a block only if it needs at most this share of the pages. Others are soon filled again.
    SPARSE_SHARE = 4,
};

// What a block has, and what starts in each of its pages.
typedef struct {
    size_t swept;
    uint16_t old[LULL_MOST_BLOCK_PAGES], kept[LULL_MOST_BLOCK_PAGES];
} cell_counts;

typedef struct {
    const lull_sweep *sweep;
    lull_memory *memory;
    bool thorough;
    lull_sweep_totals totals;
    size_t emptied_count, roomy_count;
    lull_extent emptied[MOST_PIECES];
    uint32_t roomy[MOST_PIECES];
} batch;

void lull_sweep_init(lull_sweep *sweep, lull_memory *memory) {
    *sweep = (lull_sweep){.memory = memory, .lock = LULL_MUTEX};
}

void lull_sweep_open(lull_sweep *sweep, bool thorough) {
    lull_lock(&sweep->lock);
    LULL_CHECK(!sweep->active && !lull_sweep_pages_left(sweep));
    sweep->thorough = thorough;
    sweep->totals = sweep->early;
    sweep->early = (lull_sweep_totals){0};
    sweep->totals.old_bytes += atomic_exchange_explicit(&sweep->memory->grown_old_bytes, 0, memory_order_relaxed);
    atomic_store_explicit(&sweep->next, 0, memory_order_relaxed);
    atomic_store_explicit(&sweep->end, sweep->memory->flip_frontier, memory_order_relaxed);
    lull_unlock(&sweep->lock);
}

static cell_counts sweep_cells(const lull_sweep *sweep, uint32_t block, lull_cells cells) {
    const lull_memory *memory = sweep->memory;
    lull_colours colours = memory->colours;
    cell_counts counts = {0};
    for (size_t cell = cells.first; cell < cells.end; cell += cells.bytes) {
        uint8_t *side = lull_side_at(&memory->arena, cell), byte = lull_side_get(side);
        if (byte & colours.condemned) {
            counts.swept++;
            if (sweep->freeing) sweep->freeing(sweep->data, cell, cells.bytes);
            lull_asan_forbid(memory->arena.base + cell, cells.bytes);
            __atomic_store_n(side, 0, __ATOMIC_RELEASE); // Release: pairs with cell_is_free.
        } else if (byte) {
            counts.old[lull_page_of(cell) - block] += (byte & colours.old) != 0;
            counts.kept[lull_page_of(cell) - block]++;
        }
    }
    return counts;
}

static size_t sum_of_bytes(uint64_t word) {
    const uint64_t even = UINT64_C(0x00ff00ff00ff00ff);
    return ((word & even) + (word >> 8 & even)) * UINT64_C(0x0001000100010001) >> 48;
}

// The same for a block that nobody else writes, eight granules at a time. A side byte has exactly one
// colour, so whatever is neither old nor newborn is condemned.
static cell_counts sweep_words(const lull_memory *memory, lull_extent extent) {
    enum { PAGE_WORDS = LULL_PAGE_GRANULES / sizeof(lull_side_word) };
    lull_side_word *side = (lull_side_word *)lull_side_at(&memory->arena, lull_page_offset(extent.first));
    int old_bit = __builtin_ctz(memory->colours.old), newborn_bit = __builtin_ctz(memory->colours.newborn);
    uint64_t condemned = memory->colours.condemned * LULL_EACH_BYTE;
    cell_counts counts = {0};
    for (size_t page = 0; page < extent.count; page++, side += PAGE_WORDS) {
        uint64_t swept = 0, old = 0, newborn = 0;
        for (size_t i = 0; i < PAGE_WORDS; i++) {
            uint64_t word = __atomic_load_n(&side[i], __ATOMIC_RELAXED);
            old += word >> old_bit & LULL_EACH_BYTE;
            newborn += word >> newborn_bit & LULL_EACH_BYTE;
            if (!(word & condemned)) continue;
            uint64_t dead = ((word & condemned) + 0x7f * LULL_EACH_BYTE) >> 7 & LULL_EACH_BYTE;
            swept += dead;
            __atomic_store_n(&side[i], word & ~(dead * 0xff), __ATOMIC_RELAXED);
        }
        counts.swept += sum_of_bytes(swept);
        counts.old[page] = (uint16_t)sum_of_bytes(old);
        counts.kept[page] = (uint16_t)sum_of_bytes(old + newborn);
    }
    return counts;
}

static size_t sum_of(const uint16_t *counts, size_t pages) {
    size_t sum = 0;
    for (size_t i = 0; i < pages; i++) sum += counts[i];
    return sum;
}

static void free_pages(batch *work, lull_extent extent) {
    lull_block_erase(&work->memory->arena, extent);
    work->emptied[work->emptied_count++] = extent;
}

// A bit for each page in which an object starts, or into which one reaches.
static uint64_t needed_pages(const lull_arena *arena, lull_extent extent, const cell_counts *counts) {
    uint64_t needed = 0;
    for (uint32_t page = 0; page < extent.count; page++) {
        size_t start = lull_page_offset(extent.first + page), lead = lull_entry_lead(lull_page_entry_at(arena, start));
        bool is_reached = lead && lead <= lull_page_offset(page) && lull_object_side(arena, start - lead);
        needed |= (uint64_t)(counts->kept[page] || is_reached) << page;
    }
    return needed;
}

// Makes a block of some pages of the one that was swept.
static void keep_piece(batch *work, lull_extent piece, const uint16_t *old, const uint16_t *kept) {
    lull_memory *memory = work->memory;
    lull_block *block = &memory->arena.blocks[piece.first];
    size_t old_count = sum_of(old, piece.count), kept_count = sum_of(kept, piece.count);
    atomic_store_explicit(&block->pages, piece.count, memory_order_relaxed);
    block->old_count = (uint16_t)old_count;
    lull_block_move(block, LULL_BLOCK_FULL);
    lull_side_set(&memory->arena.watch[piece.first], LULL_WATCH_SWEPT);
    if (kept_count > old_count) lull_block_watch(memory, piece.first);
    work->totals.kept_blocks++;

    lull_cells cells = lull_block_cells(&memory->arena, piece.first);
    size_t bytes = cells.end - cells.first, free_bytes = bytes - kept_count * cells.bytes;
    if (!free_bytes || (!work->thorough && free_bytes < bytes / LISTED_FREE_SHARE)) return;
    block->bin = (uint8_t)(free_bytes * LULL_BINS / bytes);
    work->roomy[work->roomy_count++] = piece.first;
}

static void unmake_block(lull_memory *memory, uint32_t block) {
    lull_side_set(&memory->arena.watch[block], 0);
    lull_block_move(&memory->arena.blocks[block], LULL_BLOCK_UNUSED);
}

static void sort_pages(batch *work, lull_extent extent, const cell_counts *counts) {
    lull_memory *memory = work->memory;
    uint64_t needed = sum_of(counts->kept, extent.count) ? needed_pages(&memory->arena, extent, counts) : 0;
    if (!memory->full && (uint32_t)__builtin_popcountll(needed) * SPARSE_SHARE > extent.count)
        needed = lull_low_bits(extent.count);
    unmake_block(memory, extent.first);
    for (uint32_t page = 0, count; page < extent.count && page < LULL_MOST_BLOCK_PAGES; page += count) {
        bool keeps = needed >> page & 1;
        count = (uint32_t)lull_least((size_t)lull_low_ones((keeps ? needed : ~needed) >> page),
                                     (size_t)extent.count - page);
        if (keeps)
            keep_piece(work, (lull_extent){extent.first + page, count}, &counts->old[page], &counts->kept[page]);
        else
            free_pages(work, (lull_extent){extent.first + page, count});
    }
}

static void sweep_block(batch *work, uint32_t index) {
    lull_memory *memory = work->memory;
    lull_block *block = &memory->arena.blocks[index];
    bool ours = lull_bins_withdraw(&memory->bins, index),
         large = lull_shape_is_large(lull_block_shape(&memory->arena, index));
    LULL_RACE_WINDOW("sweeping a block");
    lull_extent extent = {index, lull_block_pages(block)};
    lull_cells cells = lull_block_cells(&memory->arena, index);
    bool by_words = ours && cells.bytes < 8 * (size_t)LULL_GRANULE_BYTES && !work->sweep->freeing && !LULL_ASAN;
    cell_counts counts = by_words ? sweep_words(memory, extent) : sweep_cells(work->sweep, index, cells);

    size_t bytes = lull_counted_bytes(cells.bytes), old_count = sum_of(counts.old, LULL_MOST_BLOCK_PAGES);
    int64_t old_change = (int64_t)old_count - block->old_count;
    block->old_count = (uint16_t)old_count;
    work->totals.swept_count += (int64_t)counts.swept;
    work->totals.swept_bytes += (int64_t)(counts.swept * bytes);
    work->totals.old_count += old_change;
    work->totals.old_bytes += old_change * (int64_t)bytes;
    if (lull_block_shape(&memory->arena, index)->traits & LULL_SIDE_LEAF)
        work->totals.old_leaf_bytes += old_change * (int64_t)bytes;
    lull_counter_add(&lull_block_shape(&memory->arena, index)->type->old_bytes, old_change * (int64_t)bytes);

    if (large && counts.swept) {
        unmake_block(memory, index);
        free_pages(work, extent);
    } else if (ours && !large) {
        sort_pages(work, extent, &counts);
    } else { // an owner may be adding the newborn colour
        __atomic_fetch_or(&memory->arena.watch[index], LULL_WATCH_SWEPT, __ATOMIC_RELAXED);
        __atomic_fetch_and(&memory->arena.watch[index], LULL_WATCH_SWEPT | memory->colours.newborn, __ATOMIC_RELAXED);
    }
}

// Picks blocks under the lock. Once it is released, a block that nobody has picked can change only
// between owned, listed and full. The pieces of a picked one all lie behind next.
static unsigned take_blocks(lull_sweep *sweep, uint32_t *blocks) {
    uint32_t next = atomic_load_explicit(&sweep->next, memory_order_relaxed);
    uint32_t end = atomic_load_explicit(&sweep->end, memory_order_relaxed);
    unsigned count = 0;
    // With nothing left the sweep may have closed, and the next flip may be changing the colours.
    for (size_t pages = 0; next != end && count < BATCH_BLOCKS && pages < BATCH_PAGES;) {
        next = lull_next_condemned_block(sweep->memory, next, end);
        if (next == end) break;
        uint32_t block_pages = lull_block_pages(&sweep->memory->arena.blocks[next]);
        blocks[count++] = next;
        next += block_pages;
        pages += lull_least((size_t)block_pages, (size_t)LULL_MOST_BLOCK_PAGES);
    }
    atomic_store_explicit(&sweep->next, next, memory_order_relaxed);
    return count;
}

bool lull_sweep_batch(lull_sweep *sweep) {
    if (!lull_sweep_pages_left(sweep)) return false;
    lull_memory *memory = sweep->memory;
    uint32_t blocks[BATCH_BLOCKS];
    LULL_SECTION();
    lull_lock(&sweep->lock);
    batch work; // its arrays are too large to zero for each batch
    work.sweep = sweep;
    work.memory = memory;
    work.thorough = sweep->thorough;
    work.totals = (lull_sweep_totals){0};
    work.emptied_count = work.roomy_count = 0;
    unsigned count = take_blocks(sweep, blocks);
    sweep->active += count != 0;
    lull_unlock(&sweep->lock);
    if (!count) return false;

    for (unsigned i = 0; i < count; i++) sweep_block(&work, blocks[i]);
    lull_bins_put(&memory->bins, work.roomy, work.roomy_count);
    lull_pool_put(&memory->pool, work.emptied, work.emptied_count);
    lull_counter_add(&memory->ledger.freed_bytes, work.totals.swept_bytes);

    lull_lock(&sweep->lock);
    sweep->totals.swept_count += work.totals.swept_count;
    sweep->totals.swept_bytes += work.totals.swept_bytes;
    sweep->totals.old_count += work.totals.old_count;
    sweep->totals.old_bytes += work.totals.old_bytes;
    sweep->totals.old_leaf_bytes += work.totals.old_leaf_bytes;
    sweep->totals.kept_blocks += work.totals.kept_blocks;
    if (!--sweep->active) lull_condition_announce(&sweep->finished);
    lull_unlock(&sweep->lock);
    return true;
}

void lull_sweep_free_large(lull_sweep *sweep, size_t object) {
    lull_memory *memory = sweep->memory;
    while (lull_sweep_batch(sweep)) {
    }
    lull_lock(&sweep->lock);
    while (sweep->active) lull_condition_wait(&sweep->finished, &sweep->lock, LULL_NEVER);
    const lull_block *block = &memory->arena.blocks[lull_page_of(object)];
    lull_extent extent = {lull_page_of(object), lull_block_pages(block)};
    int64_t bytes = (int64_t)lull_counted_bytes(lull_object_bytes(&memory->arena, object));
    sweep->early.old_count -= block->old_count;
    sweep->early.old_bytes -= block->old_count * bytes;
    if (lull_object_side(&memory->arena, object) & LULL_SIDE_LEAF)
        sweep->early.old_leaf_bytes -= block->old_count * bytes;
    lull_counter_add(&lull_type_of(&memory->arena, object)->old_bytes, -(block->old_count * bytes));
    lull_counter_add(&memory->ledger.freed_bytes, bytes);
    lull_side_set(lull_side_at(&memory->arena, object), 0);
    unmake_block(memory, extent.first);
    lull_block_erase(&memory->arena, extent);
    lull_pool_put(&memory->pool, &extent, 1);
    lull_unlock(&sweep->lock);
}

lull_sweep_totals lull_sweep_close(lull_sweep *sweep) {
    lull_lock(&sweep->lock);
    while (sweep->active) lull_condition_wait(&sweep->finished, &sweep->lock, LULL_NEVER);
    LULL_CHECK(!lull_sweep_pages_left(sweep));
    lull_sweep_totals totals = sweep->totals;
    lull_unlock(&sweep->lock);
    return totals;
}
