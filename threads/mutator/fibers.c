#include "threads/mutator/fibers.h"

#include <stdlib.h>

#include "api/heap.h"
#include "base/error.h"
#include "base/race_window.h"

void lull_fibers_init(lull_fibers *fibers) {
    fibers->lock = LULL_MUTEX;
    CDS_INIT_LIST_HEAD(&fibers->ran);
    CDS_INIT_LIST_HEAD(&fibers->due);
    CDS_INIT_LIST_HEAD(&fibers->idle);
}

void lull_fibers_destroy(lull_fibers *fibers) {
    lull_fibers_flip(fibers, true);
    lull_fiber *fiber, *next;
    cds_list_for_each_entry_safe (fiber, next, &fibers->due, link) free(fiber);
}

void lull_fibers_flip(lull_fibers *fibers, bool full) {
    pthread_mutex_lock(&fibers->lock);
    lull_list_move_all(&fibers->ran, &fibers->due);
    if (full) lull_list_move_all(&fibers->idle, &fibers->due);
    pthread_mutex_unlock(&fibers->lock);
}

static void log_roots(lull_heap *heap, lull_fiber *fiber, lull_snapshot_log *log) {
    lull_root_tracer stack = lull_root_tracer_for(log), callback = stack;
    lull_stack_roots_visit(&fiber->roots, fiber->frames, &stack.tracer, &stack.tracer, &callback.tracer);
    fiber->epoch = heap->core.epoch;
}

void lull_fibers_log_due(lull_heap *heap) {
    lull_fibers *fibers = &heap->fibers;
    pthread_mutex_lock(&fibers->lock);
    while (!cds_list_empty(&fibers->due)) {
        lull_fiber *fiber = cds_list_first_entry(&fibers->due, lull_fiber, link);
        if (!fiber->tie.anchor || !heap->core.full) log_roots(heap, fiber, &heap->collector.log);
        cds_list_move(&fiber->link, &fibers->idle);
        pthread_mutex_unlock(&fibers->lock);
        LULL_RACE_WINDOW("fiber scanned");
        pthread_mutex_lock(&fibers->lock);
    }
    pthread_mutex_unlock(&fibers->lock);
}

void lull_fibers_visit(lull_fibers *fibers, lull_tracer *conservative, lull_tracer *frames, lull_tracer *callback) {
    struct cds_list_head *lists[] = {&fibers->ran, &fibers->due, &fibers->idle};
    lull_fiber *fiber;
    pthread_mutex_lock(&fibers->lock);
    for (size_t i = 0; i < 3; i++)
        cds_list_for_each_entry (fiber, lists[i], link)
            if (!fiber->tie.anchor)
                lull_stack_roots_visit(&fiber->roots, fiber->frames, conservative, frames, callback);
    pthread_mutex_unlock(&fibers->lock);
}

// What it held at the flip, if anything, was read then or when it was resumed.
static void park(lull_thread *self, lull_fiber *fiber) {
    lull_heap *heap = self->heap;
    pthread_mutex_lock(&heap->fibers.lock);
    fiber->epoch = heap->core.epoch;
    fiber->runner = NULL;
    if (fiber->tie.anchor) lull_handle_set(self, fiber->tie.running_owner, NULL);
    cds_list_add(&fiber->link, &heap->fibers.ran);
    pthread_mutex_unlock(&heap->fibers.lock);
}

void lull_fiber_log_if_due(lull_thread *self, lull_fiber *fiber) {
    lull_heap *heap = self->heap;
    if (fiber->epoch != heap->core.epoch && lull_grey_takes_logs(&heap->core.grey))
        log_roots(heap, fiber, &self->barrier.snapshot);
}

static void take(lull_thread *self, const char *call, lull_fiber *fiber) {
    lull_heap *heap = self->heap;
    pthread_mutex_lock(&heap->fibers.lock);
    if (fiber->runner) lull_fatal("%s: the fiber %p is running; accepted is a parked one", call, (void *)fiber);
    if (fiber->tie.anchor && lull_ephemeron_cleared(self, lull_handle_get(self, fiber->tie.ephemeron)))
        lull_fatal("%s: the fiber %p died with its owner; no finalizer may resume or destroy it", call, (void *)fiber);
    lull_fiber_log_if_due(self, fiber);
    if (fiber->tie.anchor) lull_handle_set(self, fiber->tie.running_owner, fiber->tie.owner);
    cds_list_del(&fiber->link);
    fiber->runner = self;
    pthread_mutex_unlock(&heap->fibers.lock);
}

lull_result lull_fiber_new(lull_thread *self, const lull_fiber_options *options, lull_fiber **out) {
    lull_check_caller(self, __func__);
    if (!options || !out) return lull_fail(LULL_INVALID, "lull_fiber_new: %s is NULL", options ? "out" : "options");
    if (options->flags & ~(unsigned)LULL_PRECISE_ROOTS)
        return lull_fail(LULL_INVALID, "fiber flags 0x%x: accepted are 0 and LULL_PRECISE_ROOTS", options->flags);
    uintptr_t low = (uintptr_t)options->stack, end = (low + options->stack_bytes) & -sizeof(lull_slot);
    if (!options->flags && (!low || end <= low))
        return lull_fail(LULL_INVALID, "fiber stack %p of %zu bytes: accepted are its lowest address and its size",
                         options->stack, options->stack_bytes);
    lull_fiber *fiber = malloc(sizeof *fiber);
    if (!fiber) return lull_fail(LULL_NO_MEMORY, "no memory for a fiber");
    const char *high = (const char *)end;
    *fiber = (lull_fiber){.roots = {.precise = options->flags,
                                    .stack = {.low = options->stack, .high = high, .top = high},
                                    .trace_roots = options->trace_roots,
                                    .data = options->data},
                          .running_top = high};
    park(self, fiber);
    *out = fiber;
    return LULL_OK;
}

void lull_fiber_destroy(lull_thread *self, lull_fiber *fiber) {
    lull_check_caller(self, __func__);
    if (!fiber) return;
    take(self, __func__, fiber);
    if (fiber->tie.anchor) lull_fiber_untie(self, fiber);
    free(fiber);
}

typedef struct {
    lull_thread *self;
    lull_fiber *from; // NULL for the thread's own stack
    void (*swap)(void *);
    void *data;
} fiber_swap;

// The registers are on the stack, and nothing above this frame changes until the fiber is resumed.
static void *park_and_swap(void *data) {
    const fiber_swap *call = data;
    if (call->from) park(call->self, call->from);
    call->swap(call->data);
    return NULL;
}

lull_thread *lull_fiber_switch(lull_thread *self, lull_fiber *to, void (*swap)(void *), void *data) {
    lull_check_caller(self, __func__);
    if (!swap) lull_fatal("lull_fiber_switch: swap is NULL; pass a function that switches stacks");
    if (!to && !self->fiber) lull_fatal("lull_fiber_switch: the thread is already on its own stack");
    lull_fiber *from = self->fiber ? self->fiber : &self->own_stack, *next = to ? to : &self->own_stack;
    fiber_swap call = {self, self->fiber, swap, data};
    lull_frame frame;
    lull_frame_push(self, &frame, &call.data, 1);
    if (to) take(self, __func__, to);
    self->own_stack.runner = self;
    from->roots = self->roots;
    from->frames = self->head.frames;
    from->running_top = self->roots.stack.top;
    self->fiber = to;
    self->roots = next->roots;
    self->roots.stack.top = next->running_top;
    self->head.frames = next->frames;
    lull_stack_capture(&from->roots.stack, park_and_swap, &call);
    lull_frame_pop(from->runner, &frame);
    return from->runner;
}

void lull_fibers_abandon(lull_thread *self) {
    // Its locals may be gone, and so may those of the thread's own stack.
    pthread_mutex_lock(&self->heap->fibers.lock); // a marker may be looking at a tied one
    *self->fiber = (lull_fiber){.roots.precise = true, .runner = self, .tie = self->fiber->tie};
    pthread_mutex_unlock(&self->heap->fibers.lock);
    park(self, self->fiber);
    self->fiber = NULL;
}
