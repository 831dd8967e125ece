// An attached thread.
#ifndef LULL_THREADS_MUTATOR_THREAD_H
#define LULL_THREADS_MUTATOR_THREAD_H

#include <lull.h>

#include "core/marking/handles.h"
#include "core/marking/marker.h"
#include "core/marking/roots.h"
#include "core/memory/allocator.h"
#include "core/verify/verifier.h"
#include "safepoint/member.h"
#include "stats/recorder.h"
#include "threads/mutator/fibers.h"

// Guard, unless noted: the thread itself while it is managed, and whoever does its duty while it is not.
struct lull_thread {
    lull_thread_head head;
    lull_heap *heap;
    bool checked;    // verify=on; fixed
    bool is_service; // fixed
    bool designated, finalizing;
    bool overdrew;        // a record of its own passed the hard limit, so its next allocation collects
    _Atomic bool exiting; // its roots are gone; relaxed: read by its duty, after the next transition
    int64_t report_at_bytes, paid_at_bytes, assisted_at_bytes, allocations_until_stress;
    lull_verifier *verifier; // the core's; fixed
    void *newest;            // see lull_verifier_born
    lull_allocator allocator;
    lull_handle_cache handles, kept_handles;
    lull_stack_roots roots;
    lull_fiber *fiber, own_stack; // the one that it runs, or NULL; its own stack meanwhile
    lull_member member;
    lull_track *track;           // guard: the thread itself
    lull_marker *marker;         // for assists; NULL until the first
    struct lull_nesting *nested; // the attaches within the first; guard: the thread itself
    lull_barrier barrier;
};

static inline lull_thread *lull_thread_of(lull_member *member) {
    return (lull_thread *)((char *)member - offsetof(lull_thread, member));
}

// attach.c. A service thread does not keep its heap from being destroyed.
lull_result lull_thread_attach(lull_heap *heap, const lull_thread_options *options, bool is_service, lull_thread **out);
// Aborts, naming the call, unless self is the calling thread and is in that state.
void lull_check_state(const lull_thread *self, const char *call, bool native);

// What every call that takes a lull_thread starts with.
static inline void lull_check_caller(const lull_thread *self, const char *call) {
    if (LULL_RARELY(self->checked || lull_member_is_native(&self->member))) lull_check_state(self, call, false);
}

// After making a handle or a finalizer. With no runs, the next allocation takes the slow path.
static inline void lull_thread_note_overdraft(lull_thread *self) {
    if (self->overdrew || !lull_ledger_is_overdrawn(&self->allocator.core->ledger)) return;
    self->overdrew = true;
    lull_allocator_retire(&self->allocator);
}

// While the thread is at rest; see lull_stack_roots_visit.
static inline void lull_thread_visit_roots(const lull_thread *thread, lull_tracer *conservative, lull_tracer *frames,
                                           lull_tracer *callback) {
    if (atomic_load_explicit(&thread->exiting, memory_order_relaxed)) return;
    lull_stack_roots_visit(&thread->roots, thread->head.frames, conservative, frames, callback);
    if (thread->fiber)
        lull_stack_roots_visit(&thread->own_stack.roots, thread->own_stack.frames, conservative, frames, callback);
}

// transitions.c. For these two the stack must have been captured, or not matter.
void lull_thread_turn_native(lull_thread *self);
void lull_thread_turn_managed(lull_thread *self, bool heed_suspension);
// Waits in the native state for the collector, as lull_call_native does but deaf to suspensions.
void lull_thread_await_cycle(lull_thread *self, uint64_t epoch);
// A safepoint that waits while mutators are suspended.
void lull_thread_heed_suspension(lull_thread *self);

#endif
