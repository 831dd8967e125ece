#include "core/weak/weak.h"

#include "base/race_window.h"
#include "core/marking/weak_slots.h"

void lull_weak_init(lull_marking *marking, lull_weak *weak, uintptr_t word, bool is_late) {
    if (!lull_flag(&marking->has_weak)) lull_flag_set(&marking->has_weak, true);
    if (is_late && !lull_flag(&marking->has_late)) lull_flag_set(&marking->has_late, true);
    size_t object = lull_arena_resolve(&marking->memory->arena, word);
    weak->word = word;
    atomic_store_explicit(&weak->referent, is_late ? object | LULL_REFERENT_LATE : object, memory_order_relaxed);
}

static size_t referent_with_flags(const lull_weak *weak) {
    return atomic_load_explicit(&weak->referent, memory_order_acquire); // Acquire: pairs with judge.
}

// The stage first: only after marking has ended is a side byte final.
static bool was_left_unmarked(const lull_marking *marking, size_t object) {
    return !lull_grey_takes_logs(&marking->grey) && lull_is_condemned(marking->memory, object);
}

bool lull_weak_is_dead(const lull_marking *marking, const lull_weak *weak) {
    size_t referent = referent_with_flags(weak), flags = lull_referent_flags(referent);
    if (flags && lull_verdict_is_withheld(marking)) return false;
    return referent == LULL_CLEARED || was_left_unmarked(marking, referent - flags);
}

// LULL_CLEARED if it is in doubt. After the verdict, the marks tell.
static size_t readable_referent(const lull_marking *marking, const lull_weak *weak) {
    size_t referent = referent_with_flags(weak), flags = lull_referent_flags(referent);
    return flags & LULL_REFERENT_IN_DOUBT && lull_verdict_is_withheld(marking) ? LULL_CLEARED : referent - flags;
}

// A marker may have reached the object just before the end, so it is tested once more when the end is known.
bool lull_weak_keep(lull_barrier *barrier, size_t object) {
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
    size_t referent = readable_referent(barrier->marking, weak);
    LULL_RACE_WINDOW("referent loaded");
    return referent != LULL_CLEARED && lull_weak_keep(barrier, referent);
}

uintptr_t lull_ephemeron_read(lull_barrier *barrier, lull_ephemeron *ephemeron) {
    const lull_memory *memory = barrier->memory;
    size_t key = readable_referent(barrier->marking, &ephemeron->key);
    if (key == LULL_CLEARED) return 0;
    // Acquire: pairs with the store in lull_ephemeron_set_value.
    uintptr_t value = __atomic_load_n(&ephemeron->value, __ATOMIC_ACQUIRE);
    // If it is too late for the value, then the key is dead or the value is an integer.
    lull_weak_keep(barrier, lull_arena_resolve(&memory->arena, value));
    return was_left_unmarked(barrier->marking, key) ? 0 : value;
}

// True if it is newly cleared or in doubt.
static bool judge(const lull_memory *memory, lull_weak *weak, bool is_last) {
    size_t referent = atomic_load_explicit(&weak->referent, memory_order_relaxed),
           flags = lull_referent_flags(referent);
    if (referent == LULL_CLEARED) return false;
    if (lull_is_condemned(memory, referent - flags)) {
        size_t judged = flags && !is_last ? referent | LULL_REFERENT_IN_DOUBT : LULL_CLEARED;
        atomic_store_explicit(&weak->referent, judged, memory_order_relaxed);
        return true;
    }
    if (is_last && flags & LULL_REFERENT_IN_DOUBT) // Release: pairs with referent_with_flags.
        atomic_store_explicit(&weak->referent, referent - LULL_REFERENT_IN_DOUBT, memory_order_release);
    return false;
}

static size_t clear_block(const lull_memory *memory, uint32_t index, bool is_last) {
    bool has_ephemerons = lull_block_shape(&memory->arena, index)->type->id == LULL_EPHEMERON_TYPE;
    lull_cells cells = lull_block_cells(&memory->arena, index);
    size_t cleared = 0;
    for (size_t object = cells.first; object < cells.end; object += cells.bytes) {
        if (!(lull_object_side(&memory->arena, object) & (memory->colours.condemned | memory->colours.old))) continue;
        lull_weak *weak = (lull_weak *)(memory->arena.base + object);
        lull_ephemeron *ephemeron = has_ephemerons ? (lull_ephemeron *)weak : NULL;
        if (is_last && ephemeron && atomic_load_explicit(&ephemeron->link, memory_order_relaxed))
            atomic_store_explicit(&ephemeron->link, NULL, memory_order_relaxed);
        cleared += judge(memory, weak, is_last);
    }
    return cleared;
}

size_t lull_weak_clear_dead(lull_marking *marking, bool is_last) {
    if (!atomic_load_explicit(&marking->has_weak, memory_order_relaxed)) return 0;
    const lull_memory *memory = marking->memory;
    size_t cleared = 0;
    uint32_t end = memory->flip_frontier;
    for (uint32_t index = 0; (index = lull_next_condemned_block(memory, index, end)) < end; index++) {
        uint32_t type = lull_block_shape(&memory->arena, index)->type->id;
        if (type == LULL_WEAK_TYPE || type == LULL_EPHEMERON_TYPE) cleared += clear_block(memory, index, is_last);
    }
    return cleared;
}
