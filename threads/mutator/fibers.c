#include "threads/mutator/fibers.h"

#include <stdlib.h>

#include "base/error.h"
#include "threads/mutator/tied_fibers.h"

// What it held at the flip, if anything, was read then or when it was resumed.
static void park(lull_thread *self, lull_fiber *fiber) {
    lull_lock(&self->mutators->roots->fibers.lock);
    fiber->snapshot = self->barrier.marking->remset.seals;
    fiber->runner = NULL;
    if (fiber->tie.anchor) lull_barrier_store_lasting(&self->barrier, &fiber->tie.running_owner->word, 0);
    cds_list_add(&fiber->link, &self->mutators->roots->fibers.ran);
    lull_unlock(&self->mutators->roots->fibers.lock);
}

static void take(lull_thread *self, const char *call, lull_fiber *fiber) {
    lull_lock(&self->mutators->roots->fibers.lock);
    if (fiber->runner) lull_fatal("%s: the fiber %p is running; accepted is a parked one", call, (void *)fiber);
    if (fiber->tie.anchor && lull_ephemeron_cleared(self, lull_handle_get(self, fiber->tie.ephemeron)))
        lull_fatal("%s: the fiber %p died with its owner; no finalizer may resume or destroy it", call, (void *)fiber);
    lull_fiber_log_if_due(fiber, &self->barrier.snapshot);
    if (fiber->tie.anchor) lull_handle_set(self, fiber->tie.running_owner, fiber->tie.owner);
    cds_list_del(&fiber->link);
    fiber->runner = self;
    lull_unlock(&self->mutators->roots->fibers.lock);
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
    lull_ledger_add_record(&self->allocator.memory->ledger, sizeof *fiber);
    park(self, fiber);
    *out = fiber;
    return LULL_OK;
}

void lull_fiber_destroy(lull_thread *self, lull_fiber *fiber) {
    lull_check_caller(self, __func__);
    if (!fiber) return;
    LULL_SECTION();
    take(self, __func__, fiber);
    if (fiber->tie.anchor) lull_fiber_untie(self, fiber);
    free(fiber);
    lull_ledger_add_record(&self->allocator.memory->ledger, -(int64_t)sizeof *fiber);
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
    lull_section_leave();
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
    lull_section_enter(); // until both fibers are where they belong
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
    if (!from->runner || from->runner->fiber != call.from)
        lull_fatal("lull_fiber_switch: swap returned without switching stacks; a coroutine with no machine stack is "
                   "no fiber, but a value stack for lull_value_stack_switch");
    lull_frame_pop(from->runner, &frame);
    return from->runner;
}

void lull_fiber_abandon(lull_thread *self) {
    LULL_SECTION();
    // Its locals may be gone, and so may those of the thread's own stack.
    lull_lock(&self->mutators->roots->fibers.lock); // a marker may be looking at a tied one
    *self->fiber = (lull_fiber){.roots.precise = true, .runner = self, .tie = self->fiber->tie};
    lull_unlock(&self->mutators->roots->fibers.lock);
    park(self, self->fiber);
    self->fiber = NULL;
}
