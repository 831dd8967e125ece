// An allocation that has met the hard limit. policy/hard_limit.h decides how long it goes on trying.
#ifndef LULL_THREADS_MUTATOR_AT_LIMIT_H
#define LULL_THREADS_MUTATOR_AT_LIMIT_H

#include "threads/mutator/take.h"

// Waits for cycles and finalizers to make room. NULL, with the last error set, if they do not.
void *lull_take_at_limit(lull_thread *self, const lull_wanted *wanted);

#endif
