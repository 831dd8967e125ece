// Fibers that live only as long as an object.
#ifndef LULL_THREADS_MUTATOR_TIED_FIBERS_H
#define LULL_THREADS_MUTATOR_TIED_FIBERS_H

#include "threads/mutator/mutators.h"

// For a tied fiber that the program destroys.
void lull_fiber_untie(lull_thread *self, lull_fiber *fiber);

#endif
