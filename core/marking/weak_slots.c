#include "core/marking/weak_slots.h"

#include "base/race_window.h"
#include "core/marking/ephemerons.h"

enum { GIVEN, WITHHELD, AWAITED }; // the verdict

// A large object is flagged by the page, so that a young cycle reads little more of it than was written.
static bool is_flagged_in_parts(const lull_arena *arena, size_t holder) {
    const lull_shape *shape = lull_shape_of(arena, holder);
    return lull_shape_is_large(shape) && shape->type->layout.trace_entries;
}

static uint8_t *flag_for(const lull_memory *memory, size_t holder, const void *slot) {
    const lull_arena *arena = &memory->arena;
    size_t offset = lull_address_offset(arena, slot);
    bool by_slot = offset < lull_arena_bytes(arena) && is_flagged_in_parts(arena, holder);
    return &arena->watch[lull_page_of(by_slot ? offset : holder)];
}

bool lull_weak_slot_is_flagged(const lull_memory *memory, size_t holder, const void *slot) {
    return lull_side_get(flag_for(memory, holder, slot)) & LULL_WATCH_WEAK;
}

static void raise_once(_Atomic bool *flag) {
    if (!lull_flag(flag)) lull_flag_set(flag, true);
}

// The word's object if that is condemned, or else LULL_NO_OBJECT.
static inline size_t condemned_target(const lull_marking *marking, uintptr_t word) {
    if (!word || !lull_side_get(&marking->condemned_filter[lull_filter_index(word)])) return LULL_NO_OBJECT;
    size_t object = lull_arena_resolve(&marking->memory->arena, word);
    return lull_is_condemned(marking->memory, object) ? object : LULL_NO_OBJECT;
}

// Relaxed, all: the grey pool's lock orders them before the clearing.
static void flag(lull_marker *marker, const lull_slot *slot, unsigned flags) {
    if (flags & LULL_WEAK_LATE) raise_once(&marker->marking->has_late);
    uint8_t *watch = flag_for(marker->memory, marker->holder, slot);
    if (lull_side_get(watch) & LULL_WATCH_WEAK) return;
    raise_once(&marker->marking->has_flagged_pages); // first, since a fork may come between the two
    __atomic_fetch_or(watch, LULL_WATCH_WEAK, __ATOMIC_RELAXED);
}

// Whatever a mutator puts in either slot meanwhile survives the cycle, and so, by WEAK-REKEYED, does an old key.
static void mark_pair(lull_marker *marker, const lull_slot *key_slot, const lull_slot *value_slot, unsigned flags) {
    uintptr_t key_word = lull_slot_read(key_slot), value = lull_slot_read(value_slot);
    size_t key = condemned_target(marker->marking, key_word);
    if (key != LULL_NO_OBJECT) flag(marker, key_slot, flags);
    if (condemned_target(marker->marking, value) == LULL_NO_OBJECT) return;
    if (!key_word || (key != LULL_NO_OBJECT && lull_pairs_add(marker->marking, &marker->pairs, key, value)))
        flag(marker, value_slot, 0);
    else
        lull_marker_add_slots(marker, &value, 1);
}

static lull_marker *as_marker(lull_tracer *tracer) {
    return lull_tracer_is_marker(tracer) && ((lull_marker *)tracer)->holder != LULL_NO_OBJECT ? (lull_marker *)tracer
                                                                                              : NULL;
}

static void check_flags(const char *call, unsigned flags) {
    if (LULL_RARELY(flags & ~(unsigned)LULL_WEAK_LATE))
        lull_fatal("%s: flags 0x%x: accepted are 0 and LULL_WEAK_LATE", call, flags);
}

// A tracer that knows nothing of weakness, such as one for roots, takes the slots as strong.
bool lull_trace_weak(lull_tracer *tracer, const void *slot, unsigned flags) {
    check_flags(__func__, flags);
    lull_weak_tracer *weak = lull_as_weak_tracer(tracer);
    if (weak) return weak->visit_weak(weak, slot, NULL, flags);
    lull_marker *marker = as_marker(tracer);
    if (!marker)
        lull_trace_slot(tracer, slot);
    else if (condemned_target(marker->marking, lull_slot_read(slot)) != LULL_NO_OBJECT)
        flag(marker, slot, flags);
    return false;
}

bool lull_trace_ephemeron(lull_tracer *tracer, const void *key_slot, const void *value_slot, unsigned flags) {
    check_flags(__func__, flags);
    lull_weak_tracer *weak = lull_as_weak_tracer(tracer);
    if (weak) return weak->visit_weak(weak, key_slot, value_slot, flags);
    lull_marker *marker = as_marker(tracer);
    if (marker) {
        mark_pair(marker, key_slot, value_slot, flags);
    } else {
        lull_trace_slot(tracer, key_slot);
        lull_trace_slot(tracer, value_slot);
    }
    return false;
}

typedef struct {
    lull_weak_tracer tracer;
    const lull_marking *marking;
    bool is_last, has_spared;
} clearer;

// Relaxed: a handshake follows.
static bool clear_if_dead(const clearer *work, const lull_slot *slot) {
    uintptr_t word = lull_slot_read(slot);
    if (condemned_target(work->marking, word) == LULL_NO_OBJECT) return false;
    LULL_RACE_WINDOW("clearing a weak slot");
    return __atomic_compare_exchange_n((lull_slot *)(uintptr_t)slot, &word, 0, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}

static bool clear_slots(lull_weak_tracer *tracer, const lull_slot *slot, const lull_slot *value, unsigned flags) {
    clearer *work = (clearer *)tracer;
    if (flags & LULL_WEAK_LATE && !work->is_last &&
        condemned_target(work->marking, lull_slot_read(slot)) != LULL_NO_OBJECT) {
        work->has_spared = true;
        return false;
    }
    if (value) clear_if_dead(work, value);
    return clear_if_dead(work, slot);
}

static void clear_page(clearer *work, uint32_t page) {
    const lull_memory *memory = work->marking->memory;
    const lull_arena *arena = &memory->arena;
    size_t start = lull_page_offset(page), end = start + LULL_PAGE_BYTES, first = lull_arena_find_cell(arena, start);
    if (lull_is_old(memory, first) && is_flagged_in_parts(arena, first)) {
        lull_layout_visit_entries(&lull_type_of(arena, first)->layout, arena->base + first,
                                  lull_object_bytes(arena, first), start - first, end - first, &work->tracer.tracer);
        return;
    }
    for (size_t holder = start; holder < end; holder += LULL_GRANULE_BYTES)
        if (lull_is_old(memory, holder))
            lull_layout_visit_weakly(&lull_type_of(arena, holder)->layout, arena->base + holder,
                                     lull_object_bytes(arena, holder) / sizeof(lull_slot), &work->tracer);
}

bool lull_weak_slots_clear(lull_marking *marking, bool is_last) {
    if (!lull_flag(&marking->has_flagged_pages)) return false;
    const lull_memory *memory = marking->memory;
    clearer work = {lull_weak_tracer_over(NULL, clear_slots), marking, is_last, false};
    bool flags_remain = false;
    uint32_t end = memory->flip_frontier;
    for (uint32_t page = 0; (page = lull_next_watched(memory, page, end, LULL_WATCH_WEAK)) < end; page++) {
        work.has_spared = false;
        clear_page(&work, page);
        flags_remain |= work.has_spared;
        if (!work.has_spared)
            __atomic_fetch_and(&memory->arena.watch[page], (uint8_t)~LULL_WATCH_WEAK, __ATOMIC_RELAXED);
    }
    lull_flag_set(&marking->has_flagged_pages, flags_remain);
    return true;
}

// Relaxed: the handshake publishes it.
void lull_verdict_withhold(lull_marking *marking) {
    atomic_store_explicit(&marking->verdict, WITHHELD, memory_order_relaxed);
}

void lull_verdict_give(lull_marking *marking) {
    // Release: pairs with lull_verdict_is_withheld, for the marks.
    if (atomic_exchange_explicit(&marking->verdict, GIVEN, memory_order_release) == AWAITED)
        lull_futex_wake_all(&marking->verdict);
}

bool lull_verdict_is_withheld(const lull_marking *marking) {
    return atomic_load_explicit(&marking->verdict, memory_order_acquire) != GIVEN;
}

// Relaxed: the caller looks again once it is managed.
void lull_verdict_await(lull_marking *marking, int64_t deadline_ns) {
    uint32_t found = WITHHELD;
    atomic_compare_exchange_strong_explicit(&marking->verdict, &found, AWAITED, memory_order_relaxed,
                                            memory_order_relaxed);
    lull_futex_wait(&marking->verdict, AWAITED, deadline_ns);
}

typedef struct {
    lull_weak_tracer tracer;
    const lull_slot *slot;
    lull_slot_role role;
} probe;

static bool note_role(lull_weak_tracer *tracer, const lull_slot *slot, const lull_slot *value, unsigned flags) {
    probe *asked = (probe *)tracer;
    if (slot == asked->slot) asked->role.is_late = flags & LULL_WEAK_LATE;
    if (value == asked->slot) asked->role.key = slot;
    return false;
}

lull_slot_role lull_slot_role_of(const lull_memory *memory, size_t holder, const void *slot) {
    const lull_layout *layout = &lull_type_of(&memory->arena, holder)->layout;
    const char *object = memory->arena.base + holder;
    size_t at = lull_offset_of(memory, slot) - holder, bytes = lull_object_bytes(&memory->arena, holder);
    probe asked = {.tracer = lull_weak_tracer_over(NULL, note_role), .slot = slot};
    if (layout->trace_entries && at < bytes)
        lull_layout_visit_entries(layout, object, bytes, at, at + sizeof(lull_slot), &asked.tracer.tracer);
    if (layout->trace) lull_layout_visit_weakly(layout, object, 0, &asked.tracer);
    return asked.role;
}
