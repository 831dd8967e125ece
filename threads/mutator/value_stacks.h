// The value stack that a thread runs. core/memory/value_stack.h says who may read one.
//
// STACK-READ: a stack that was parked at the snapshot is logged before it first runs after it, and one that has run is
// remembered as a whole. So a young cycle reads only those that have run since the cycle before.
#ifndef LULL_THREADS_MUTATOR_VALUE_STACKS_H
#define LULL_THREADS_MUTATOR_VALUE_STACKS_H

#include "threads/mutator/thread.h"

// For a managed thread, or for one that a fork has lost while it was at rest. Returns the stack, or NULL.
void *lull_value_stack_park(lull_thread *self);

#endif
