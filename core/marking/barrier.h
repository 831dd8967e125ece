// The write barrier's slow path, and the view of the heap that steers a thread's inline one.
//
// A store logs the old word while marking, and is remembered if the new word refers to a newborn object. No safepoint
// falls between these steps and the store.
//
// BARRIER-OWN: only a store to a slot that lies inside a newborn holder skips them. A slot elsewhere, which the
// holder's callback reports, may be an old object's too, unless its layout has LULL_PRIVATE_SLOTS.
//
// Threads: used by its own thread, or for it while it is at rest.
#ifndef LULL_CORE_MARKING_BARRIER_H
#define LULL_CORE_MARKING_BARRIER_H

#include "core/marking/snapshot_log.h"

enum { LULL_RECENT_ENTRIES = 256 }; // 2 KiB, which each flip clears

typedef struct {
    lull_marking *marking;
    lull_memory *memory;
    lull_thread_head *head;
    bool logging;               // set at the flip; cleared once this thread notices that marking has ended
    uint8_t remembered_colours; // of the values whose stores it remembers
    size_t remembered_count;
    uintptr_t recent[LULL_RECENT_ENTRIES]; // slots and objects remembered since the flip, by hash, to drop repeats
    uintptr_t remembered[LULL_CHUNK_ENTRIES];
    lull_snapshot_log snapshot, reads; // the second: what weak reads have returned
} lull_barrier;

// barrier starts zeroed. Its thread must refresh it once it is managed.
void lull_barrier_init(lull_barrier *barrier, lull_marking *marking, lull_thread_head *head);

// Adopts the heap's current colours, stage and size.
void lull_barrier_refresh(lull_barrier *barrier);

// At a snapshot: what was remembered before it joins it.
void lull_barrier_flip(lull_barrier *barrier);

// Reads go first, so that an object which is in both logs counts as read.
static inline void lull_barrier_flush(lull_barrier *barrier) {
    lull_snapshot_flush(&barrier->reads);
    lull_snapshot_flush(&barrier->snapshot);
}

// Hands over all its logs, for a thread that detaches.
void lull_barrier_hand_over(lull_barrier *barrier);

// For a slot or an object.
void lull_barrier_remember(lull_barrier *barrier, uintptr_t entry);
void lull_barrier_flush_remembered(lull_barrier *barrier);

// Both halves of lull_barrier_record, for a holder that has a callback or lies outside the heap.
void lull_barrier_record_uncarded(lull_barrier *barrier, size_t holder, const void *slot, uintptr_t old,
                                  uintptr_t value);

static inline void lull_barrier_overwrote(lull_barrier *barrier, uintptr_t old) {
    if (!barrier->logging) return;
    if (!lull_grey_takes_logs(&barrier->marking->grey))
        lull_barrier_refresh(barrier);
    else if (LULL_RARELY(lull_snapshot_add(&barrier->snapshot, old)))
        lull_barrier_flush(barrier);
}

// The object that a stored word refers to, if such a store must be remembered; else LULL_NO_OBJECT.
static inline size_t lull_barrier_target(const lull_barrier *barrier, uintptr_t value) {
    if (!barrier->remembered_colours) return LULL_NO_OBJECT;
    size_t object = lull_arena_resolve(&barrier->memory->arena, value);
    return lull_object_side(&barrier->memory->arena, object) & barrier->remembered_colours ? object : LULL_NO_OBJECT;
}

// For a store to a slot that may be gone by the next cycle.
static inline void lull_barrier_stored_value(lull_barrier *barrier, uintptr_t value) {
    size_t object = lull_barrier_target(barrier, value);
    if (object != LULL_NO_OBJECT) lull_barrier_remember(barrier, object + LULL_REMEMBERED_OBJECT);
}

// WEAK-REKEYED: a pair's value may be waiting for the key that a store overwrites, and a watchful cycle may drop its
// logs. So such a cycle remembers the old word too.
void lull_barrier_keep_old_key(lull_barrier *barrier, size_t holder, uintptr_t old);

static inline bool lull_barrier_is_watchful(const lull_barrier *barrier) {
    return barrier->logging && barrier->marking->watchful;
}

// Both halves, for a slot of holder that goes from old to value. A holder outside the heap stands for roots.
static inline void lull_barrier_record(lull_barrier *barrier, const void *holder, const void *slot, uintptr_t old,
                                       uintptr_t value) {
    const lull_memory *memory = barrier->memory;
    size_t object = lull_address_offset(&memory->arena, holder);
    uint8_t side = object < lull_arena_bytes(&memory->arena) ? lull_side_get(lull_side_at(&memory->arena, object))
                                                             : LULL_SIDE_CALLBACK;
    if (side & LULL_SIDE_CALLBACK) {
        lull_barrier_record_uncarded(barrier, object, slot, old, value);
        return;
    }
    if (side & memory->colours.newborn) return;
    lull_barrier_overwrote(barrier, old);
    if (LULL_RARELY(lull_barrier_is_watchful(barrier))) lull_barrier_keep_old_key(barrier, object, old);
    size_t card = lull_address_offset(&memory->arena, slot) / LULL_CARD_BYTES;
    uint8_t stamp = barrier->head->card_stamp;
    if (!barrier->remembered_colours || lull_side_get(&memory->arena.cards[card]) == stamp ||
        lull_barrier_target(barrier, value) == LULL_NO_OBJECT)
        return;
    lull_side_set(&memory->arena.cards[card], stamp);
    barrier->remembered[barrier->remembered_count++] = card * LULL_CARD_BYTES + LULL_REMEMBERED_CARD;
    if (barrier->remembered_count == LULL_CHUNK_ENTRIES) lull_barrier_flush_remembered(barrier);
}

// A store to a slot that outlasts the next cycle, such as a handle's.
static inline void lull_barrier_store_lasting(lull_barrier *barrier, lull_slot *slot, uintptr_t value) {
    lull_barrier_overwrote(barrier, lull_slot_read(slot));
    if (lull_barrier_target(barrier, value) != LULL_NO_OBJECT) lull_barrier_remember(barrier, (uintptr_t)slot);
    __atomic_store_n(slot, value, __ATOMIC_RELEASE); // Release: pairs with lull_load.
}

#endif
