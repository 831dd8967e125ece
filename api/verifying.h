// The checks of verify=on that no cycle brings: on request, and when a thread, a heap or the process ends.
#ifndef LULL_API_VERIFYING_H
#define LULL_API_VERIFYING_H

#include <lull/base.h>

// For a program's thread that is about to detach.
void lull_verify_at_detach(lull_thread *self);

// Only compares shadows, since the program may already have freed what its roots and callbacks lead to.
void lull_verify_at_end(lull_heap *heap);

#endif
