// Taking the memory for an object, with no wait for a cycle.
#ifndef LULL_THREADS_MUTATOR_TAKE_H
#define LULL_THREADS_MUTATOR_TAKE_H

#include "threads/mutator/mutators.h"

typedef struct {
    lull_type_info *type;
    size_t size;
    int64_t bytes; // what it adds to the footprint at most
} lull_wanted;

// NULL at the hard limit, or if the system refuses. No safepoint falls between making the object and returning it.
void *lull_take(lull_thread *self, const lull_wanted *wanted);

static inline void *lull_run_bump(lull_run *run, unsigned size_class) {
    char *object = run->cursor;
    run->cursor += lull_class_bytes(size_class);
    return object;
}

#endif
