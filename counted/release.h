// What a release does beyond the decrement: buffering a possible root, or disposing of a dead object.
#ifndef LULL_COUNTED_RELEASE_H
#define LULL_COUNTED_RELEASE_H

#include "counted/space.h"

// Frees the object's link for the caller's list, which must own a reference. Runs then leave it alone.
void lull_rc_pin(lull_rc *space, lull_rc_head *head, lull_rc_head *next);

void lull_rc_disposal_destroy(lull_rc *space);

#endif
