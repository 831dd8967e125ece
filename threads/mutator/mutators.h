// The parts of a heap that its attached threads call. Every field is fixed before the first one attaches.
#ifndef LULL_THREADS_MUTATOR_MUTATORS_H
#define LULL_THREADS_MUTATOR_MUTATORS_H

#include "core/inspect/profile.h"
#include "core/weak/intern_set.h"
#include "threads/control/control.h"
#include "threads/control/deferred.h"
#include "threads/mutator/bridges.h"
#include "threads/mutator/root_set.h"
#include "threads/mutator/thread.h"

typedef struct lull_mutators {
    lull_heap *heap;                           // only its identity, below api/
    int64_t stress;                            // the setting
    void (*before_detach)(lull_thread *self);  // of a program's thread; or NULL
    void (*before_refusal)(lull_thread *self); // of an allocation at the limit; or NULL
    const lull_leader *leader;                 // NULL unless the heap is led
    lull_marking *marking;
    lull_world *world;
    lull_root_set *roots;
    lull_control *control;
    lull_assists *assists;
    lull_scavenger *scavenger;
    lull_deferred *deferred;
    lull_finalizer_table *finalizer_table;
    lull_finalizer_queues *finalizer_queues;
    lull_intern_sets *intern_sets;
    lull_bridges *bridges;
    lull_recorder *recorder;
    lull_profile *profile;
} lull_mutators;

#endif
