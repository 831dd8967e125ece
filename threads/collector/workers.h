// Worker threads, which mark and sweep beside the collector on cores that no mutator is using.
#ifndef LULL_THREADS_COLLECTOR_WORKERS_H
#define LULL_THREADS_COLLECTOR_WORKERS_H

#include "core/marking/marker.h"
#include "core/memory/sweep.h"
#include "settings/settings.h"
#include "threads/collector/placement.h"

typedef struct {
    lull_sweep *sweep;
    unsigned most, started; // guard: the collector
    cpu_set_t cores;        // their affinity; guard: the collector
    struct lull_worker *threads[LULL_MAX_WORKERS];

    pthread_mutex_t lock;
    pthread_cond_t invited;
    unsigned invitations, engaged; // guard: lock
    bool quitting;                 // guard: lock
    _Atomic unsigned allowed;      // written under the lock; relaxed: a worker above it retires soon
} lull_workers;

// most does not count the collector. They start when first needed; if they cannot, it works alone.
void lull_workers_init(lull_workers *workers, lull_sweep *sweep, unsigned most);
void lull_workers_destroy(lull_workers *workers);

// For the collector: allows count of them to work, and wakes as many of those as there are jobs.
void lull_workers_invite(lull_workers *workers, unsigned count, unsigned jobs, const lull_placement *placement);

#endif
