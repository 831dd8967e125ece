// A heap's life cycle, its types, and finding its objects.
#include "api/heap.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/machine.h"

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *lull_version(void) { return VERSION_TEXT(LULL_VERSION_MAJOR, LULL_VERSION_MINOR, LULL_VERSION_PATCH); }

// The parts that cannot fail, so that free_heap may be called at any later point.
static void init_parts(lull_heap *heap) {
    const lull_settings *settings = &heap->settings;
    heap->lock = LULL_MUTEX;
    heap->created_ns = lull_now_ns();
    heap->stop_the_world = settings->stop_the_world;
    heap->stress = settings->stress;
    heap->core.generational = settings->generational;
    heap->core.verify = settings->verify;
    lull_world_init(&heap->world, lull_machine_cores());
    lull_sweep_init(&heap->sweep, &heap->core);
    lull_root_ranges_init(&heap->ranges);
    lull_fibers_init(&heap->fibers);
    lull_handles_init(&heap->handles);
    lull_deferred_init(&heap->deferred);
    lull_finalizer_table_init(&heap->finalizer_table, &heap->core);
    lull_finalizers_init(&heap->finalizers);
    lull_finalizers_apply_settings(&heap->finalizers, settings);
    lull_reporter_init(&heap->reporter);
    lull_workers_init(&heap->workers, &heap->sweep, (unsigned)settings->workers - 1);
}

static lull_result start(lull_heap *heap, const lull_options *options) {
    lull_result result = lull_core_init(&heap->core, options, heap->settings.heap_limit_bytes);
    if (result == LULL_OK) result = lull_recorder_create(heap->settings.log, heap->settings.trace, &heap->recorder);
    if (result != LULL_OK) return result;
    if (heap->core.verify) heap->core.verifier = lull_verifier_create(&heap->core, !heap->stop_the_world);
    if (heap->core.verify && !heap->core.verifier) return lull_fail(LULL_NO_MEMORY, "no memory for the verifier");
    lull_control_init(heap);
    result = lull_collector_start(heap);
    return result == LULL_OK ? lull_reporter_open(heap) : result;
}

static void free_heap(lull_heap *heap) {
    lull_collector_stop(heap);
    lull_workers_destroy(&heap->workers);
    lull_reporter_stop(heap);
    if (heap->recorder) lull_recorder_destroy(heap->recorder);
    lull_finalizers_destroy(&heap->finalizers);
    lull_finalizer_table_destroy(&heap->finalizer_table);
    lull_fibers_destroy(&heap->fibers);
    lull_handles_destroy(&heap->handles);
    lull_root_ranges_destroy(&heap->ranges);
    lull_verifier_destroy(heap->core.verifier);
    lull_core_destroy(&heap->core);
    free(heap);
}

lull_result lull_heap_create(const lull_options *options, lull_heap **out) {
    if (!out) return lull_fail(LULL_INVALID, "lull_heap_create: out is NULL");
    const lull_options defaults = {0};
    if (!options) options = &defaults;
    lull_heap *heap = aligned_alloc(_Alignof(lull_heap), sizeof *heap);
    if (!heap) return lull_fail(LULL_NO_MEMORY, "no memory for a heap");
    memset(heap, 0, sizeof *heap);
    lull_result result = lull_settings_create(&heap->settings, options->settings, secure_getenv("LULL_SETTINGS"));
    if (result != LULL_OK) {
        free(heap);
        return result;
    }
    init_parts(heap);
    result = start(heap, options);
    if (result == LULL_OK)
        *out = heap;
    else
        free_heap(heap);
    return result;
}

lull_result lull_heap_destroy(lull_heap *heap) {
    if (!heap) return LULL_OK;
    pthread_mutex_lock(&heap->lock);
    unsigned attached = heap->program_threads;
    if (!attached && lull_current(heap)) attached = 1; // a finalizer
    if (!attached) {
        heap->control.disabled++;
        lull_control_replan(heap);
    }
    pthread_mutex_unlock(&heap->lock);
    if (attached)
        return lull_fail(LULL_WRONG_STATE, "cannot destroy a heap with %u thread%s still attached", attached,
                         attached == 1 ? "" : "s");
    lull_finalizers_close(heap);
    free_heap(heap);
    return LULL_OK;
}

lull_result lull_type_define(lull_heap *heap, const lull_layout *layout, lull_type *out) {
    if (!heap || !out) return lull_fail(LULL_INVALID, "lull_type_define: %s is NULL", heap ? "out" : "heap");
    return lull_types_add(&heap->core.types, layout, out);
}

void *lull_object_start(const lull_heap *heap, const void *address) {
    size_t object = lull_arena_resolve(&heap->core.arena, (uintptr_t)address);
    return object == LULL_NO_OBJECT ? NULL : heap->core.arena.base + object;
}

size_t lull_object_size(const lull_heap *heap, const void *address) {
    size_t object = lull_arena_resolve(&heap->core.arena, (uintptr_t)address);
    return object == LULL_NO_OBJECT ? 0 : lull_block_object_bytes(lull_block_at(&heap->core.arena, object));
}
