#include "safepoint/signals.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/check.h"
#include "base/race_window.h"
#include "base/signal_mask.h"

_Thread_local lull_signalled lull_own_signals;

// Fixed before the first member joins.
static int stop_signal;
static void (*park_caller)(void);

static lull_member *own_member(void) { return atomic_load_explicit(&lull_own_signals.member, memory_order_relaxed); }

// Relaxed: whoever parks reads it again.
static bool must_stop(const lull_member *self) {
    return (__atomic_load_n(self->state, __ATOMIC_RELAXED) & (LULL_NATIVE | LULL_STOP)) == LULL_STOP;
}

// A stop may come between any failed call of the program's and its look at errno.
static void park_keeping_errno(void) {
    int saved_errno = errno;
    park_caller();
    errno = saved_errno;
}

static bool has_handler(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL;
}

// The count rises after the mask and falls before it, so no handler finds the two apart.
bool lull_signals_hold(void) {
    if (!lull_own_signals.holds) {
        static const int enders[] = {SIGINT, SIGTERM, SIGQUIT};
        sigset_t held = lull_signals_but_faults(), before;
        for (size_t i = 0; i < sizeof enders / sizeof *enders; i++)
            if (!has_handler(enders[i])) sigdelset(&held, enders[i]);
        pthread_sigmask(SIG_BLOCK, &held, &before);
        lull_own_signals.unheld_mask = before;
    }
    lull_own_signals.holds++;
    return true;
}

void lull_signals_release(void) {
    if (!--lull_own_signals.holds) pthread_sigmask(SIG_SETMASK, &lull_own_signals.unheld_mask, NULL);
}

// Every access but the handler's is a read-modify-write with acquire and release. So the coordinator sees the errand,
// or the thread sees the stop that was posted before it looked.
static void set_errand(lull_member *self, unsigned on_errand) {
    atomic_exchange_explicit(&self->on_errand, on_errand, memory_order_acq_rel);
}

void lull_errand_begin(void) {
    lull_member *self = own_member();
    set_errand(self, true);
    LULL_RACE_WINDOW("errand begun");
    if (must_stop(self)) park_keeping_errno();
}

// It parks while still on the errand, or a signal could park it a second time on the way.
void lull_errand_end(void) {
    lull_member *self = own_member();
    for (set_errand(self, false); must_stop(self); set_errand(self, false)) lull_errand_begin();
}

void lull_signals_catch_up(void) {
    atomic_store_explicit(&lull_own_signals.missed_signal, false, memory_order_relaxed);
    if (own_member()) lull_errand_end();
}

// A signal that comes before this stop's own is left over from the last.
static void handle(int number) {
    (void)number;
    lull_member *self = own_member();
    if (!self || atomic_load_explicit(&self->on_errand, memory_order_relaxed) ||
        !atomic_load(&self->world->is_signalling))
        return;
    lull_own_signals.holds++; // its mask holds them all
    if (atomic_load_explicit(&lull_own_signals.in_step, memory_order_relaxed))
        atomic_store_explicit(&lull_own_signals.missed_signal, true, memory_order_relaxed);
    else if (must_stop(self))
        park_keeping_errno();
    lull_own_signals.holds--;
}

static void count_errand(lull_member *member, void *count) {
    *(unsigned *)count += atomic_fetch_or_explicit(&member->on_errand, 0, memory_order_acq_rel) && must_stop(member);
}

static void send_if_running(lull_member *member, void *unused) {
    (void)unused;
    if (must_stop(member)) tgkill(getpid(), member->system_id, stop_signal);
}

// The stop is posted, so every errand ends in a safepoint and none begins.
static void interrupt(lull_world *world) {
    for (int64_t until_ns = lull_now_ns() + LULL_SPIN_NS;; lull_spin_hint()) {
        unsigned errands = 0;
        lull_world_each(world, count_errand, &errands);
        if (!errands) break;
        if (lull_now_ns() >= until_ns) lull_futex_wait(&errands, errands, lull_now_ns() + LULL_SPIN_NS);
    }
    LULL_RACE_WINDOW("errands ended");
    atomic_store(&world->is_signalling, true);
    lull_world_each(world, send_if_running, NULL);
}

lull_result lull_signals_install(lull_world *world, int signal_number, void (*park)(void)) {
    stop_signal = signal_number;
    park_caller = park;
    world->interrupt = interrupt;
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART};
    // STOP-UNHANDLED. sigfillset would leave out the signal that cancels one.
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    if (sigaction(signal_number, &action, NULL) == 0) return LULL_OK;
    return lull_fail(LULL_SYSTEM, "cannot stop threads with signal %d: %s", signal_number, strerror(errno));
}

void lull_signals_join(lull_member *self) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, stop_signal);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    atomic_store_explicit(&lull_own_signals.member, self, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    lull_errand_end(); // it may have missed a signal so far
}

void lull_signals_leave(void) {
    lull_errand_begin();
    atomic_store_explicit(&lull_own_signals.member, NULL, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}
