// Handles: slots outside the heap that count as old holders. Stores to them run the barrier, so a young
// cycle reads only those remembered, and a full one reads them all beside the mutators.
#ifndef LULL_CORE_MARKING_HANDLES_H
#define LULL_CORE_MARKING_HANDLES_H

#include <lull/roots.h>

#include "base/list.h"
#include "core/marking/barrier.h"

// A free one holds the address of the next free one, which is no reference.
struct lull_handle {
    lull_slot word;
};

typedef struct {
    lull_ledger *ledger;           // fixed
    lull_mutex lock;               // guards the rest
    struct cds_list_head segments; // all of them; only the collector takes one out
    struct cds_list_head roomy;    // with both used and free handles
    struct cds_list_head emptied;  // since the last cycle ended
    struct cds_list_head stale;    // empty since before that
} lull_handles;

// A thread's free handles, so that it takes the lock only now and then.
typedef struct {
    lull_handles *table;
    lull_handle *free;
    unsigned count;
} lull_handle_cache;

void lull_handles_init(lull_handles *handles, lull_ledger *ledger);
void lull_handles_destroy(lull_handles *handles);

// NULL at the hard limit, or when the system refuses.
lull_handle *lull_handles_take(lull_handle_cache *cache, lull_barrier *barrier, uintptr_t word);
void lull_handles_put(lull_handle_cache *cache, lull_barrier *barrier, lull_handle *handle);
void lull_handle_cache_empty(lull_handle_cache *cache);

// For the collector. It shows every handle that was in use when it was called, among free ones.
void lull_handles_visit(lull_handles *handles, lull_tracer *tracer);

// For the collector, after each marking: unmaps the segments to which the remembered set can no longer lead.
void lull_handles_trim(lull_handles *handles);

#endif
