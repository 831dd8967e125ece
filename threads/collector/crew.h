// Who does a cycle's marking and sweeping: the collector, workers on idle cores, or the mutators.
#ifndef LULL_THREADS_COLLECTOR_CREW_H
#define LULL_THREADS_COLLECTOR_CREW_H

#include "threads/collector/workers.h"
#include "threads/control/assists.h"

// Guard: the collector, or whoever has its turn.
typedef struct lull_crew {
    lull_marking *marking;
    lull_sweep *sweep;
    lull_world *world;
    lull_assists *assists;
    lull_placement placement;
    lull_workers workers;
    lull_marker marker; // the collector's own
} lull_crew;

// size counts the collector.
void lull_crew_init(lull_crew *crew, lull_world *world, lull_assists *assists, lull_service *witness, unsigned size);
// In a child of fork: forgets all the marking that was in hand.
void lull_crew_after_fork(lull_crew *crew);
void lull_crew_destroy(lull_crew *crew);

// At the start of a stop that will mark: wakes a worker, so that it is there when the first roots are.
void lull_crew_rouse(lull_crew *crew);

// Each goes on until nobody is at work and no work is left.
void lull_crew_mark(lull_crew *crew);
lull_sweep_totals lull_crew_sweep(lull_crew *crew);

// For a short stop, which a worker could prolong. The second is false if the time came first.
void lull_crew_dismiss_workers(lull_crew *crew);
bool lull_crew_mark_until(lull_crew *crew, int64_t until_ns);

#endif
