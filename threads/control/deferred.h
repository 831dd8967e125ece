// Frees of outside memory that wait until no trace callback can be reading it.
#ifndef LULL_THREADS_CONTROL_DEFERRED_H
#define LULL_THREADS_CONTROL_DEFERRED_H

#include "base/list.h"
#include "core/marking/grey.h"

typedef struct {
    lull_grey *grey; // fixed
    lull_mutex lock;
    struct cds_list_head waiting; // guard: lock
} lull_deferred;

void lull_deferred_init(lull_deferred *deferred, lull_grey *grey);

// Calls release now, or once the running cycle has no more marking to do.
void lull_deferred_free(lull_deferred *deferred, void *memory, void (*release)(void *));

// Once marking is over. Nothing is left waiting between cycles.
void lull_deferred_release_all(lull_deferred *deferred);

#endif
