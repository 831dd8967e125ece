// How long one thread has been ready to run but without a core, as the kernel's scheduler counts it.
// Only that thread makes these calls. They leave errno alone, and are safe in a signal handler.
#ifndef LULL_STATS_CORE_WAIT_H
#define LULL_STATS_CORE_WAIT_H

#include <lull/base.h>

// All zero has not been read yet.
typedef struct {
    int64_t total_ns, read_ns; // the last reading, and when it was taken
    int fd;
    bool is_open, is_known;
} lull_core_wait;

// Brings total_ns up to date, to within 50 us, and returns the time. now_ns is a time that was just read.
int64_t lull_core_wait_update(lull_core_wait *wait, int64_t now_ns);
void lull_core_wait_close(lull_core_wait *wait); // by any thread, once its own has finished with it

#endif
