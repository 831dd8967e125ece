// The write barrier's slow path, and the view of the heap that steers a thread's inline one.
//
// A store logs the old word while marking, and is remembered if the new word refers to a newborn object. No safepoint
// falls between these steps and the store.
//
// BARRIER-OWN: only a store to a slot that lies inside a newborn holder skips them. A slot elsewhere, which the
// holder's callback reports, may be an old object's too.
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
    bool logging; // set at the flip; cleared once this thread notices that marking has ended
    size_t remembered_count;
    uintptr_t recent[LULL_RECENT_ENTRIES]; // entries remembered since the flip, by hash, to drop repeats
    uintptr_t remembered[LULL_CHUNK_ENTRIES];
    lull_snapshot_log snapshot;
} lull_barrier;

// barrier starts zeroed. Its thread must refresh it once it is managed.
void lull_barrier_init(lull_barrier *barrier, lull_marking *marking, lull_thread_head *head);

// Adopts the heap's current colours and stage.
void lull_barrier_refresh(lull_barrier *barrier);

// At the flip: what was remembered before it joins the snapshot.
void lull_barrier_flip(lull_barrier *barrier);

// Hands over both logs, for a thread that detaches.
void lull_barrier_hand_over(lull_barrier *barrier);

void lull_barrier_remember(lull_barrier *barrier, uintptr_t entry);

// Both halves of lull_barrier_record, for a slot that no object holds.
void lull_barrier_record_root(lull_barrier *barrier, uintptr_t old, uintptr_t value);

static inline void lull_barrier_overwrote(lull_barrier *barrier, uintptr_t old) {
    if (!barrier->logging) return;
    if (lull_grey_takes_logs(&barrier->marking->grey))
        lull_snapshot_add(&barrier->snapshot, old);
    else
        lull_barrier_refresh(barrier);
}

// slot is NULL if it may be gone by the next cycle; then the value itself is remembered.
static inline void lull_barrier_stored(lull_barrier *barrier, const void *slot, uintptr_t value) {
    const lull_memory *memory = barrier->memory;
    if (!memory->generational) return;
    size_t object = lull_arena_resolve(&memory->arena, value);
    if (lull_is_newborn(memory, object))
        lull_barrier_remember(barrier, slot ? (uintptr_t)slot : lull_remembered_object(object));
}

// Both halves, for a slot of holder that goes from old to value. A holder outside the heap stands for roots.
static inline void lull_barrier_record(lull_barrier *barrier, const void *holder, const void *slot, uintptr_t old,
                                       uintptr_t value) {
    const lull_memory *memory = barrier->memory;
    size_t object = lull_address_offset(&memory->arena, holder);
    if (LULL_RARELY(object >= memory->arena.bytes)) {
        lull_barrier_record_root(barrier, old, value);
        return;
    }
    const lull_block *block = lull_block_at(&memory->arena, object);
    if (lull_is_newborn(memory, object) &&
        lull_address_offset(&memory->arena, slot) - object < lull_block_object_bytes(block))
        return;
    lull_barrier_overwrote(barrier, old);
    lull_barrier_stored(barrier, block->has_callback ? NULL : slot, value);
}

// A store to a slot that lasts as long as the heap, such as a handle's.
static inline void lull_barrier_store_lasting(lull_barrier *barrier, lull_slot *slot, uintptr_t value) {
    lull_barrier_overwrote(barrier, lull_slot_read(slot));
    lull_barrier_stored(barrier, slot, value);
    __atomic_store_n(slot, value, __ATOMIC_RELEASE); // Release: pairs with lull_load.
}

#endif
