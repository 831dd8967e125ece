// Looking at the whole heap while it holds still.
#ifndef LULL_THREADS_COLLECTOR_INSPECTIONS_H
#define LULL_THREADS_COLLECTOR_INSPECTIONS_H

#include "threads/mutator/thread.h"

typedef struct {
    lull_service *collector; // these two are fixed
    lull_world *world;
    lull_mutex lock;
    lull_condition served;
    struct lull_inspection *waiting; // guard: lock
} lull_inspections;

void lull_inspections_init(lull_inspections *inspections, lull_service *collector, lull_world *world);

// Has the collector run fn between two cycles, with the world stopped and every run retired, so that each
// non-zero side byte is an object. A safepoint for self.
void lull_inspect(lull_inspections *inspections, lull_thread *self, void (*fn)(void *data), void *data);

// For the collector: serves those that are waiting.
void lull_inspections_serve(lull_inspections *inspections, lull_track *track);

#endif
