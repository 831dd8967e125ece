// Safepoints and the changes between managed and native, with the delays that they cause.
#ifndef LULL_THREADS_MUTATOR_TRANSITIONS_H
#define LULL_THREADS_MUTATOR_TRANSITIONS_H

#include "threads/mutator/mutators.h"

// For these two the stack must have been captured, or not matter.
void lull_thread_turn_native(lull_thread *self);
void lull_thread_turn_managed(lull_thread *self, bool heed_suspension);

// Waits in the native state for the collector, as lull_call_native does but deaf to suspensions.
void lull_thread_await_cycle(lull_thread *self, uint64_t epoch);

// A safepoint that takes no lock, and so is deaf to suspensions. The stack must have been captured.
void lull_thread_park(lull_thread *self);

// A safepoint that waits while mutators are suspended.
void lull_thread_heed_suspension(lull_thread *self);

#endif
