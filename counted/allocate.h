// Allocation, and the collections that its growth and its failures call for.
#ifndef LULL_COUNTED_ALLOCATE_H
#define LULL_COUNTED_ALLOCATE_H

#include "counted/space.h"

// As lull_rc_new for a good class, but it starts no run.
void *lull_rc_allocate(lull_rc *space, const lull_rc_class *of, size_t size);

// Whether the space may answer a lack of memory with a collection.
static inline bool lull_rc_may_make_room(const lull_rc *space) {
    return space->enabled && !space->running && !space->policy.like_php;
}

// Collects, for an allocation that has failed that many times. Returns whether another try is worthwhile.
bool lull_rc_make_room(lull_rc *space, unsigned failures);

#endif
