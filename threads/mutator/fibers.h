// A thread's calls on fibers: making, switching and destroying them.
#ifndef LULL_THREADS_MUTATOR_FIBERS_H
#define LULL_THREADS_MUTATOR_FIBERS_H

#include "threads/mutator/mutators.h"

// For a thread that detaches on a fiber: forgets its own stack, and parks the fiber empty.
void lull_fiber_abandon(lull_thread *self);

#endif
