// The value stack that a thread runs. core/memory/value_stack.h says who may read one.
//
// STACK-READ: a stack that was parked at the snapshot is logged before it first runs after it, and one that has run is
// remembered as a whole. So a young cycle reads only those that have run since the cycle before.
//
// STACK-NAMED: a thread names a stack from before it sets RUNNING until after it has cleared it. So wherever a fork
// cuts a switch, the child finds every stack that a lost thread has left running.
#ifndef LULL_THREADS_MUTATOR_VALUE_STACKS_H
#define LULL_THREADS_MUTATOR_VALUE_STACKS_H

#include "threads/mutator/thread.h"

// For a managed thread. Returns the stack, or NULL.
void *lull_value_stack_park(lull_thread *self);
// In a child of fork: parks a lost thread's stack as it is, unless the survivor, which may be NULL, has taken it over.
void lull_value_stack_abandon(lull_thread *lost, const lull_thread *survivor);

#endif
