// How marking treats ephemerons. One whose key is still condemned is set aside, and then waits for that key.
// Each call gives its tracer the values that are now known to be alive.
#ifndef LULL_CORE_MARKING_EPHEMERONS_H
#define LULL_CORE_MARKING_EPHEMERONS_H

#include "core/marking/marking.h"

// For a marker that has marked it.
void lull_ephemeron_scan(lull_marking *marking, lull_ephemeron *ephemeron, lull_tracer *tracer);

// The ephemerons that a marker has made to stand for pairs of the program's slots. It starts zeroed.
typedef struct {
    lull_chunk *chunk; // that it is filling, or NULL
    size_t first;      // of the entries there that are its own
} lull_new_pairs;

// For a marker that has met a pair whose key is condemned. False if there is no memory to have the value wait for it.
bool lull_pairs_add(lull_marking *marking, lull_new_pairs *pairs, size_t key, uintptr_t value);
// For a marker with a chunk of them, before it leaves.
void lull_pairs_set_aside(lull_marking *marking, lull_new_pairs *pairs);
// For the collector, with no marker active and none that will need them: none waits any longer.
void lull_ephemerons_forget(lull_marking *marking);
// For a marker that has marked a key with LULL_SIDE_AWAITED.
void lull_ephemerons_wake(lull_marking *marking, size_t key, lull_tracer *tracer);

// For the collector, as the only active marker: those that were set aside start to wait for their keys.
void lull_ephemerons_settle(lull_marking *marking, lull_tracer *tracer);

#endif
