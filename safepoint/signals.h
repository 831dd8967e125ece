// Stops by signal, for threads that never poll. The handler parks the thread wherever it is, unless that is inside
// Lull. A process has at most one such world, and makes its handshakes only inside stops.
//
// Inside Lull a thread is in a step or on an errand. A step is a few instructions that take no lock, and a signal that
// lands in one is deferred to its end. An errand may take locks, malloc's among them.
//
// STOP-UNLOCKED: no thread is parked by signal while a managed one is on an errand, since it might hold a lock that the
// errand needs. For the same reason, whoever runs inside the stop takes no lock but Lull's.
//
// STOP-UNHANDLED: a thread that waits inside Lull counts as stopped, so the program's signals are held meanwhile. Their
// handlers could move a pointer behind the markers.
#ifndef LULL_SAFEPOINT_SIGNALS_H
#define LULL_SAFEPOINT_SIGNALS_H

#include <lull/base.h>
#include <signal.h>

#include "safepoint/member.h"

// The calling thread's. Only it and its handler use these, so they are relaxed and only the compiler needs fences.
typedef struct {
    _Atomic(lull_member *) member; // NULL while it takes no part
    _Atomic bool in_step, missed_signal;
    unsigned holds;       // how deep it is in lull_signals_hold
    sigset_t unheld_mask; // from before the outermost
} lull_signalled;

extern _Thread_local lull_signalled lull_own_signals;

// Before the world has a member. park brings the calling thread to a safepoint, and takes no lock.
lull_result lull_signals_install(lull_world *world, int signal_number, void (*park)(void));

// For a member that has just turned managed for the first time, and for one that is about to leave.
void lull_signals_join(lull_member *self);
void lull_signals_leave(void);

// They nest. A signal that would end the process is let through, so that a stuck one can be ended.
bool lull_signals_hold(void); // returns true
void lull_signals_release(void);

static inline void lull_signals_end_hold(const bool *is_held) {
    if (*is_held) lull_signals_release();
}

// For the rest of the enclosing block.
#define LULL_HOLD_SIGNALS_IF(condition) \
    __attribute__((cleanup(lull_signals_end_hold), unused)) const bool lull_holds = (condition) && lull_signals_hold()

// Either may park the thread. They do not nest.
void lull_errand_begin(void);
void lull_errand_end(void);

static inline void lull_step_begin(void) {
    atomic_store_explicit(&lull_own_signals.in_step, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

// If true, the caller must make the second call.
static inline bool lull_step_end(void) {
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&lull_own_signals.in_step, false, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return LULL_RARELY(atomic_load_explicit(&lull_own_signals.missed_signal, memory_order_relaxed));
}

void lull_signals_catch_up(void);

#endif
