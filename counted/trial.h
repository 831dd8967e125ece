// Trial deletion: tells the garbage from the rest of what the possible roots reach. It allocates nothing and
// calls no program code but trace callbacks, so it cannot stop half way with counts astray.
#ifndef LULL_COUNTED_TRIAL_H
#define LULL_COUNTED_TRIAL_H

#include "counted/space.h"

// Objects linked through their heads.
typedef struct {
    lull_rc_head *first;
    size_t count;
    unsigned flags; // each flag that any of them had when it was listed
} lull_rc_list;

typedef struct {
    size_t live;          // these are no longer in the buffer, and in a generational space are now old
    size_t live_weight;   // their number, with a large array counted as the objects that would take as long to walk
    lull_rc_list spared;  // garbage that owes a destructor, and then the garbage that it reaches
    lull_rc_list garbage; // the rest: still LULL_RC_ON_TRIAL, and with counts that mean nothing
    bool owes_release;    // the garbage's references to other objects are counted, and must be released
} lull_rc_verdict;

// An ordinary run, unlike a full one, stops at old objects and defers the old roots. Afterwards the buffer still
// lists the roots, but their slot indices are lost (RC-ONE-LINK): the caller must rebuild it. If there is spared
// garbage, the buffer has been compacted around the dead roots.
lull_rc_verdict lull_rc_try_roots(lull_rc *space, bool full_run);

#endif
