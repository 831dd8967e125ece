// A thread's own side of the protocol in world.h. Every call but the two quick ones may do the
// world's duty, so the caller's roots must be readable.
#ifndef LULL_SAFEPOINT_MEMBER_H
#define LULL_SAFEPOINT_MEMBER_H

#include "safepoint/world.h"

// Adds the calling thread, in the native state.
void lull_member_join(lull_member *self, lull_world *world, uint32_t *state, const char *name);
// Removes it from the managed state. It never waits for a stop.
void lull_member_leave(lull_member *self);

// Each returns what it met, out of LULL_STOP, LULL_DUTY and LULL_NOTICE.
uint32_t lull_member_poll(lull_member *self);
uint32_t lull_member_turn_native(lull_member *self); // never blocks
uint32_t lull_member_turn_managed(lull_member *self);

// The same transitions for when nothing is asked of the thread; otherwise false, and no change.
static inline bool lull_member_turn_native_quickly(lull_member *self) {
    uint32_t managed = 0; // Release: as turn_native.
    return __atomic_compare_exchange_n(self->state, &managed, LULL_NATIVE, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static inline bool lull_member_turn_managed_quickly(lull_member *self) {
    uint32_t native = LULL_NATIVE; // Acquire: as turn_managed.
    return __atomic_compare_exchange_n(self->state, &native, 0, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static inline void lull_member_note_core(lull_member *self) {
    atomic_store_explicit(&self->core, (unsigned)sched_getcpu(), memory_order_relaxed);
}

static inline bool lull_member_is_native(const lull_member *self) {
    return __atomic_load_n(self->state, __ATOMIC_RELAXED) & LULL_NATIVE; // relaxed: only self writes this bit
}

#endif
