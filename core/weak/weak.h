// Reading weak references and ephemerons beside the collector, and clearing them.
//
// WEAK-NOT-OLDER: a referent is fixed at birth and was alive then, so it is at least as old as its weak
// reference. A young cycle therefore looks only at blocks with young ones.
#ifndef LULL_CORE_WEAK_WEAK_H
#define LULL_CORE_WEAK_WEAK_H

#include "core/marking/barrier.h"

// Fills a newborn weak reference, or an ephemeron's key.
void lull_weak_init(lull_marking *marking, lull_weak *weak, uintptr_t word, bool is_late);
// Keeps an object, or LULL_NO_OBJECT, through the running cycle. False if marking has ended without it.
bool lull_weak_keep(lull_barrier *barrier, size_t object);

// Whether it is cleared, or is about to be. Keeps nothing alive.
bool lull_weak_is_dead(const lull_marking *marking, const lull_weak *weak);

// False if it is dead or in doubt. Otherwise its referent survives the running cycle.
bool lull_weak_revive(lull_barrier *barrier, const lull_weak *weak);

// The value, kept alive likewise, or 0 if the key is dead or in doubt.
uintptr_t lull_ephemeron_read(lull_barrier *barrier, lull_ephemeron *ephemeron);

// Once marking has ended, clears all those whose referent is condemned, whether or not they are themselves. Unless it
// is the last time in the cycle, it puts the late ones in doubt instead. Returns how many it did either to. A handshake
// must follow before a referent is marked or freed, since a reader may be between loading a referent and testing it.
size_t lull_weak_clear_dead(lull_marking *marking, bool is_last);

#endif
