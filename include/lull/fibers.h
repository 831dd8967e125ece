/* Fibers: other stacks that attached threads run on. The program allocates and switches them, and tells Lull.
 * A parked fiber is a root unless it is tied, and is read outside the pause. Write its locals, frames and
 * trace_roots memory with lull_store and a NULL holder. A thread's own stack is never parked.
 * A tie is a safepoint, and a switch counts as one: it does not poll, but cycles may run before it returns. */
#ifndef LULL_FIBERS_H
#define LULL_FIBERS_H

#include "threads.h"

LULL_BEGIN_API

typedef struct lull_fiber lull_fiber;

typedef struct {
    void *stack; /* its lowest address; not needed with LULL_PRECISE_ROOTS */
    size_t stack_bytes;
    unsigned flags; /* these three: as in lull_thread_options, for this fiber; trace_roots takes no lock */
    void (*trace_roots)(void *data, lull_tracer *tracer);
    void *data;
} lull_fiber_options;

/* It starts parked, with no frame and no word of its stack in use. */
lull_result lull_fiber_new(lull_thread *self, const lull_fiber_options *options, lull_fiber **out);
/* Parks the running fiber, makes the parked fiber `to` (NULL: this thread's own stack) current, and calls swap,
 * which switches stacks and calls nothing of Lull. Returns when the caller is resumed, with the thread that it is
 * then on. Any thread may resume a fiber once swap has left its stack. data is a root meanwhile. */
lull_thread *lull_fiber_switch(lull_thread *self, lull_fiber *to, void (*swap)(void *data), void *data);
/* From now on a parked fiber keeps its roots alive only while something else keeps object alive, and a running one
 * keeps object alive. Keep object alive to resume or destroy it: object's finalizer is too late. Once object is dead,
 * Lull destroys the fiber, and a thread that is not attached calls release(data), which may be NULL, to free its stack.
 * A fiber is tied at most once. */
lull_result lull_fiber_tie(lull_thread *self, lull_fiber *fiber, void *object, void (*release)(void *), void *data);
/* For a parked fiber, or NULL. It calls no release. Afterwards its stack may be freed. */
void lull_fiber_destroy(lull_thread *self, lull_fiber *fiber);

/* Value stacks, for coroutines that have no machine stack. One is an object whose layout has LULL_VALUE_STACK and a
 * trace, and whose first word is Lull's. It lives and dies like any other object.
 *
 * This parks the thread's running stack, returns it, and has the thread run `stack` instead; either may be NULL. It is
 * no safepoint. A running stack is a root, and its thread uses plain stores on all that its trace reads and reports, so
 * it may push, pop and reallocate. Nothing of that changes while it is parked, except a slot by lull_store with the
 * stack as holder. Its trace never runs beside its thread or itself, and so may also clear what lies above the top.
 * ref_words take the barrier as ever. Any thread may run a parked stack, and a thread that detaches parks its own. */
void *lull_value_stack_switch(lull_thread *self, void *stack);

LULL_END_API

#endif
