#include "core/marking/restart.h"

static void leave_block_unscanned(lull_marking *marking, uint32_t block) {
    const lull_memory *memory = marking->memory;
    bool has_ephemerons = lull_block_shape(&memory->arena, block)->type->id == LULL_EPHEMERON_TYPE;
    lull_cells cells = lull_block_cells(&memory->arena, block);
    for (size_t object = cells.first; object < cells.end; object += cells.bytes) {
        if (!lull_is_old(memory, object)) continue;
        if (has_ephemerons)
            atomic_store_explicit(&((lull_ephemeron *)(memory->arena.base + object))->link, NULL, memory_order_relaxed);
        lull_leave_unscanned(marking, object);
    }
}

static void leave_blocks_unscanned(lull_marking *marking, bool only_sharers) {
    const lull_memory *memory = marking->memory;
    uint32_t end = memory->flip_frontier;
    uint8_t from_before = (memory->colours.condemned & LULL_YOUNG_COLOURS) | LULL_WATCH_SWEPT;
    for (uint32_t block = 0; (block = lull_next_watched(memory, block, end, from_before)) < end; block++) {
        const lull_type_info *type = lull_block_shape(&memory->arena, block)->type;
        if (only_sharers ? lull_layout_may_share(&type->layout) : !lull_type_is_leaf(type))
            leave_block_unscanned(marking, block);
    }
}

void lull_marking_restart(lull_marking *marking, bool after_fork) {
    lull_remset_drop_sealed(&marking->remset, &marking->chunks);
    bool remembered_all = lull_remset_seal(&marking->remset);
    LULL_CHECK_RULE("REM-COMPLETE", after_fork || (marking->watchful && remembered_all));
    marking->from_scratch = marking->logs_were_lost = after_fork;
    lull_memory_condemn_newborn(marking->memory);
    lull_grey_restart(&marking->grey);
    if (after_fork)
        lull_grey_drop_held(&marking->grey, &marking->chunks);
    else if (lull_marking_restart_rescans(marking))
        leave_blocks_unscanned(marking, true);
}

// The ephemerons that were set aside start afresh too, since a marker may have had some of them in hand.
void lull_marking_scan_all_again(lull_marking *marking) {
    atomic_store_explicit(&marking->grey.undecided, NULL, memory_order_relaxed);
    lull_waiting_keys_reset(&marking->waiting_keys);
    leave_blocks_unscanned(marking, false);
}
