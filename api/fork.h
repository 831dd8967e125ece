// Keeps every heap usable in a child of fork, with no call from the program.
//
// The parent waits only for the sections that other threads are in, never for a safepoint or a cycle. The child's
// repairs cost in proportion to the threads that it lost, and start none: Lull's own come back when it is next used.
#ifndef LULL_API_FORK_H
#define LULL_API_FORK_H

#include <lull/base.h>

// A heap is enrolled from the end of its creation until its last finalizer has run.
void lull_fork_enrol(lull_heap *heap);
void lull_fork_withdraw(lull_heap *heap);

// Visits those that are enrolled, under a lock.
void lull_each_heap(void (*visit)(lull_heap *heap));

#endif
