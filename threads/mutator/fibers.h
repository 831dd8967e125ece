// The parked fibers. A running fiber's roots are its thread's. So are those of the thread's own stack, which is
// never parked, since the thread may go on writing them with plain stores.
//
// FIBER-SCANNED: a stack that was parked at the flip is read before it runs or is destroyed, and before marking
// ends unless it is tied to a dead object. Once read while parked it refers only to marked objects, so young cycles
// leave it alone until it has run.
#ifndef LULL_THREADS_MUTATOR_FIBERS_H
#define LULL_THREADS_MUTATOR_FIBERS_H

#include <lull/fibers.h>

#include "core/marking/roots.h"

// See tied_fibers.c. Set once, under the lists' lock; anchor is NULL until then.
typedef struct {
    struct lull_anchor *anchor;
    void *owner;
    lull_handle *ephemeron, *running_owner; // the second keeps the owner alive while the fiber runs
    void (*release)(void *);
    void *data;
} lull_tie;

// Guard: the lists' lock while it is parked, and otherwise its thread.
struct lull_fiber {
    struct cds_list_head link;
    lull_stack_roots roots;
    lull_frame *frames;
    const char *running_top; // what an enclosing native call had captured
    uint64_t epoch;          // the latest cycle that needs nothing more of it
    lull_thread *runner;     // NULL while parked
    lull_tie tie;
};

typedef struct {
    pthread_mutex_t lock;                // guards the lists; the core's locks may be taken under it
    struct cds_list_head ran, due, idle; // parked since the flip; still to be read in this cycle; the rest
    lull_type anchor_type;               // defined at the first tie; guard: lock
} lull_fibers;

void lull_fibers_init(lull_fibers *fibers);
void lull_fibers_destroy(lull_fibers *fibers);

void lull_fibers_flip(lull_fibers *fibers, bool full); // inside the pause, in constant time
void lull_fibers_log_due(lull_heap *heap);             // for the collector, as marking begins

// With the world stopped: every parked stack that is not tied, as lull_stack_roots_visit shows it.
void lull_fibers_visit(lull_fibers *fibers, lull_tracer *conservative, lull_tracer *frames, lull_tracer *callback);

// For a thread that detaches on a fiber: forgets its own stack, and parks the fiber empty.
void lull_fibers_abandon(lull_thread *self);

// Reads a parked fiber for the running cycle, unless that has been done. Needs the lock.
void lull_fiber_log_if_due(lull_thread *self, lull_fiber *fiber);
// For a tied fiber that the program destroys.
void lull_fiber_untie(lull_thread *self, lull_fiber *fiber);

#endif
