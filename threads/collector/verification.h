// The verifier's check of a cycle, with the heap's roots.
#ifndef LULL_THREADS_COLLECTOR_VERIFICATION_H
#define LULL_THREADS_COLLECTOR_VERIFICATION_H

#include <lull/base.h>

// For the collector, once marking has ended, with the world stopped.
void lull_heap_verify(lull_heap *heap);

#endif
