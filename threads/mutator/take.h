// Taking the memory for an object, with no wait for a cycle.
#ifndef LULL_THREADS_MUTATOR_TAKE_H
#define LULL_THREADS_MUTATOR_TAKE_H

#include "threads/mutator/mutators.h"

typedef struct {
    lull_type_info *type;
    size_t size;
    int64_t bytes; // of the pages that it may need
} lull_wanted;

// NULL at the hard limit, or if the system refuses. No safepoint falls between making the object and returning it.
void *lull_take(lull_thread *self, const lull_wanted *wanted);

#endif
