// Taking the memory for an object, with no wait for a cycle.
#ifndef LULL_THREADS_MUTATOR_TAKE_H
#define LULL_THREADS_MUTATOR_TAKE_H

#include "threads/mutator/mutators.h"

typedef struct {
    lull_type_info *type;
    size_t size;
    int64_t bytes;      // of the pages that it may need
    bool stays_managed; // even to zero a large object
} lull_wanted;

// NULL at the hard limit, or if the system refuses. No safepoint falls between making the object and returning it.
void *lull_take(lull_thread *self, const lull_wanted *wanted);

// In alloc.c, and a safepoint: grows a large object where it lies. False if it cannot.
bool lull_extend(lull_thread *self, void *object, size_t size);

#endif
