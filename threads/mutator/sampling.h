// Takes a sample for the allocation profile.
#ifndef LULL_THREADS_MUTATOR_SAMPLING_H
#define LULL_THREADS_MUTATOR_SAMPLING_H

#include "threads/mutator/mutators.h"

// For the object that the thread has just made, if the sampler has given it a weight. The machine's stack is kept from
// the frame that returns to caller outward. No safepoint.
void lull_sample(lull_thread *self, const void *object, const void *caller);

#endif
