#include "threads/collector/verification.h"

#include "api/heap.h"
#include "core/verify/verifier.h"

typedef struct {
    lull_tracer *loose, *exact;
} root_tracers;

static void show_thread(lull_member *member, void *data) {
    const root_tracers *tracers = data;
    lull_thread_visit_roots(lull_thread_of(member), tracers->loose, tracers->exact, tracers->exact);
}

// Any thread may add a range at any time, and a young cycle reads only some handles.
static void show_roots(void *data, lull_tracer *loose, lull_tracer *exact) {
    lull_heap *heap = data;
    lull_root_ranges_visit(&heap->ranges, loose);
    lull_handles_visit(&heap->handles, heap->core.full ? exact : loose);
    lull_handles_visit(&heap->finalizer_table.kept, heap->core.full ? exact : loose);
    lull_fibers_visit(&heap->fibers, loose, loose, loose);
    lull_world_each(&heap->world, show_thread, &(root_tracers){loose, exact});
}

void lull_heap_verify(lull_heap *heap) { lull_verifier_check(heap->core.verifier, show_roots, heap); }
