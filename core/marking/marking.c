#include "core/marking/marking.h"

void lull_marking_init(lull_marking *marking, lull_memory *memory) {
    marking->memory = memory;
    lull_chunks_init(&marking->chunks);
    lull_grey_init(&marking->grey);
    lull_remset_init(&marking->remset);
    lull_waiting_keys_reset(&marking->waiting_keys);
}

void lull_marking_destroy(lull_marking *marking) { lull_chunks_destroy(&marking->chunks); }

void lull_marking_flip(lull_marking *marking, uint64_t epoch, bool full) {
    bool remembered_all = lull_remset_seal(&marking->remset);
    marking->from_scratch = full || !remembered_all;
    lull_memory_flip(marking->memory, epoch, marking->from_scratch);
    lull_grey_move(&marking->grey, LULL_STAGE_IDLE, LULL_STAGE_ROOTS);
}

void lull_marking_consume_remset(lull_marking *marking) {
    lull_memory_blank_old_filter(marking->memory);
    if (marking->from_scratch) lull_remset_drop_sealed(&marking->remset, &marking->chunks);
    for (lull_chunk *chunk; (chunk = lull_remset_next_sealed(&marking->remset));)
        lull_grey_publish(&marking->grey, chunk);
}

void lull_leave_unscanned(lull_marking *marking, size_t object) {
    const lull_memory *memory = marking->memory;
    // A compare-and-swap, since a thread may be freeing this cell as the unused end of its run.
    uint8_t *side = lull_side_at(&memory->arena, object), was = lull_side_get(side);
    do {
        if (!(was & (memory->colours.condemned | memory->colours.old))) return;
    } while (!__atomic_compare_exchange_n(side, &was,
                                          (was & LULL_SIDE_LEAF) | memory->colours.old | LULL_SIDE_UNSCANNED, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    // Release, both: pair with lull_marker_rescan, which may be running, and reads them in the other order.
    // Exchanges, since a plain store by a second caller would cut the rescan off from the first one's release.
    atomic_exchange_explicit(&lull_block_at(&memory->arena, object)->has_unscanned, true, memory_order_release);
    atomic_exchange_explicit(&marking->grey.has_unscanned, true, memory_order_release);
}
