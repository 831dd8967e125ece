// Names the threads that keep the coordinator waiting.
#ifndef LULL_SAFEPOINT_WATCHDOG_H
#define LULL_SAFEPOINT_WATCHDOG_H

#include "safepoint/world.h"

// When to bark for a wait that began at since_ns; LULL_NEVER if the watchdog is off.
int64_t lull_watchdog_deadline(const lull_world *world, int64_t since_ns);
void lull_watchdog_report(lull_world *world, int64_t waited_ns);

#endif
