// The reachable heap as a .heapsnapshot, which is V8's JSON: flat arrays of numbers for the nodes and the edges.
//
// The first node holds one for each group of roots, and the objects follow in the order of their addresses. An edge
// names its target by that place, which is a count of bits, so no table grows with the objects.
//
// Threads: as reach.h.
#ifndef LULL_CORE_INSPECT_SNAPSHOT_H
#define LULL_CORE_INSPECT_SNAPSHOT_H

#include "core/inspect/reach.h"

// Show it the roots through its visitor. They are copied, because a native thread's stack does not hold still.
typedef struct {
    lull_root_visitor visitor;
    lull_tracer tracer;
    lull_root_origin origin; // of the roots that are being shown
    lull_reach reach;
    lull_page_list groups, roots;
} lull_heap_snapshot;

// snapshot must not move afterwards.
void lull_heap_snapshot_begin(lull_heap_snapshot *snapshot, lull_memory *memory);
// Walks the heap, writes it and frees the snapshot. Returns 0 or an errno, which is ESTALE if a trace callback
// reported other slots each time.
int lull_heap_snapshot_finish(lull_heap_snapshot *snapshot, int fd);

#endif
