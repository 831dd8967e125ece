// The life cycle that all of Lull's own threads share. A service is a function that does one step of work, and a
// thread that calls it when it is due.
//
// A service is dormant when it has lost its thread, to a fork or to the end of the program. Its next wake starts
// another.
#ifndef LULL_BASE_SERVICE_H
#define LULL_BASE_SERVICE_H

#include <lull/base.h>
#include <sched.h>
#include <signal.h>
#include <urcu/list.h>

#include "base/lock.h"

// What a step returns if it has more to do at once.
#define LULL_AT_ONCE INT64_C(0)

// Does some work, and returns when to be called again if nobody wakes the service: a time, or LULL_NEVER.
typedef int64_t lull_service_step(void *data);

typedef struct lull_service {
    const char *name; // of at most 15 characters; these five are fixed before it starts
    lull_service_step *step;
    void *data;
    struct lull_service *witness; // the service on whose cores it starts, or NULL
    bool may_fork;                // its step can go on in a child of fork
    // Only exchanged, with acquire and release, so a step sees all that its wakers did before.
    _Atomic uint32_t alarm;
    _Atomic bool retiring;     // relaxed: the alarm orders it
    struct cds_list_head link; // guard: the lock of the list of running services

    lull_mutex lock; // guards the rest; only a witness's and that list's are taken under it
    pthread_t thread;
    cpu_set_t cores;       // as last seen
    sigset_t program_mask; // of the thread that made it
    bool stranded;         // by a fork from inside Lull
    bool warned;           // that it could not start again
    _Atomic bool running;  // relaxed: without the lock, a hint
    _Atomic bool stopping; // relaxed: the alarm orders it
} lull_service;

void lull_service_init(lull_service *service, const char *name, lull_service_step *step, void *data);

// A witness does nothing, so its cores change only when the operator changes them. Those of a thread that moves
// itself cannot tell: the operator may choose just the cores that it had chosen.
void lull_witness_init(lull_service *witness);
cpu_set_t lull_witness_cores(lull_service *witness);

// Starts the thread, unless it is running or has been stopped. Its first step is at once. It blocks all signals
// but those that its own faults raise.
lull_result lull_service_start(lull_service *service);

// Has a step start after this call, if the service is running or dormant. For a running one it takes no lock.
void lull_service_wake(lull_service *service);
void lull_service_wake_if_dormant(lull_service *service);

// Sets its cores, if it is running.
void lull_service_move(lull_service *service, const cpu_set_t *cores);

// Ends the thread for good, after a step that starts after this call and leaves nothing to do at once.
void lull_service_stop(lull_service *service);

static inline bool lull_service_is_running(const lull_service *service) {
    return atomic_load_explicit(&service->running, memory_order_relaxed);
}

// The service that the calling thread runs, or NULL.
lull_service *lull_own_service(void);

// Has every service of the process turn dormant once it has nothing to do at once.
void lull_services_retire(void);

// In a child of fork, last of all: every service but the caller's turns dormant. If the heaps could not be
// repaired, waking one aborts.
void lull_services_after_fork(bool repaired);

#endif
