// All of a heap's roots. root_set.c has the one list of their sources, which cycles, the verifier and inspections
// all go by.
#ifndef LULL_THREADS_MUTATOR_ROOT_SET_H
#define LULL_THREADS_MUTATOR_ROOT_SET_H

#include <lull/stats.h>

#include "core/marking/handles.h"
#include "core/marking/root_ranges.h"
#include "safepoint/world.h"
#include "threads/control/history.h"
#include "threads/control/leader.h"
#include "threads/mutator/fiber_lists.h"

typedef struct {
    const lull_leader *leader; // or NULL; these four are fixed
    lull_marking *marking;
    lull_world *world;
    lull_handles *finalizer_handles; // what finalizers keep alive
    LULL_OWN_LINE lull_root_ranges ranges;
    lull_handles handles;
    lull_fiber_lists fibers;
    // How many words the running cycle has copied, and logged. Relaxed: the world's count of duties orders them.
    _Atomic int64_t copied_words, logged_words;
} lull_root_set;

void lull_root_set_init(lull_root_set *roots, lull_marking *marking, lull_world *world,
                        lull_handles *finalizer_handles);
void lull_root_set_destroy(lull_root_set *roots);

// Shows every root. The world is stopped.
void lull_root_set_visit(lull_root_set *roots, lull_root_visitor *visitor);

// The three times at which a cycle reads roots.
void lull_root_set_copy_at_flip(lull_root_set *roots);
void lull_root_set_copy_thread(lull_root_set *roots, lull_thread *thread); // in its duty
void lull_root_set_log_rest(lull_root_set *roots, lull_snapshot_log *log);

// Fills in the counts of roots, once the markers have had them all.
void lull_root_set_count(const lull_root_set *roots, lull_cycle_info *info, lull_cycle_outcome *outcome);

// For the collector, once in a cycle, after its marking.
void lull_root_set_trim(lull_root_set *roots);

#endif
