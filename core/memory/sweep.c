#include "core/memory/sweep.h"

#include "base/race_window.h"
#include "base/sanitizer.h"

enum {
    BATCH_BLOCKS = 16, // about ten microseconds
    // A block with less than this share free is not worth allocating in and sweeping again.
    LISTED_FREE_SHARE = 8,
};

typedef struct {
    size_t swept, old, newborn;
} cell_counts;

typedef struct {
    const lull_sweep *sweep;
    lull_memory *memory;
    bool thorough;
    lull_sweep_totals totals;
    int64_t refund_bytes;
    uint32_t emptied[BATCH_BLOCKS], roomy[BATCH_BLOCKS];
    unsigned emptied_count, roomy_count;
} batch;

void lull_sweep_init(lull_sweep *sweep, lull_memory *memory) {
    *sweep = (lull_sweep){.memory = memory, .lock = LULL_MUTEX};
}

void lull_sweep_open(lull_sweep *sweep, bool thorough) {
    lull_lock(&sweep->lock);
    LULL_CHECK(!sweep->active && !lull_sweep_blocks_left(sweep));
    sweep->thorough = thorough;
    sweep->totals = (lull_sweep_totals){0};
    atomic_store_explicit(&sweep->next, 0, memory_order_relaxed);
    atomic_store_explicit(&sweep->end, sweep->memory->flip_frontier, memory_order_relaxed);
    lull_unlock(&sweep->lock);
}

static cell_counts sweep_cells(const lull_sweep *sweep, uint32_t index) {
    const lull_memory *memory = sweep->memory;
    const lull_block *block = &memory->arena.blocks[index];
    size_t bytes = lull_block_object_bytes(block), offset = lull_block_offset(index);
    lull_colours colours = memory->colours;
    cell_counts counts = {0};
    uint8_t *side = lull_side_at(&memory->arena, offset);
    for (size_t left = lull_block_cells(block); left; left--, offset += bytes, side += bytes / LULL_GRANULE_BYTES) {
        uint8_t byte = lull_side_get(side);
        counts.old += (byte & colours.old) != 0;
        counts.newborn += (byte & colours.newborn) != 0;
        if (!(byte & colours.condemned)) continue;
        counts.swept++;
        if (sweep->freeing) sweep->freeing(sweep->data, offset, bytes);
        lull_asan_forbid(memory->arena.base + offset, bytes);
        __atomic_store_n(side, 0, __ATOMIC_RELEASE); // Release: pairs with cell_is_free.
    }
    return counts;
}

static size_t sum_of_bytes(uint64_t word) {
    const uint64_t even = UINT64_C(0x00ff00ff00ff00ff);
    return ((word & even) + (word >> 8 & even)) * UINT64_C(0x0001000100010001) >> 48;
}

// The same for a block that nobody else writes, eight granules at a time. A side byte has exactly one
// colour, so whatever is neither old nor newborn is condemned.
static cell_counts sweep_words(const lull_memory *memory, uint32_t index) {
    enum { STRETCH_WORDS = 64 }; // few enough for a byte to count them
    lull_side_word *side = (lull_side_word *)lull_side_at(&memory->arena, lull_block_offset(index));
    int old_bit = __builtin_ctz(memory->colours.old), newborn_bit = __builtin_ctz(memory->colours.newborn);
    uint64_t condemned = memory->colours.condemned * LULL_EACH_BYTE;
    cell_counts counts = {0};
    for (const lull_side_word *end = side + LULL_BLOCK_GRANULES / 8; side < end; side += STRETCH_WORDS) {
        uint64_t swept = 0, old = 0, newborn = 0;
        for (size_t i = 0; i < STRETCH_WORDS; i++) {
            uint64_t word = __atomic_load_n(&side[i], __ATOMIC_RELAXED);
            old += word >> old_bit & LULL_EACH_BYTE;
            newborn += word >> newborn_bit & LULL_EACH_BYTE;
            if (!(word & condemned)) continue;
            uint64_t dead = ((word & condemned) + 0x7f * LULL_EACH_BYTE) >> 7 & LULL_EACH_BYTE;
            swept += dead;
            __atomic_store_n(&side[i], word & ~(dead * 0xff), __ATOMIC_RELAXED);
        }
        counts.swept += sum_of_bytes(swept);
        counts.old += sum_of_bytes(old);
        counts.newborn += sum_of_bytes(newborn);
    }
    return counts;
}

static void free_block(batch *work, uint32_t index, size_t span) {
    lull_block *block = &work->memory->arena.blocks[index];
    bool large = block->size_class == LULL_SIZE_CLASSES;
    work->refund_bytes += large ? (int64_t)span * LULL_BLOCK_BYTES : block->charged_bytes;
    LULL_ASSERT_RULE("POOL-BLANK",
                     lull_sides_are_blank(&work->memory->arena, lull_block_offset(index), span * LULL_BLOCK_BYTES));
    lull_block_move(block, LULL_BLOCK_UNUSED);
    if (large)
        lull_pool_put_span(&work->memory->pool, index, span);
    else
        work->emptied[work->emptied_count++] = index;
}

static void sweep_block(batch *work, uint32_t index) {
    lull_memory *memory = work->memory;
    lull_block *block = &memory->arena.blocks[index];
    bool ours = lull_bins_withdraw(&memory->bins, index), large = block->size_class == LULL_SIZE_CLASSES;
    LULL_RACE_WINDOW("sweeping a block");
    size_t bytes = lull_block_object_bytes(block), cells = lull_block_cells(block);
    if (large) bytes = lull_round_up(bytes, LULL_BLOCK_BYTES);
    size_t span = large ? bytes / LULL_BLOCK_BYTES : 1;
    bool by_words = ours && bytes < 8 * (size_t)LULL_GRANULE_BYTES && !work->sweep->freeing && !LULL_ASAN;
    cell_counts counts = by_words ? sweep_words(memory, index) : sweep_cells(work->sweep, index);

    int64_t old_change = (int64_t)counts.old - block->old_count;
    block->old_count = (uint32_t)counts.old;
    work->totals.swept_count += (int64_t)counts.swept;
    work->totals.swept_bytes += (int64_t)(counts.swept * bytes);
    work->totals.old_count += old_change;
    work->totals.old_bytes += old_change * (int64_t)bytes;
    for (uint8_t *watch = &memory->arena.watch[index]; watch < &memory->arena.watch[index + span]; watch++)
        if (lull_side_get(watch) & memory->colours.condemned)
            __atomic_fetch_and(watch, memory->colours.newborn, __ATOMIC_RELAXED); // an owner may be adding that colour
    if (!ours) return;

    size_t free_cells = cells - counts.old - counts.newborn;
    if (free_cells == cells)
        free_block(work, index, span);
    else if (free_cells && (work->thorough || free_cells >= cells / LISTED_FREE_SHARE))
        work->roomy[work->roomy_count++] = index;
}

// Picks blocks under the lock. Once it is released, a block that nobody has picked can change only
// between owned, listed and full.
static unsigned take_blocks(lull_sweep *sweep, uint32_t *blocks) {
    uint32_t next = atomic_load_explicit(&sweep->next, memory_order_relaxed);
    uint32_t end = atomic_load_explicit(&sweep->end, memory_order_relaxed);
    unsigned count = 0;
    while (count < BATCH_BLOCKS && next < end && (next = lull_next_condemned_block(sweep->memory, next, end)) < end)
        blocks[count++] = next++;
    atomic_store_explicit(&sweep->next, next, memory_order_relaxed);
    return count;
}

bool lull_sweep_batch(lull_sweep *sweep) {
    if (!lull_sweep_blocks_left(sweep)) return false;
    lull_memory *memory = sweep->memory;
    uint32_t blocks[BATCH_BLOCKS];
    LULL_SECTION();
    lull_lock(&sweep->lock);
    batch work = {.sweep = sweep, .memory = memory, .thorough = sweep->thorough};
    unsigned count = take_blocks(sweep, blocks);
    sweep->active += count != 0;
    lull_unlock(&sweep->lock);
    if (!count) return false;

    for (unsigned i = 0; i < count; i++) sweep_block(&work, blocks[i]);
    lull_bins_put(&memory->bins, work.roomy, work.roomy_count);
    lull_pool_put(&memory->pool, work.emptied, work.emptied_count);
    lull_ledger_refund(&memory->ledger, work.refund_bytes);
    lull_counter_add(&memory->ledger.freed_bytes, work.totals.swept_bytes);

    lull_lock(&sweep->lock);
    sweep->totals.swept_count += work.totals.swept_count;
    sweep->totals.swept_bytes += work.totals.swept_bytes;
    sweep->totals.old_count += work.totals.old_count;
    sweep->totals.old_bytes += work.totals.old_bytes;
    if (!--sweep->active) lull_condition_announce(&sweep->finished);
    lull_unlock(&sweep->lock);
    return true;
}

lull_sweep_totals lull_sweep_close(lull_sweep *sweep) {
    lull_lock(&sweep->lock);
    while (sweep->active) lull_condition_wait(&sweep->finished, &sweep->lock, LULL_NEVER);
    LULL_CHECK(!lull_sweep_blocks_left(sweep));
    lull_sweep_totals totals = sweep->totals;
    lull_unlock(&sweep->lock);
    return totals;
}
