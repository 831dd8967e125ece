// What dead objects hold beside their own bytes: a place in the finalizer queues, perhaps a file, perhaps a fiber's
// stack. A thread that makes such objects brings cycles sooner, and is slowed if it outruns their release.
#ifndef LULL_THREADS_MUTATOR_PRESSURE_H
#define LULL_THREADS_MUTATOR_PRESSURE_H

#include "threads/mutator/mutators.h"

// Often enough that few files are opened between two looks, and seldom enough to hide a system call.
enum { LULL_FINALIZERS_PER_LOOK = 16 };

// Adding one is no safepoint, so the look is left to the thread's next allocation, which the first sends the slow way.
void lull_pressure_ask_for_look(lull_thread *self);
static inline void lull_pressure_note_finalizer(lull_thread *self) {
    if (self->added_finalizers++ % LULL_FINALIZERS_PER_LOOK == 0) lull_pressure_ask_for_look(self);
}

// These two are safepoints.
void lull_pressure_relieve(lull_thread *self);
void lull_pressure_before_tie(lull_thread *self);

#endif
