// Frees of outside memory that wait until no trace callback can be reading it.
#ifndef LULL_THREADS_CONTROL_DEFERRED_H
#define LULL_THREADS_CONTROL_DEFERRED_H

#include <urcu/list.h>

#include "base/lock.h"

typedef struct {
    pthread_mutex_t lock;
    struct cds_list_head waiting; // guard: lock
} lull_deferred;

void lull_deferred_init(lull_deferred *deferred);
// Once tracing has ended. Nothing is left waiting between cycles.
void lull_deferred_release_all(lull_deferred *deferred);

#endif
