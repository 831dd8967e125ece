#include "core/marking/marking.h"

#include <string.h>

#include "base/error.h"
#include "core/weak/striped_table.h"

lull_result lull_core_init(lull_core *core, const lull_options *options, int64_t limit_bytes) {
    core->colours = (lull_colours){.newborn = 0x01, .old = 0x04};
    lull_chunks_init(&core->chunks);
    lull_grey_init(&core->grey);
    lull_remset_init(&core->remset);
    lull_waiting_keys_reset(&core->waiting_keys);
    lull_result result = lull_arena_init(&core->arena, options, limit_bytes, core->verify);
    if (result != LULL_OK) return result;
    lull_bins_init(&core->bins, &core->arena);
    if (!lull_pool_init(&core->pool, &core->arena)) return lull_fail(LULL_NO_MEMORY, "no memory for the block pool");
    result = lull_types_init(&core->types);
    return result != LULL_OK ? result : lull_table_types_add(&core->types);
}

void lull_core_destroy(lull_core *core) {
    lull_types_destroy(&core->types);
    lull_pool_destroy(&core->pool);
    lull_arena_destroy(&core->arena);
    lull_chunks_destroy(&core->chunks);
}

void lull_core_flip(lull_core *core, uint64_t epoch, bool full) {
    LULL_CHECK(lull_grey_stage(&core->grey) == LULL_STAGE_IDLE);
    bool remembered_all = lull_remset_seal(&core->remset);
    core->epoch = epoch;
    core->full = full || !remembered_all;
    core->flip_frontier = lull_pool_frontier(&core->pool);
    lull_colours *colours = &core->colours;
    colours->condemned = core->full ? colours->newborn | colours->old : colours->newborn;
    colours->newborn ^= LULL_YOUNG_COLOURS;
    if (core->full) colours->old ^= LULL_OLD_COLOURS;
    lull_grey_set_stage(&core->grey, LULL_STAGE_ROOTS);
}

void lull_core_consume_remset(lull_core *core) {
    uint8_t *filters = core->arena.filters;
    if (core->generational)
        memset(lull_newborn_filter(core) == filters ? filters + LULL_FILTER_BYTES : filters, 0, LULL_FILTER_BYTES);
    for (lull_chunk *chunk; (chunk = lull_remset_next_sealed(&core->remset));) {
        if (core->full)
            lull_chunk_free(&core->chunks, chunk);
        else
            lull_grey_publish(&core->grey, chunk);
    }
}

uint32_t lull_core_next_condemned_block(const lull_core *core, uint32_t index, uint32_t end) {
    const uint8_t *watch = core->arena.watch;
    uint8_t condemned = core->colours.condemned;
    for (; index < end; index++) {
        if (!core->full) {
            while (index % 8 == 0 && index + 8 < end &&
                   !(__atomic_load_n((const lull_side_word *)&watch[index], __ATOMIC_RELAXED) &
                     condemned * LULL_EACH_BYTE))
                index += 8;
            if (!(lull_side_get(&watch[index]) & condemned)) continue;
        }
        const lull_block *block = &core->arena.blocks[index];
        if (lull_block_get_state(block) != LULL_BLOCK_UNUSED && block->birth_epoch != core->epoch) break;
    }
    return index;
}

void lull_core_leave_unscanned(lull_core *core, size_t object) {
    // A compare-and-swap, since a thread may be freeing this cell as the unused end of its run.
    uint8_t *side = lull_side_at(&core->arena, object), was = lull_side_get(side);
    do {
        if (!(was & (core->colours.condemned | core->colours.old))) return;
    } while (!__atomic_compare_exchange_n(side, &was, (was & LULL_SIDE_LEAF) | core->colours.old | LULL_SIDE_UNSCANNED,
                                          true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    // Release, both: pair with lull_marker_rescan, which may be running, and reads them in the other order.
    // Exchanges, since a plain store by a second caller would cut the rescan off from the first one's release.
    atomic_exchange_explicit(&lull_block_at(&core->arena, object)->has_unscanned, true, memory_order_release);
    atomic_exchange_explicit(&core->grey.has_unscanned, true, memory_order_release);
}
