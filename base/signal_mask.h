// The most signals that a thread can block.
#ifndef LULL_BASE_SIGNAL_MASK_H
#define LULL_BASE_SIGNAL_MASK_H

#include <signal.h>
#include <stddef.h>

// Linux kills a process outright if a thread blocks the signal that its own fault raises.
static inline sigset_t lull_signals_but_faults(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t mask;
    sigfillset(&mask);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&mask, faults[i]);
    return mask;
}

#endif
