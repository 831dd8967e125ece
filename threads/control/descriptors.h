// Notices that the process is running out of file descriptors, which dead objects with finalizers may be holding.
//
// The kernel hands out the lowest free number, so a process that has used half of its limit has the one at the half
// open. The marks lie at a half, three quarters and so on, and only the lowest that was closed is watched.
//
// Threads: any. Both fields are relaxed hints.
#ifndef LULL_THREADS_CONTROL_DESCRIPTORS_H
#define LULL_THREADS_CONTROL_DESCRIPTORS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// It starts zeroed.
typedef struct {
    _Atomic int mark;       // 0 if none is watched
    _Atomic uint64_t epoch; // one more than that in which it was chosen
} lull_descriptor_watch;

// Whether the watched mark has been reached. In each new epoch it also looks for a lower one.
bool lull_descriptors_run_low(lull_descriptor_watch *watch, uint64_t epoch);

// Once cycles have closed all that they can: watches the lowest mark that is closed.
void lull_descriptors_settle(lull_descriptor_watch *watch);

#endif
