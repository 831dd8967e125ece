#include "base/section.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/check.h"
#include "base/futex.h"

enum { STRIPES = 64 }; // enough that threads which run at once seldom share one

// A thread counts itself in and then reads held_off, and a forking one sets that and then reads the counts. All of
// these are sequentially consistent, so one of the two sees the other.
static struct { _Alignas(128) _Atomic uint32_t inside; } stripes[STRIPES];
static _Alignas(128) _Atomic uint32_t held_off;
static _Atomic unsigned stripes_given; // relaxed: only a source of numbers

static _Thread_local struct {
    unsigned depth;
    _Atomic uint32_t *inside; // NULL before its first section
} own;

bool lull_in_section(void) { return own.depth; }

__attribute__((noinline, cold)) static void await_fork(_Atomic uint32_t *inside) {
    do {
        atomic_fetch_sub(inside, 1);
        lull_futex_wait(&held_off, 1, LULL_NEVER);
        atomic_fetch_add(inside, 1);
    } while (atomic_load(&held_off));
}

void lull_section_enter(void) {
    if (own.depth++) return;
    if (LULL_RARELY(!own.inside))
        own.inside = &stripes[atomic_fetch_add_explicit(&stripes_given, 1, memory_order_relaxed) % STRIPES].inside;
    _Atomic uint32_t *inside = own.inside;
    atomic_fetch_add(inside, 1);
    if (LULL_RARELY(atomic_load(&held_off))) await_fork(inside);
}

void lull_section_leave(void) {
    LULL_ASSERT(own.depth);
    if (own.depth == 1) atomic_fetch_sub(own.inside, 1);
    own.depth--; // last, so that a signal handler which forks does not wait for its own thread
}

void lull_sections_hold_off(void) {
    LULL_CHECK_RULE("FORK-WHOLE", !own.depth);
    while (atomic_exchange(&held_off, 1)) lull_futex_wait(&held_off, 1, LULL_NEVER);
    own.depth = 1; // the handlers may take locks
    for (unsigned i = 0; i < STRIPES; i++)
        for (int64_t until_ns = lull_now_ns() + LULL_SPIN_NS; atomic_load(&stripes[i].inside);)
            if (lull_now_ns() < until_ns)
                lull_spin_hint();
            else
                lull_futex_wait(&held_off, 1, lull_now_ns() + LULL_SPIN_NS); // a sleep that nothing can cancel
}

void lull_sections_admit(bool in_child) {
    // A thread that was only being turned away may have left its count behind.
    for (unsigned i = 0; in_child && i < STRIPES; i++)
        if (atomic_load(&stripes[i].inside)) atomic_store(&stripes[i].inside, 0);
    own.depth = 0;
    atomic_store(&held_off, 0);
    lull_futex_wake_all(&held_off);
}
