#include "core/weak/weak.h"

#include "base/race_window.h"

void lull_weak_init(lull_core *core, lull_weak *weak, uintptr_t word) {
    if (!atomic_load_explicit(&core->has_weak, memory_order_relaxed))
        atomic_store_explicit(&core->has_weak, true, memory_order_relaxed);
    weak->word = word;
    atomic_store_explicit(&weak->referent, lull_arena_resolve(&core->arena, word), memory_order_relaxed);
}

bool lull_weak_is_dead(const lull_core *core, const lull_weak *weak) {
    size_t referent = lull_weak_referent(weak);
    // The stage first: only after marking has ended is a side byte final.
    return referent == LULL_CLEARED || (!lull_grey_takes_logs(&core->grey) && lull_is_condemned(core, referent));
}

// False if it is too late. The second look is for an object marked between the first and the end.
static bool revive(lull_barrier *barrier, size_t object) {
    lull_core *core = barrier->core;
    if (!lull_is_condemned(core, object)) return true;
    LULL_RACE_WINDOW("weak read");
    if (!lull_grey_admits_revival(&core->grey)) return !lull_is_condemned(core, object);
    lull_snapshot_add(&barrier->snapshot, (uintptr_t)core->arena.base + object);
    return true;
}

bool lull_weak_revive(lull_barrier *barrier, const lull_weak *weak) {
    size_t referent = lull_weak_referent(weak);
    LULL_RACE_WINDOW("referent loaded");
    return referent != LULL_CLEARED && revive(barrier, referent);
}

uintptr_t lull_ephemeron_read(lull_barrier *barrier, lull_ephemeron *ephemeron) {
    const lull_core *core = barrier->core;
    if (lull_weak_referent(&ephemeron->key) == LULL_CLEARED) return 0;
    // Acquire: pairs with the store in lull_ephemeron_set_value.
    uintptr_t value = __atomic_load_n(&ephemeron->value, __ATOMIC_ACQUIRE);
    // If it is too late for the value, then the key is dead or the value is an integer.
    revive(barrier, lull_arena_resolve(&core->arena, value));
    return lull_weak_is_dead(core, &ephemeron->key) ? 0 : value;
}

static size_t clear_block(lull_core *core, uint32_t index) {
    const lull_block *block = &core->arena.blocks[index];
    size_t object = lull_block_offset(index), bytes = lull_block_object_bytes(block), cleared = 0;
    for (size_t left = lull_block_cells(block); left; left--, object += bytes) {
        if (!(lull_object_side(&core->arena, object) & (core->colours.condemned | core->colours.old))) continue;
        lull_weak *weak = (lull_weak *)(core->arena.base + object);
        lull_ephemeron *ephemeron = block->type->id == LULL_EPHEMERON_TYPE ? (lull_ephemeron *)weak : NULL;
        if (ephemeron && atomic_load_explicit(&ephemeron->link, memory_order_relaxed))
            atomic_store_explicit(&ephemeron->link, NULL, memory_order_relaxed);
        size_t referent = lull_weak_referent(weak);
        if (referent == LULL_CLEARED || !lull_is_condemned(core, referent)) continue;
        atomic_store_explicit(&weak->referent, LULL_CLEARED, memory_order_relaxed);
        cleared++;
    }
    return cleared;
}

size_t lull_weak_clear_dead(lull_core *core) {
    if (!atomic_load_explicit(&core->has_weak, memory_order_relaxed)) return 0;
    lull_waiting_keys_reset(&core->waiting_keys);
    size_t cleared = 0;
    uint32_t end = core->flip_frontier;
    for (uint32_t index = 0; (index = lull_core_next_condemned_block(core, index, end)) < end; index++) {
        uint32_t type = core->arena.blocks[index].type->id;
        if (type == LULL_WEAK_TYPE || type == LULL_EPHEMERON_TYPE) cleared += clear_block(core, index);
    }
    return cleared;
}
