// Handles: slots outside the heap that count as old holders. Stores to them run the barrier, so a young
// cycle reads only those remembered, and a full one reads them all beside the mutators.
#ifndef LULL_CORE_MARKING_HANDLES_H
#define LULL_CORE_MARKING_HANDLES_H

#include <lull/roots.h>

#include "core/marking/barrier.h"

// A free one holds the address of the next free one, which is no reference.
struct lull_handle {
    lull_slot word;
};

typedef struct {
    lull_mutex lock;
    lull_handle *free;                    // guard: lock
    struct lull_handle_segment *segments; // guard: lock; a segment's link is fixed
} lull_handles;

// A thread's free handles, so that it takes the lock only now and then.
typedef struct {
    lull_handles *table;
    lull_handle *free;
    unsigned count;
} lull_handle_cache;

void lull_handles_init(lull_handles *handles);
void lull_handles_destroy(lull_handles *handles);

// NULL at the hard limit, or when the system refuses.
lull_handle *lull_handles_take(lull_handle_cache *cache, lull_barrier *barrier, uintptr_t word);
void lull_handles_put(lull_handle_cache *cache, lull_barrier *barrier, lull_handle *handle);
void lull_handle_cache_empty(lull_handle_cache *cache);

// Shows every handle that existed when it was called, free or not.
void lull_handles_visit(lull_handles *handles, lull_tracer *tracer);

#endif
