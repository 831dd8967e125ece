// An attached thread.
#ifndef LULL_THREADS_MUTATOR_THREAD_H
#define LULL_THREADS_MUTATOR_THREAD_H

#include <lull.h>

#include "core/marking/handles.h"
#include "core/memory/large.h"
#include "core/verify/verifier.h"
#include "core/weak/finalizer_table.h"
#include "safepoint/member.h"
#include "threads/control/assists.h"
#include "threads/mutator/fiber_lists.h"

// Guard, unless noted: the thread itself while it is managed, and whoever does its duty while it is not.
struct lull_thread {
    lull_thread_head head;
    struct lull_mutators *mutators; // these three are fixed
    lull_verifier *verifier;        // NULL unless verify=on
    bool is_service;                // it does not keep its heap from being destroyed
    bool is_aside;                  // native, while another attachment of its thread is lull_attached
    lull_thread *next_attachment;   // of its thread, to another heap; these two: guard: the thread itself
    bool designated, finalizing;
    bool inherited;       // it was attached when its thread forked this process
    bool overdrew;        // a record of its own passed the hard limit, so its next allocation collects
    _Atomic bool exiting; // its roots are gone; relaxed: read by its duty, after the next transition
    bool is_pressed;      // see pressure.h
    uint64_t added_finalizers, reported_finalizers;
    int64_t looked_ns; // see pressure.h
    lull_open_batches batches;
    uint64_t dropped_handles; // freed or overwritten
    int64_t report_at_bytes, checked_in_at_bytes, allocations_until_stress;
    void *newest;          // see lull_verifier_born
    lull_slot asked_about; // by lull_why_alive, whose frame needs a slot that is off the stack
    bool has_settled;      // lull_weak_settle was its last safepoint, as far as the verifier has seen
    void *value_stack;     // the one that it runs, or NULL
    lull_allocator allocator;
    lull_large large; // the large object that it is making
    lull_handle_cache handles, kept_handles;
    lull_stack_roots roots;
    lull_fiber *fiber;    // the one that it runs, or NULL
    lull_fiber own_stack; // where its own roots are meanwhile
    lull_member member;
    lull_track *track; // guard: the thread itself
    lull_assistant assistant;
    struct lull_nesting *nested;  // the attaches within the first; guard: the thread itself
    lull_stack_reader read_stack; // these two: see lull_profile_frames; guard: the thread itself
    void *read_stack_data;
    const void *caller; // if not NULL, where samples start in place of lull_alloc's caller; guard: the thread itself
    lull_barrier barrier;
};

// The first of the calling thread's attachments, and the only one that may be managed; or NULL.
extern _Thread_local lull_thread *lull_attached;
// Makes a native attachment the first. It aborts if the one that was is managed.
void lull_thread_bring_forward(lull_thread *self);

static inline lull_thread *lull_thread_of(lull_member *member) { return caa_container_of(member, lull_thread, member); }

// Aborts, naming the call, unless self is the calling thread and is in that state.
void lull_check_state(const lull_thread *self, const char *call, bool native);

// What every call that takes a managed lull_thread starts with.
static inline void lull_check_caller(const lull_thread *self, const char *call) {
    if (LULL_RARELY(self->verifier || lull_member_is_native(&self->member))) lull_check_state(self, call, false);
}

// At a safepoint: ends what the verifier allows only until the next one.
static inline void lull_thread_note_safepoint(lull_thread *self) {
    if (!LULL_RARELY(self->verifier)) return;
    self->has_settled = false;
    lull_verifier_seal_newest(self->verifier, &self->newest);
}

// After making a handle or a finalizer. With no runs, the next allocation takes the slow path.
static inline void lull_thread_note_overdraft(lull_thread *self) {
    lull_pool_heed_limit(&self->allocator.memory->pool);
    if (self->overdrew || !lull_ledger_is_overdrawn(&self->allocator.memory->ledger)) return;
    self->overdrew = true;
    lull_allocator_retire(&self->allocator);
}

// While the thread is at rest.
void lull_thread_visit_roots(const lull_thread *thread, lull_root_visitor *visitor);

// Two duties, for handshakes.
void lull_thread_retire_runs(lull_member *member);
void lull_thread_flush_log(lull_member *member);

#endif
