// The attached threads in a child of fork, where only the one that forked is left.
#ifndef LULL_THREADS_MUTATOR_AFTER_FORK_H
#define LULL_THREADS_MUTATOR_AFTER_FORK_H

#include "threads/mutator/mutators.h"

// survivor is NULL if the thread that forked is not attached to this heap.
void lull_mutators_after_fork(lull_mutators *mutators, lull_thread *survivor);

#endif
