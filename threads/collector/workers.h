// Worker threads, which mark and sweep beside the collector on cores that no mutator is using.
#ifndef LULL_THREADS_COLLECTOR_WORKERS_H
#define LULL_THREADS_COLLECTOR_WORKERS_H

#include "core/marking/marker.h"
#include "core/memory/sweep.h"
#include "settings/settings.h"
#include "threads/collector/placement.h"

// How long the collector or a worker works between looks at how many cores are idle. A look takes a microsecond or
// so, and a mutator that wakes waits no longer than this for its core.
#define LULL_SLICE_NS (100 * LULL_US)

typedef struct {
    lull_marking *marking; // these three are fixed
    lull_sweep *sweep;
    unsigned most;
    _Atomic unsigned allowed; // relaxed: a worker whose rank is not below it retires soon

    // Guard: the collector.
    bool is_closed; // none may start now
    unsigned started;
    cpu_set_t cores; // their affinity
    struct lull_worker *by_rank[LULL_MAX_WORKERS];
} lull_workers;

// most does not count the collector. They start when first needed; if they cannot, it works alone.
void lull_workers_init(lull_workers *workers, lull_marking *marking, lull_sweep *sweep, unsigned most);
void lull_workers_destroy(lull_workers *workers);

// In a child of fork, where their markers hold work that is lost. New ones start when they are needed.
void lull_workers_after_fork(lull_workers *workers);

// Before a stop by signal, in which STOP-UNLOCKED lets no thread start: has that many running, and closes the rest out.
void lull_workers_prepare(lull_workers *workers, size_t count, lull_service *witness);

// For the collector: allows count of them to work, and wakes as many of those as there are jobs.
void lull_workers_invite(lull_workers *workers, unsigned count, unsigned jobs, const lull_placement *placement);

#endif
