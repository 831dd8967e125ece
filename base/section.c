#include "base/section.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/check.h"
#include "base/futex.h"

// A fork handler that the host registered before Lull's runs after it, and may wait for a thread that is held off. So
// holding off ends after this long, and the child then finds out whether it is whole.
#define MOST_HELD_NS LULL_SECOND

enum { STRIPES = 64 }; // enough that threads which run at once seldom share one

// A thread counts itself in and then reads held_off, and a forking one sets that and then reads the counts. All of
// these are sequentially consistent, so one of the two sees the other.
static struct { _Alignas(128) _Atomic uint32_t inside; } stripes[STRIPES];
static _Alignas(128) _Atomic uint32_t held_off;
static _Atomic int64_t held_until_ns;  // stored before held_off
static _Atomic uint32_t intruders;     // in a section that they entered after that time
static _Atomic unsigned stripes_given; // relaxed: only a source of numbers

static _Thread_local struct {
    unsigned depth;
    _Atomic uint32_t *inside; // where it last counted itself; NULL before its first section
} own;

_Thread_local volatile bool lull_is_peeking;

bool lull_in_section(void) { return own.depth || lull_is_peeking; }

__attribute__((noinline, cold)) static void await_fork(_Atomic uint32_t *inside) {
    do {
        atomic_fetch_sub(inside, 1);
        lull_futex_wait(&held_off, 1, atomic_load(&held_until_ns));
        if (lull_now_ns() >= atomic_load(&held_until_ns)) inside = &intruders;
        atomic_fetch_add(inside, 1);
    } while (atomic_load(&held_off) && (inside != &intruders || lull_now_ns() < atomic_load(&held_until_ns)));
    own.inside = inside;
}

void lull_section_enter(void) {
    if (own.depth++) return;
    if (LULL_RARELY(!own.inside || own.inside == &intruders))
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

static void await_empty(_Atomic uint32_t *inside) {
    for (int64_t until_ns = lull_now_ns() + LULL_SPIN_NS; atomic_load(inside);) {
        if (lull_now_ns() < until_ns)
            lull_spin_hint();
        else
            lull_futex_wait(&held_off, 1, lull_now_ns() + LULL_SPIN_NS); // a sleep that nothing can cancel
        atomic_store(&held_until_ns, lull_now_ns() + MOST_HELD_NS);
    }
}

void lull_sections_hold_off(void) {
    LULL_CHECK_RULE("FORK-WHOLE", !own.depth);
    while (atomic_store(&held_until_ns, lull_now_ns() + MOST_HELD_NS), atomic_exchange(&held_off, 1))
        lull_futex_wait(&held_off, 1, LULL_NEVER);
    own.depth = 1; // the handlers may take locks
    for (unsigned i = 0; i < STRIPES; i++) await_empty(&stripes[i].inside);
    await_empty(&intruders);
}

void lull_sections_admit(void) {
    own.depth = 0;
    atomic_store(&held_off, 0);
    lull_futex_wake_all(&held_off);
}

bool lull_sections_after_fork(bool were_held_off) {
    bool is_whole = !atomic_exchange(&intruders, 0) && were_held_off;
    // A thread that was only being turned away may have left its count behind.
    for (unsigned i = 0; i < STRIPES; i++)
        if (atomic_load(&stripes[i].inside)) atomic_store(&stripes[i].inside, 0);
    if (!were_held_off && own.depth) atomic_store(own.inside, 1);
    if (!were_held_off) atomic_store(&held_off, 0);
    return is_whole;
}
