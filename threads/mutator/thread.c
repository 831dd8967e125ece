#include "threads/mutator/thread.h"

_Thread_local lull_thread *lull_attached;

// The link that leads to it, or to NULL if it is not the calling thread's.
static lull_thread **link_to(const lull_thread *self) {
    lull_thread **link = &lull_attached;
    while (*link && *link != self) link = &(*link)->next_attachment;
    return link;
}

void lull_thread_bring_forward(lull_thread *self) {
    lull_check_state(self, "turning managed", true);
    lull_thread *first = lull_attached;
    if (!lull_member_is_native(&first->member))
        lull_fatal("thread \"%s\" cannot turn managed in one heap while it is managed in another", self->member.name);
    *link_to(self) = self->next_attachment;
    self->next_attachment = first;
    lull_attached = self;
    first->is_aside = true;
    self->is_aside = false;
    lull_track_adopt(self->track);
}

void lull_check_state(const lull_thread *self, const char *call, bool native) {
    if (!*link_to(self))
        lull_fatal("%s: called from the wrong thread: this lull_thread belongs to \"%s\" (tid %d), not to tid %d", call,
                   self->member.name, self->member.system_id, gettid());
    if (lull_member_is_native(&self->member) != native)
        lull_fatal("%s: called in the %s state, by thread \"%s\"", call, native ? "managed" : "native",
                   self->member.name);
}

static void visit_value_stack(const lull_thread *thread, lull_root_visitor *visitor) {
    if (!thread->value_stack) return;
    lull_root_origin origin = {.kind = LULL_ROOT_CALLBACK, .owner = thread->member.name, .thread = thread};
    lull_tracer *tracer = visitor->tracer_for(visitor, origin);
    if (!tracer) return;
    const lull_memory *memory = thread->barrier.memory;
    lull_trace_slot(tracer, &thread->value_stack);
    lull_type_of(&memory->arena, lull_offset_of(memory, thread->value_stack))
        ->layout.trace(thread->value_stack, tracer);
}

void lull_thread_visit_roots(const lull_thread *thread, lull_root_visitor *visitor) {
    visit_value_stack(thread, visitor); // it lies in the heap, so it outlasts the thread's own
    if (lull_flag(&thread->exiting)) return;
    lull_root_origin origin = {.owner = thread->member.name, .thread = thread};
    lull_stack_roots_visit(&thread->roots, thread->head.frames, origin, visitor);
    if (thread->fiber) lull_stack_roots_visit(&thread->own_stack.roots, thread->own_stack.frames, origin, visitor);
}

void lull_thread_retire_runs(lull_member *member) { lull_allocator_retire(&lull_thread_of(member)->allocator); }

void lull_thread_flush_log(lull_member *member) { lull_barrier_flush(&lull_thread_of(member)->barrier); }
