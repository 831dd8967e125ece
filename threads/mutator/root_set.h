// All of a heap's roots. root_set.c has the one list of their sources, which cycles, the verifier and inspections
// all go by.
#ifndef LULL_THREADS_MUTATOR_ROOT_SET_H
#define LULL_THREADS_MUTATOR_ROOT_SET_H

#include <lull/stats.h>

#include "core/marking/handles.h"
#include "safepoint/world.h"
#include "threads/mutator/fiber_lists.h"

typedef struct {
    lull_world *world;               // these two are fixed
    lull_handles *finalizer_handles; // what finalizers keep alive
    LULL_OWN_LINE lull_root_ranges ranges;
    lull_handles handles;
    lull_fiber_lists fibers;
    // The references that the running cycle has found, by kind. Relaxed: the world's count of duties orders them.
    _Atomic int64_t references[LULL_ROOT_KINDS];
} lull_root_set;

void lull_root_set_init(lull_root_set *roots, lull_world *world, lull_handles *finalizer_handles);
void lull_root_set_destroy(lull_root_set *roots);

// Shows every root. The world is stopped.
void lull_root_set_visit(lull_root_set *roots, lull_root_visitor *visitor);

// The three times at which a cycle reads roots.
void lull_root_set_log_at_flip(lull_root_set *roots, lull_snapshot_log *log);
void lull_root_set_log_thread(lull_root_set *roots, lull_thread *thread); // in its duty
void lull_root_set_log_rest(lull_root_set *roots, lull_snapshot_log *log);

// Fills in the counts of roots, once all are read.
void lull_root_set_count(const lull_root_set *roots, lull_cycle_info *info);

#endif
