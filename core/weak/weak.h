// Reading weak references and ephemerons beside the collector, and clearing them.
//
// WEAK-NOT-OLDER: a referent is fixed at birth and was alive then, so it is at least as old as its weak
// reference. A young cycle therefore looks only at blocks with young ones.
#ifndef LULL_CORE_WEAK_WEAK_H
#define LULL_CORE_WEAK_WEAK_H

#include "core/marking/barrier.h"

// Fills a newborn weak reference, or an ephemeron's key.
void lull_weak_init(lull_marking *marking, lull_weak *weak, uintptr_t word);

// Whether it is cleared, or is about to be. Keeps nothing alive.
bool lull_weak_is_dead(const lull_marking *marking, const lull_weak *weak);

// False if it is dead. Otherwise its referent survives the running cycle.
bool lull_weak_revive(lull_barrier *barrier, const lull_weak *weak);

// The value, kept alive likewise, or 0 if the key is dead.
uintptr_t lull_ephemeron_read(lull_barrier *barrier, lull_ephemeron *ephemeron);

// Once marking has ended, clears all those whose referent is condemned, whether or not they are
// themselves. Returns how many. A handshake must follow before a referent is marked or freed, since a
// reader may be between loading a referent and testing it.
size_t lull_weak_clear_dead(lull_marking *marking);

#endif
