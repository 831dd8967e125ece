// How marking treats ephemerons. One whose key is still condemned is set aside, and then waits for that key.
// Each call gives its tracer the values that are now known to be alive.
#ifndef LULL_CORE_MARKING_EPHEMERONS_H
#define LULL_CORE_MARKING_EPHEMERONS_H

#include "core/marking/marking.h"

// For a marker that has marked it.
void lull_ephemeron_scan(lull_marking *marking, lull_ephemeron *ephemeron, lull_tracer *tracer);

// For a marker that has marked a key with LULL_SIDE_AWAITED.
void lull_ephemerons_wake(lull_marking *marking, size_t key, lull_tracer *tracer);

// For the collector, as the only active marker: those that were set aside start to wait for their keys.
void lull_ephemerons_settle(lull_marking *marking, lull_tracer *tracer);

#endif
