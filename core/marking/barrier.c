#include "core/marking/barrier.h"

#include <string.h>

#include "core/marking/roots.h"

static const uint8_t pass_none[LULL_FILTER_BYTES];

void lull_barrier_init(lull_barrier *barrier, lull_marking *marking, lull_thread_head *head) {
    const lull_arena *arena = &marking->memory->arena;
    barrier->marking = marking;
    barrier->memory = marking->memory;
    barrier->head = head;
    lull_snapshot_init(&barrier->snapshot, marking, LULL_LOG_OF_STORES);
    lull_snapshot_init(&barrier->reads, marking, LULL_LOG_OF_READS);
    head->first_granule = (uintptr_t)arena->base / LULL_GRANULE_BYTES;
    head->sides = arena->side;
    head->card_bias = (uintptr_t)arena->cards - (uintptr_t)arena->base / LULL_CARD_BYTES;
}

void lull_barrier_refresh(lull_barrier *barrier) {
    const lull_marking *marking = barrier->marking;
    const lull_memory *memory = barrier->memory;
    lull_colours colours = memory->colours;
    barrier->logging = lull_grey_takes_logs(&marking->grey);
    if (lull_flag(&marking->remset.lost))
        barrier->remembered_colours = 0;
    else if (lull_barrier_is_watchful(barrier))
        barrier->remembered_colours = colours.newborn | colours.condemned;
    else
        barrier->remembered_colours = memory->generational ? colours.newborn : 0;

    lull_thread_head *head = barrier->head;
    head->filter = barrier->remembered_colours ? lull_young_filter(memory, colours.newborn) : pass_none;
    if (barrier->logging || marking->verifier) head->filter = lull_pass_all;
    head->granule_count = marking->verifier ? 0 : lull_arena_bytes(&memory->arena) / LULL_GRANULE_BYTES;
    head->newborn_tag = colours.newborn;
    head->uncarded = barrier->logging ? UINT8_MAX : LULL_SIDE_CALLBACK;
    head->card_stamp = lull_card_stamp(&marking->remset);
}

void lull_barrier_flip(lull_barrier *barrier) {
    barrier->snapshot.count = barrier->reads.count = 0; // they served an earlier snapshot
    if (!barrier->marking->from_scratch && barrier->remembered_count)
        lull_marking_publish_remembered(barrier->marking, barrier->remembered, barrier->remembered_count);
    barrier->remembered_count = 0;
    memset(barrier->recent, 0, sizeof barrier->recent);
    lull_barrier_refresh(barrier);
}

void lull_barrier_flush_remembered(lull_barrier *barrier) {
    lull_marking *marking = barrier->marking;
    lull_remset_add(&marking->remset, &marking->chunks, barrier->remembered, barrier->remembered_count,
                    lull_marking_remset_cap_bytes(marking));
    barrier->remembered_count = 0;
    if (lull_flag(&marking->remset.lost)) lull_barrier_refresh(barrier);
}

void lull_barrier_hand_over(lull_barrier *barrier) {
    lull_barrier_flush(barrier);
    lull_barrier_flush_remembered(barrier);
}

void lull_barrier_remember(lull_barrier *barrier, uintptr_t entry) {
    uintptr_t *recent = &barrier->recent[(entry >> 3 ^ entry >> 11) % LULL_RECENT_ENTRIES];
    if (*recent == entry) return;
    *recent = barrier->remembered[barrier->remembered_count++] = entry;
    if (barrier->remembered_count == LULL_CHUNK_ENTRIES) lull_barrier_flush_remembered(barrier);
}

void lull_barrier_keep_old_key(lull_barrier *barrier, size_t holder, uintptr_t old) {
    const lull_memory *memory = barrier->memory;
    if (!old || !lull_layout_calls_back(&lull_type_of(&memory->arena, holder)->layout)) return;
    size_t key = lull_barrier_target(barrier, old);
    if (lull_is_condemned(memory, key)) lull_barrier_remember(barrier, key + LULL_REMEMBERED_OBJECT);
}

void lull_barrier_record_uncarded(lull_barrier *barrier, size_t holder, const void *slot, uintptr_t old,
                                  uintptr_t value) {
    const lull_arena *arena = &barrier->memory->arena;
    bool is_root = holder >= lull_arena_bytes(arena);
    if (!is_root && lull_is_newborn(barrier->memory, holder) &&
        (!lull_layout_may_share(&lull_type_of(arena, holder)->layout) ||
         lull_address_offset(arena, slot) - holder < lull_object_bytes(arena, holder)))
        return;
    lull_barrier_overwrote(barrier, old);
    if (is_root && lull_may_be_an_end(old))
        lull_barrier_overwrote(barrier, old - 1); // STACK-ENDS: it may be a parked fiber's
    if (!is_root && lull_barrier_is_watchful(barrier)) lull_barrier_keep_old_key(barrier, holder, old);
    lull_barrier_stored_value(barrier, value);
}
