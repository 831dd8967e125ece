// The weak slots and pairs that a program's callbacks report.
//
// WEAK-FLAGGED: a marker that is shown a weak slot whose referent is condemned flags a page of the holder. Once marking
// has ended, the collector has the callbacks report the flagged pages again, and clears what is still condemned. A
// mutator stores only what it holds, which survives the cycle, so no other slot can be left to dangle, and a slot never
// gets back the word that the collector is about to clear. Flags need no memory, and outlast a fork.
//
// LATE-SETTLED: a late slot may lead to an object that is being marked for a finalizer, while no barrier logs. So the
// collector withholds its verdict from before each attempt to end until no more marks can come. The attempt's handshake
// follows that, so a thread that finds the verdict not withheld may read late slots until its next safepoint.
#ifndef LULL_CORE_MARKING_WEAK_SLOTS_H
#define LULL_CORE_MARKING_WEAK_SLOTS_H

#include "core/marking/marker.h"

// For the collector, once marking has ended. Unless it is the last time in the cycle, it spares late slots whose
// referents a finalizer may yet keep. True if a handshake must follow, as after lull_weak_clear_dead.
bool lull_weak_slots_clear(lull_marking *marking, bool is_last);

// These two are for the collector.
void lull_verdict_withhold(lull_marking *marking);
void lull_verdict_give(lull_marking *marking);
bool lull_verdict_is_withheld(const lull_marking *marking);
// For a native thread. It may return early.
void lull_verdict_await(lull_marking *marking, int64_t deadline_ns);

// Whether the collector will look at this slot of the holder again.
bool lull_weak_slot_is_flagged(const lull_memory *memory, size_t holder, const void *slot);

// What a holder's callback says of one of its slots.
typedef struct {
    bool is_late;         // it is a late weak slot, or the key of a late pair
    const lull_slot *key; // if it is the value of a pair
} lull_slot_role;
lull_slot_role lull_slot_role_of(const lull_memory *memory, size_t holder, const void *slot);

#endif
