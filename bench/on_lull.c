// Starts Lull for the workloads.
#include "collector.h"

lull_heap *gc_heap;
lull_type gc_refs_type, gc_bytes_type, gc_record_type;

static void check(lull_result result) {
    if (result != LULL_OK) errx(EXIT_FAILURE, "%s", lull_last_error());
}

static void trace_record(const void *object, lull_tracer *tracer) {
    const record *self = object;
    for (size_t i = 0; i < self->count; i++)
        if (((uintptr_t)lull_load(&self->values[i]) & TAG_MASK) != TAG_INTEGER)
            lull_trace_slot(tracer, &self->values[i]);
}

void gc_start(void) {
    check(lull_heap_create(NULL, &gc_heap));
    check(lull_type_define(gc_heap, &(lull_layout){.name = "refs", .flags = LULL_ALL_REFS}, &gc_refs_type));
    check(lull_type_define(gc_heap, &(lull_layout){.name = "bytes"}, &gc_bytes_type));
    check(lull_type_define(gc_heap, &(lull_layout){.name = "record", .trace = trace_record}, &gc_record_type));
}

mutator *gc_attach(void) {
    mutator *m;
    check(lull_attach(gc_heap, NULL, &m));
    return m;
}

void gc_detach(mutator *m) { lull_detach(m); }
