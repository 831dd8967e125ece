// Weak references to counted objects. A target's block has the table that leads back to its reference.
#ifndef LULL_COUNTED_WEAK_H
#define LULL_COUNTED_WEAK_H

#include "counted/object.h"

// Parts a dead object from its weak reference and, if it is one itself, from its target.
void lull_rc_weak_sever(lull_rc_head *head);

#endif
