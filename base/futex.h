// Sleeping and spinning on a word. None of these is a cancellation point.
#ifndef LULL_BASE_FUTEX_H
#define LULL_BASE_FUTEX_H

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

// How long a waiter spins before it sleeps: about the cost of a sleep and a wake-up.
#define LULL_SPIN_NS (30 * LULL_US)

// Sleeps while the 32-bit word holds expected. It may return early, and orders nothing. It keeps errno, since
// any call of the program's may come to wait.
static inline void lull_futex_wait(void *word, uint32_t expected, int64_t deadline_ns) {
    int saved_errno = errno;
    struct timespec deadline = lull_timespec(deadline_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline_ns == LULL_NEVER ? NULL : &deadline, NULL,
            FUTEX_BITSET_MATCH_ANY);
    errno = saved_errno;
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
