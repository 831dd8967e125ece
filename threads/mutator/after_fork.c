#include "threads/mutator/after_fork.h"

#include "threads/mutator/attach.h"
#include "threads/mutator/fibers.h"
#include "threads/mutator/value_stacks.h"

// A log that was being written or flushed may be torn. The next snapshot does without it.
static void drop_logs(lull_thread *thread) {
    thread->barrier.snapshot.count = thread->barrier.reads.count = thread->barrier.remembered_count = 0;
    lull_remset_lose(&thread->barrier.marking->remset);
}

static void abandon_value_stack(lull_member *member, void *survivor) {
    lull_value_stack_abandon(lull_thread_of(member), survivor);
}

// Its stack may be reused at any time, so nothing on it is read.
static void bury(lull_member *member) {
    lull_thread *thread = lull_thread_of(member);
    drop_logs(thread);
    if (thread->verifier) lull_verifier_seal_newest(thread->verifier, &thread->newest);
    if (thread->fiber) lull_fiber_abandon(thread);
    lull_large_give_up(&thread->allocator, &thread->large);
    // The compiler may have put off the inline path's store of a cursor, so all of its runs count as objects.
    for (lull_source *source = thread->allocator.active; source && !thread->verifier; source = source->next_active)
        *source->run = (lull_run){0};
    lull_allocator_retire(&thread->allocator);
    lull_thread_free(thread);
}

// With no runs, its next allocation checks in, and that wakes the collector.
static void carry_on(lull_thread *survivor) {
    if (lull_grey_stage(&survivor->barrier.marking->grey) != LULL_STAGE_IDLE) drop_logs(survivor);
    lull_allocator_retire(&survivor->allocator);
    lull_barrier_refresh(&survivor->barrier);
    survivor->report_at_bytes = 0;
    survivor->inherited = true;
}

void lull_mutators_after_fork(lull_mutators *mutators, lull_thread *survivor) {
    lull_world_each(mutators->world, abandon_value_stack, survivor);
    lull_world_after_fork(mutators->world, survivor ? &survivor->member : NULL, bury);
    if (survivor) carry_on(survivor);
    bool is_service = survivor && survivor->is_service;
    lull_control_after_fork(mutators->control, survivor && !is_service);
    lull_finalizer_queues_after_fork(mutators->finalizer_queues, survivor && survivor->designated, is_service);
    lull_deferred_after_fork(mutators->deferred);
}
