// What the control reads and steers.
#ifndef LULL_THREADS_CONTROL_PARTS_H
#define LULL_THREADS_CONTROL_PARTS_H

#include "safepoint/world.h"
#include "threads/control/assists.h"
#include "threads/control/finalizer_queues.h"
#include "threads/control/leader.h"
#include "threads/control/scavenger.h"

typedef struct lull_control lull_control;

typedef struct {
    lull_marking *marking;
    lull_world *world;
    lull_assists *assists;
    lull_scavenger *scavenger;
    lull_finalizer_queues *finalizer_queues;
    lull_service *collector;
    const lull_leader *leader; // NULL unless the heap is led
} lull_control_parts;

#endif
