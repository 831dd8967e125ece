// The public calls of the allocation profile, and its writing at exit.
#include "api/fork.h"
#include "api/heap.h"

lull_result lull_profile_start(lull_heap *heap) {
    if (!heap) return lull_fail(LULL_INVALID, "lull_profile_start: heap is NULL");
    if (lull_profile_begin(&heap->profile, lull_control_settings(heap->control).heap_profile_period_bytes))
        return LULL_OK;
    return lull_fail(LULL_WRONG_STATE, "lull_profile_start: a profile is running already");
}

lull_result lull_profile_stop(lull_heap *heap) {
    if (!heap) return lull_fail(LULL_INVALID, "lull_profile_stop: heap is NULL");
    return lull_profile_end(&heap->profile) ? LULL_OK
                                            : lull_fail(LULL_WRONG_STATE, "lull_profile_stop: no profile is running");
}

void lull_profile_frames(lull_thread *self, lull_stack_reader reader, void *data) {
    lull_check_caller(self, __func__);
    self->read_stack = reader;
    self->read_stack_data = data;
}

typedef struct {
    lull_heap *heap;
    const char *path;
    lull_result result;
} write_call;

static void *write_profile(void *data) {
    write_call *call = data;
    call->result = lull_heap_files_write_profile(&call->heap->files, "lull_profile_write", call->path);
    return NULL;
}

lull_result lull_profile_write(lull_heap *heap, const char *path) {
    if (!heap || !path) return lull_fail(LULL_INVALID, "lull_profile_write: %s is NULL", heap ? "path" : "heap");
    LULL_STALL(LULL_DELAY_OTHER, __func__, 0);
    write_call call = {.heap = heap, .path = path};
    lull_call_unmanaged(heap, write_profile, &call);
    return call.result;
}

static void finish(lull_heap *heap) { lull_heap_files_finish(&heap->files); }

// An exit from a signal handler may find its own thread inside Lull.
__attribute__((destructor)) static void finish_at_exit(void) {
    if (!lull_in_section()) lull_each_heap(finish);
}
