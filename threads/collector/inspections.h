// Looking at the whole heap while it holds still.
#ifndef LULL_THREADS_COLLECTOR_INSPECTIONS_H
#define LULL_THREADS_COLLECTOR_INSPECTIONS_H

#include <lull/base.h>

// Has the collector thread run fn between two cycles, with the world stopped and every run retired, so
// that each non-zero side byte is an object. A safepoint for self.
void lull_heap_inspect(lull_thread *self, void (*fn)(lull_heap *heap, void *data), void *data);

// For the collector, which holds heap->lock: serves those that are waiting.
void lull_inspections_serve(lull_heap *heap);

#endif
