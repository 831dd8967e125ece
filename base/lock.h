// Locks and waits. No thread reaches a safepoint while it holds one of Lull's locks, so a managed
// thread may take any of them. api/heap.h gives their order.
#ifndef LULL_BASE_LOCK_H
#define LULL_BASE_LOCK_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/futex.h"
#include "base/section.h"

// Keeps a field that is often written off the cache lines of its neighbours.
#define LULL_OWN_LINE _Alignas(128)

typedef struct {
    pthread_mutex_t mutex;
} lull_mutex;

// Adaptive: critical sections are far shorter than a sleep and a wake-up.
#define LULL_MUTEX ((lull_mutex){PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP})

// A zeroed one works too.
static inline void lull_lock(lull_mutex *lock) {
    lull_section_enter();
    pthread_mutex_lock(&lock->mutex);
}

static inline void lull_unlock(lull_mutex *lock) {
    pthread_mutex_unlock(&lock->mutex);
    lull_section_leave();
}

// A condition variable that starts zeroed and is no cancellation point. A program's thread that was cancelled in
// pthread_cond_wait would exit with one of Lull's locks.
typedef struct {
    // Relaxed, both: a waiter reads and writes them under the lock, and a waker has held that lock since.
    _Atomic uint32_t changes, waiters;
} lull_condition;

// Releases the lock while it waits. The caller is in no other section. It may return early.
void lull_condition_wait(lull_condition *condition, lull_mutex *lock, int64_t deadline_ns);
// For a caller that changed the awaited state under the lock, whether or not it still holds it.
void lull_condition_announce(lull_condition *condition);

#endif
