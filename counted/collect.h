// Collections: one run, and a second if the first called destructors.
//
// A release may start a collection, which releases objects in turn. It does so through the public calls, as a
// destructor does, and no collection starts inside another.
#ifndef LULL_COUNTED_COLLECT_H
#define LULL_COUNTED_COLLECT_H

#include <lull/counted.h>

// The collection that a candidate triggers, at the threshold or in an overgrown space. It is full when the policy says
// so.
void lull_rc_collect_automatically(lull_rc *space, bool at_threshold);

#endif
