// Locks and waits. No thread reaches a safepoint while it holds one of Lull's locks, so a managed
// thread may take any of them.
#ifndef LULL_BASE_LOCK_H
#define LULL_BASE_LOCK_H

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

// Keeps a field that is often written off the cache lines of its neighbours.
#define LULL_OWN_LINE _Alignas(128)

// Adaptive: critical sections are far shorter than a sleep and a wake-up.
#define LULL_MUTEX ((pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP)

static inline void lull_cond_init(pthread_cond_t *cond) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

// For waits on a program's thread. One that was cancelled in pthread_cond_wait would exit with the lock.
static inline void lull_cond_wait_uncancelled(pthread_cond_t *cond, pthread_mutex_t *mutex) {
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    pthread_cond_wait(cond, mutex);
    pthread_setcancelstate(before, &before);
}

static inline void lull_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline_ns) {
    struct timespec deadline = lull_timespec(deadline_ns);
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before); // as above
    pthread_cond_timedwait(cond, mutex, &deadline);
    pthread_setcancelstate(before, &before);
}

// Sleeps while the 32-bit word holds expected. It may return early, and orders nothing.
static inline void lull_futex_wait(void *word, uint32_t expected, int64_t deadline_ns) {
    struct timespec deadline = lull_timespec(deadline_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline_ns == LULL_NEVER ? NULL : &deadline, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

static inline void lull_futex_wake_all(void *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static inline void lull_spin_hint(void) {
#if defined __x86_64__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("isb");
#else
#error "Lull runs on x86-64 and arm64"
#endif
}

#endif
