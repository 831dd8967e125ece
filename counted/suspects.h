// The counted half of a mixed trial. A suspect is an object that only proxies keep alive, so it is alive exactly if a
// live proxy leads to it. The heap's markers find out which do. No step allocates, so none can fail.
//
// RC-SUSPECTS: a suspect has LULL_RC_ON_TRIAL, and is held only by proxies and other suspects. So all of them can be
// gathered from the holds, through suspects alone. All counts are true between the steps.
//
// Threads: nobody uses the space from the first step to the last, and the steps never overlap.
#ifndef LULL_COUNTED_SUSPECTS_H
#define LULL_COUNTED_SUSPECTS_H

#include "counted/space.h"

// Returns the handles among them. It spoils the slot indices of possible roots (RC-ONE-LINK), until the last step.
lull_rc_handle *lull_rc_suspects_select(struct cds_list_head *holds);

// Takes an object and all that it reaches off trial, and shows the tracer the words of the handles among them.
void lull_rc_suspects_acquit(lull_rc_head *head, lull_tracer *tracer);

// Does the same for all suspects that owe a destructor, which must find everything intact. Returns a list that has
// them.
lull_rc_head *lull_rc_suspects_spare(struct cds_list_head *holds, lull_tracer *tracer);

// Ends the trial, and calls the destructors of the spared. Returns whether there were any. What was still on trial is
// then beyond the program's reach, and waits for the release of its holds.
bool lull_rc_suspects_dismiss(lull_rc *space, struct cds_list_head *holds, lull_rc_head *spared);

#endif
