#include "core/marking/restart.h"

void lull_marking_restart(lull_marking *marking, bool scans_all_again) {
    lull_remset_drop_sealed(&marking->remset, &marking->chunks);
    marking->from_scratch = !lull_remset_seal(&marking->remset) || scans_all_again;
    lull_memory_condemn_newborn(marking->memory);
    lull_grey_restart(&marking->grey);
}

static void leave_block_unscanned(lull_marking *marking, uint32_t index) {
    const lull_memory *memory = marking->memory;
    const lull_block *block = &memory->arena.blocks[index];
    size_t object = lull_block_offset(index), bytes = lull_block_object_bytes(block);
    for (size_t left = lull_block_cells(block); left; left--, object += bytes) {
        if (!(lull_object_side(&memory->arena, object) & memory->colours.old)) continue;
        if (block->type->id == LULL_EPHEMERON_TYPE)
            atomic_store_explicit(&((lull_ephemeron *)(memory->arena.base + object))->link, NULL, memory_order_relaxed);
        lull_leave_unscanned(marking, object);
    }
}

// The ephemerons that were set aside start afresh too, since a marker may have had some of them in hand.
void lull_marking_scan_all_again(lull_marking *marking) {
    const lull_memory *memory = marking->memory;
    atomic_store_explicit(&marking->grey.undecided, NULL, memory_order_relaxed);
    lull_waiting_keys_reset(&marking->waiting_keys);
    for (uint32_t index = 0; index < memory->flip_frontier; index++) {
        const lull_block *block = &memory->arena.blocks[index];
        if (lull_block_get_state(block) != LULL_BLOCK_UNUSED && !lull_type_is_leaf(block->type))
            leave_block_unscanned(marking, index);
    }
}
