// The program's release functions, and the thread that calls them. A release may wait for a lock whose holder
// waits for a cycle or a finalizer, so that thread is not attached and does nothing else.
#ifndef LULL_THREADS_CONTROL_DEFERRED_H
#define LULL_THREADS_CONTROL_DEFERRED_H

#include "base/list.h"
#include "base/service.h"
#include "core/marking/grey.h"

typedef struct {
    lull_service service;
    lull_grey *grey;                // fixed
    _Atomic int64_t released_count; // see release_due

    lull_mutex lock;              // guards the rest
    struct cds_list_head waiting; // for marking to end
    struct cds_list_head due;
    int64_t waiting_count, due_count; // the second: all that ever were
    int64_t stalled_at_count;         // released_count when a wait last gave up, or -1
    lull_condition progress;
} lull_deferred;

// One call of a release function.
typedef struct lull_release lull_release;

void lull_deferred_init(lull_deferred *deferred, lull_grey *grey);
// Releases what is due, and ends the thread. No cycle may be running.
void lull_deferred_destroy(lull_deferred *deferred);
// In a child of fork. The collector has what is due released with the second call.
void lull_deferred_after_fork(lull_deferred *deferred);
void lull_deferred_resume(lull_deferred *deferred);

// Calls release now, or has it called once no trace callback can be reading the memory.
void lull_deferred_free(lull_deferred *deferred, void *memory, void (*release)(void *));

// NULL when out of memory. One that is never handed over is given to free.
lull_release *lull_release_new(void *memory, void (*release)(void *));
void lull_deferred_hand_over(lull_deferred *deferred, lull_release *release);

// For the collector, once marking is over: makes all that are waiting due.
void lull_deferred_end_marking(lull_deferred *deferred);

// How many are due, or being released.
int64_t lull_deferred_backlog(lull_deferred *deferred);

// Until those that are due have been released, or one of them is stuck. The caller is native.
void lull_deferred_await(lull_deferred *deferred);

#endif
