#include "core/weak/weak.h"

#include "base/race_window.h"

void lull_weak_init(lull_marking *marking, lull_weak *weak, uintptr_t word) {
    if (!atomic_load_explicit(&marking->has_weak, memory_order_relaxed))
        atomic_store_explicit(&marking->has_weak, true, memory_order_relaxed);
    weak->word = word;
    atomic_store_explicit(&weak->referent, lull_arena_resolve(&marking->memory->arena, word), memory_order_relaxed);
}

bool lull_weak_is_dead(const lull_marking *marking, const lull_weak *weak) {
    size_t referent = lull_weak_referent(weak);
    // The stage first: only after marking has ended is a side byte final.
    return referent == LULL_CLEARED ||
           (!lull_grey_takes_logs(&marking->grey) && lull_is_condemned(marking->memory, referent));
}

// Keeps the object through the running cycle. False if marking has ended without it. A marker may have reached it
// just before that end, so it is tested once more when the end is known.
static bool revive(lull_barrier *barrier, size_t object) {
    lull_memory *memory = barrier->memory;
    lull_marking *marking = barrier->marking;
    uint8_t since_both = LULL_READ_SINCE_FLIP | LULL_READ_SINCE_FULL_FLIP;
    if (atomic_load_explicit(&marking->weak_reads, memory_order_relaxed) != since_both)
        atomic_store_explicit(&marking->weak_reads, since_both, memory_order_relaxed);
    if (!lull_is_condemned(memory, object)) return true;
    LULL_RACE_WINDOW("weak read");
    if (!lull_grey_admits_revival(&marking->grey)) return !lull_is_condemned(memory, object);
    if (!lull_flag(&marking->has_revived)) lull_flag_set(&marking->has_revived, true);
    if (lull_snapshot_add(&barrier->reads, (uintptr_t)memory->arena.base + object))
        lull_snapshot_flush(&barrier->reads);
    return true;
}

bool lull_weak_revive(lull_barrier *barrier, const lull_weak *weak) {
    size_t referent = lull_weak_referent(weak);
    LULL_RACE_WINDOW("referent loaded");
    return referent != LULL_CLEARED && revive(barrier, referent);
}

uintptr_t lull_ephemeron_read(lull_barrier *barrier, lull_ephemeron *ephemeron) {
    const lull_memory *memory = barrier->memory;
    if (lull_weak_referent(&ephemeron->key) == LULL_CLEARED) return 0;
    // Acquire: pairs with the store in lull_ephemeron_set_value.
    uintptr_t value = __atomic_load_n(&ephemeron->value, __ATOMIC_ACQUIRE);
    // If it is too late for the value, then the key is dead or the value is an integer.
    revive(barrier, lull_arena_resolve(&memory->arena, value));
    return lull_weak_is_dead(barrier->marking, &ephemeron->key) ? 0 : value;
}

static size_t clear_block(const lull_memory *memory, uint32_t index) {
    bool has_ephemerons = lull_block_shape(&memory->arena, index)->type->id == LULL_EPHEMERON_TYPE;
    lull_cells cells = lull_block_cells(&memory->arena, index);
    size_t cleared = 0;
    for (size_t object = cells.first; object < cells.end; object += cells.bytes) {
        if (!(lull_object_side(&memory->arena, object) & (memory->colours.condemned | memory->colours.old))) continue;
        lull_weak *weak = (lull_weak *)(memory->arena.base + object);
        lull_ephemeron *ephemeron = has_ephemerons ? (lull_ephemeron *)weak : NULL;
        if (ephemeron && atomic_load_explicit(&ephemeron->link, memory_order_relaxed))
            atomic_store_explicit(&ephemeron->link, NULL, memory_order_relaxed);
        size_t referent = lull_weak_referent(weak);
        if (referent == LULL_CLEARED || !lull_is_condemned(memory, referent)) continue;
        atomic_store_explicit(&weak->referent, LULL_CLEARED, memory_order_relaxed);
        cleared++;
    }
    return cleared;
}

size_t lull_weak_clear_dead(lull_marking *marking) {
    if (!atomic_load_explicit(&marking->has_weak, memory_order_relaxed)) return 0;
    lull_waiting_keys_reset(&marking->waiting_keys);
    const lull_memory *memory = marking->memory;
    size_t cleared = 0;
    uint32_t end = memory->flip_frontier;
    for (uint32_t index = 0; (index = lull_next_condemned_block(memory, index, end)) < end; index++) {
        uint32_t type = lull_block_shape(&memory->arena, index)->type->id;
        if (type == LULL_WEAK_TYPE || type == LULL_EPHEMERON_TYPE) cleared += clear_block(memory, index);
    }
    return cleared;
}
