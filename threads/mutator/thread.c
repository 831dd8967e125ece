#include "threads/mutator/thread.h"

_Thread_local lull_thread *lull_attached;

void lull_check_state(const lull_thread *self, const char *call, bool native) {
    if (self != lull_attached)
        lull_fatal("%s: called from the wrong thread: this lull_thread belongs to \"%s\" (tid %d), not to tid %d", call,
                   self->member.name, self->member.system_id, gettid());
    if (lull_member_is_native(&self->member) != native)
        lull_fatal("%s: called in the %s state, by thread \"%s\"", call, native ? "managed" : "native",
                   self->member.name);
}

void lull_thread_visit_roots(const lull_thread *thread, lull_root_visitor *visitor) {
    if (lull_flag(&thread->exiting)) return;
    lull_root_origin origin = {.owner = thread->member.name, .thread = thread};
    lull_stack_roots_visit(&thread->roots, thread->head.frames, origin, visitor);
    if (thread->fiber) lull_stack_roots_visit(&thread->own_stack.roots, thread->own_stack.frames, origin, visitor);
}

void lull_thread_retire_runs(lull_member *member) { lull_allocator_retire(&lull_thread_of(member)->allocator); }

void lull_thread_flush_log(lull_member *member) { lull_barrier_flush(&lull_thread_of(member)->barrier); }
