// The life cycle that all of Lull's own threads share: the collector, the workers, the finalizer thread and the
// reporter. A service is a function that does one step of work, and a thread that calls it when it is due.
#ifndef LULL_BASE_SERVICE_H
#define LULL_BASE_SERVICE_H

#include <lull/base.h>

#include "base/lock.h"

// What a step returns if it has more to do at once.
#define LULL_AT_ONCE INT64_C(0)

// Does some work, and returns when to be called again if nobody wakes the service: a time, or LULL_NEVER.
typedef int64_t lull_service_step(void *data);

typedef struct {
    const char *name; // of at most 15 characters; these three are fixed
    lull_service_step *step;
    void *data;
    // Only exchanged, with acquire and release, so a step sees all that its wakers did before.
    _Atomic uint32_t alarm;

    lull_mutex lock;       // the last of all locks
    pthread_t thread;      // guard: lock
    _Atomic bool running;  // written under the lock; relaxed: without it, a hint
    _Atomic bool stopping; // written under the lock; relaxed: the alarm orders it
} lull_service;

void lull_service_init(lull_service *service, const char *name, lull_service_step *step, void *data);

// Starts the thread, with all signals blocked, unless it is running or has been stopped. Its first step is at once.
lull_result lull_service_start(lull_service *service);

// Has a step start after this call, if the thread is running. It takes no lock.
void lull_service_wake(lull_service *service);

// Ends the thread for good, after a step that starts after this call and leaves nothing to do at once.
void lull_service_stop(lull_service *service);

static inline bool lull_service_is_running(const lull_service *service) {
    return atomic_load_explicit(&service->running, memory_order_relaxed);
}

#endif
