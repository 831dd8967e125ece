// Says which threads keep the coordinator waiting, once another thread is waiting too.
#ifndef LULL_SAFEPOINT_WATCHDOG_H
#define LULL_SAFEPOINT_WATCHDOG_H

#include "base/counter.h"

typedef struct {
    _Atomic int64_t patience_ns; // 0: off; relaxed: stands alone
    _Atomic int64_t waiters;     // threads that wait for a cycle or an inspection; a relaxed counter
} lull_watchdog;

// When to report a wait that began at since_ns; LULL_NEVER if the watchdog is off.
int64_t lull_watchdog_deadline(const lull_watchdog *watchdog, int64_t since_ns);
// request is "stop" or "handshake".
void lull_watchdog_report(const char *thread, int system_id, const char *request, int64_t waited_ns);

#endif
