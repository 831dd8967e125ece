// A thread's calls on frames, handles, weak references and ephemerons.
#include "base/error.h"
#include "core/weak/weak.h"
#include "threads/mutator/thread.h"

static void check_handle(const lull_thread *self, const char *call, const lull_handle *handle,
                         lull_handle_event event) {
    if (LULL_RARELY(self->verifier)) lull_verifier_handle(self->verifier, call, handle, event);
}

// The frames above it may be gone, so they are not read. If the program pops one of them later, that pop
// finds the mark, or leaves it on the list for the next look at the roots.
void lull_frame_pop_slow(lull_thread *self, lull_frame *frame) {
    lull_check_caller(self, "lull_frame_pop");
    if (frame->count == LULL_FRAME_POPPED || (frame->below && frame->below->count == LULL_FRAME_POPPED))
        lull_fatal("lull_frame_pop: frames popped out of order: the frame at %p was already popped, by itself or with "
                   "one below it",
                   (void *)frame);
    self->head.frames = frame->below;
    frame->count = LULL_FRAME_POPPED;
}

lull_handle *lull_handle_new(lull_thread *self, void *object) {
    lull_check_caller(self, __func__);
    lull_handle *handle = lull_handles_take(&self->handles, &self->barrier, (uintptr_t)object);
    if (handle) check_handle(self, __func__, handle, LULL_HANDLE_MADE);
    if (!handle) lull_fail(LULL_NO_MEMORY, "no memory for a handle, from the system or under heap_limit_bytes");
    lull_thread_note_overdraft(self);
    return handle;
}

void *lull_handle_get(lull_thread *self, const lull_handle *handle) {
    lull_check_caller(self, __func__);
    check_handle(self, __func__, handle, LULL_HANDLE_USED);
    return lull_load(&handle->word);
}

void lull_handle_set(lull_thread *self, lull_handle *handle, void *object) {
    lull_check_caller(self, __func__);
    check_handle(self, __func__, handle, LULL_HANDLE_USED);
    self->dropped_handles++;
    lull_barrier_store_lasting(&self->barrier, &handle->word, (uintptr_t)object);
}

void lull_handle_free(lull_thread *self, lull_handle *handle) {
    lull_check_caller(self, __func__);
    if (!handle) return;
    check_handle(self, __func__, handle, LULL_HANDLE_FREED);
    self->dropped_handles++;
    lull_handles_put(&self->handles, &self->barrier, handle);
}

// kept[0] is the referent.
static lull_weak *new_weak(lull_thread *self, lull_type type, size_t size, void **kept, size_t kept_count,
                           bool is_late) {
    lull_frame frame;
    lull_frame_push(self, &frame, kept, kept_count);
    lull_weak *weak = lull_alloc(self, type, size);
    lull_frame_pop(self, &frame);
    if (weak) lull_weak_init(self->barrier.marking, weak, (uintptr_t)kept[0], is_late);
    return weak;
}

lull_weak *lull_weak_new(lull_thread *self, void *target) {
    lull_check_caller(self, __func__);
    return new_weak(self, (lull_type){LULL_WEAK_TYPE}, sizeof(lull_weak), &target, 1, false);
}

lull_weak *lull_weak_new_late(lull_thread *self, void *target) {
    lull_check_caller(self, __func__);
    return new_weak(self, (lull_type){LULL_WEAK_TYPE}, sizeof(lull_weak), &target, 1, true);
}

void *lull_weak_get(lull_thread *self, lull_weak *weak) {
    lull_check_caller(self, __func__);
    return lull_weak_revive(&self->barrier, weak) ? (void *)weak->word : NULL;
}

bool lull_weak_cleared(lull_thread *self, const lull_weak *weak) {
    lull_check_caller(self, __func__);
    return lull_weak_is_dead(self->barrier.marking, weak);
}

static lull_ephemeron *new_ephemeron(lull_thread *self, void *key, void *value, bool is_late) {
    lull_ephemeron *ephemeron = (lull_ephemeron *)new_weak(self, (lull_type){LULL_EPHEMERON_TYPE}, sizeof *ephemeron,
                                                           (void *[]){key, value}, 2, is_late);
    if (ephemeron) ephemeron->value = (uintptr_t)value;
    return ephemeron;
}

lull_ephemeron *lull_ephemeron_new(lull_thread *self, void *key, void *value) {
    lull_check_caller(self, __func__);
    return new_ephemeron(self, key, value, false);
}

lull_ephemeron *lull_ephemeron_new_late(lull_thread *self, void *key, void *value) {
    lull_check_caller(self, __func__);
    return new_ephemeron(self, key, value, true);
}

void *lull_ephemeron_key(lull_thread *self, lull_ephemeron *ephemeron) { return lull_weak_get(self, &ephemeron->key); }

void *lull_ephemeron_value(lull_thread *self, lull_ephemeron *ephemeron) {
    lull_check_caller(self, __func__);
    return (void *)lull_ephemeron_read(&self->barrier, ephemeron);
}

void lull_ephemeron_set_value(lull_thread *self, lull_ephemeron *ephemeron, void *value) {
    lull_check_caller(self, __func__);
    if (!lull_weak_is_dead(self->barrier.marking, &ephemeron->key))
        lull_store(self, ephemeron, &ephemeron->value, value);
}

bool lull_ephemeron_cleared(lull_thread *self, const lull_ephemeron *ephemeron) {
    return lull_weak_cleared(self, &ephemeron->key);
}
