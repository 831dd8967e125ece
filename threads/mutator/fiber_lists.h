// The parked fibers. A running fiber's roots are its thread's. So are those of the thread's own stack, which is
// never parked, since the thread may go on writing them with plain stores.
//
// FIBER-SCANNED: a stack that was parked at the flip is read before it runs or is destroyed, and before marking
// ends unless it is tied to a dead object. Once read while parked it refers only to marked objects, so young cycles
// leave it alone until it has run.
#ifndef LULL_THREADS_MUTATOR_FIBER_LISTS_H
#define LULL_THREADS_MUTATOR_FIBER_LISTS_H

#include <lull/fibers.h>

#include "base/list.h"
#include "core/marking/root_readers.h"

// See tied_fibers.c. Set once, under the lists' lock; anchor is NULL until then.
typedef struct {
    struct lull_anchor *anchor;
    void *owner;
    lull_handle *ephemeron, *running_owner; // the second keeps the owner alive while the fiber runs
    struct lull_release *release;           // for its stack, or NULL
} lull_tie;

// Guard: the lists' lock while it is parked, and otherwise its thread.
struct lull_fiber {
    struct cds_list_head link;
    lull_stack_roots roots;
    lull_frame *frames;
    const char *running_top; // what an enclosing native call had captured
    uint64_t snapshot;       // the latest that needs nothing more of it
    lull_thread *runner;     // NULL while parked
    lull_tie tie;
};

typedef struct {
    // Relaxed hints, for pressure.c: how many are tied, were ever tied, and are known to be alive.
    _Atomic int64_t tied, ever_tied, kept_tied;
    // The cycle that was started for their sake, until its finalizers have run; else 0. How many were ever tied by
    // then.
    _Atomic int64_t relief_epoch, tied_before_relief;
    lull_mutex lock;           // guards the rest
    struct cds_list_head ran;  // parked since the flip
    struct cds_list_head due;  // still to be read in this cycle
    struct cds_list_head idle; // the rest
    lull_type anchor_type;     // defined at the first tie
} lull_fiber_lists;

void lull_fiber_lists_init(lull_fiber_lists *lists);
void lull_fiber_lists_destroy(lull_fiber_lists *lists);

// Inside the pause, in constant time: makes those that have run due, or all.
void lull_fiber_lists_flip(lull_fiber_lists *lists, bool all);
// For the collector, as marking begins. Returns how many words it read.
size_t lull_fiber_lists_log_due(lull_fiber_lists *lists, lull_snapshot_log *log);
// With the world stopped: every parked stack that is not tied.
void lull_fiber_lists_visit(lull_fiber_lists *lists, lull_root_visitor *visitor);

// These two take a parked fiber, and need the lock. The second reads it for the running cycle, unless that has
// been done.
void lull_fiber_visit(const lull_fiber *fiber, lull_root_visitor *visitor);
void lull_fiber_log_if_due(lull_fiber *fiber, lull_snapshot_log *log);

#endif
