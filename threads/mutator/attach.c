#include "threads/mutator/attach.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/race_window.h"
#include "threads/mutator/fibers.h"
#include "threads/mutator/transitions.h"
#include "threads/mutator/value_stacks.h"

// What a nested detach restores.
typedef struct lull_nesting {
    struct lull_nesting *outer;
    bool was_native;
} nesting;

static lull_mutex exit_key_lock;
static unsigned exit_key_users; // guard: exit_key_lock
static pthread_key_t exit_key;  // fixed while it has users

static _Thread_local bool is_ending; // the key's destructor has been called on this thread
// An attachment that Lull has ended for this thread. The program may yet detach it, and that does nothing.
static _Thread_local const lull_thread *ended_for_it;

lull_thread *lull_current(const lull_heap *heap) {
    lull_thread *each = lull_attached;
    while (each && each->mutators->heap != heap) each = each->next_attachment;
    return each;
}

static void count_thread(const lull_thread *self, int change) {
    if (!self->is_service) lull_control_count_thread(self->mutators->control, change);
}

static void free_records(lull_thread *thread) {
    lull_track_close(thread->track);
    lull_assistant_destroy(&thread->assistant);
    lull_allocator_destroy(&thread->allocator);
    lull_ledger_add_record(&thread->allocator.memory->ledger, -(int64_t)sizeof *thread);
    thread->allocator = (lull_allocator){0};
}

void lull_thread_free(lull_thread *thread) {
    for (nesting *outer; thread->nested; thread->nested = outer) {
        outer = thread->nested->outer;
        free(thread->nested);
    }
    if (thread->allocator.memory) free_records(thread);
    free(thread);
}

// The heap may be destroyed as soon as it returns.
static void leave_heap(lull_thread *self) {
    lull_flag_set(&self->exiting, true);
    if (self->fiber) lull_fiber_abandon(self);
    if (self->designated) lull_finalizer_queues_resign(self->mutators->finalizer_queues);
    lull_value_stack_park(self);
    lull_finalizer_table_close(self->mutators->finalizer_table, &self->batches);
    lull_handle_cache_empty(&self->handles);
    lull_handle_cache_empty(&self->kept_handles);
    lull_allocator_retire(&self->allocator);
    lull_barrier_hand_over(&self->barrier);
    LULL_RACE_WINDOW("logs handed over");
    lull_member_leave(&self->member);
    free_records(self);
    lull_attached = self->next_attachment;
    if (lull_attached) {
        lull_attached->is_aside = false;
        lull_track_adopt(lull_attached->track);
    }
    pthread_setspecific(exit_key, lull_attached);
    lull_control_report(self->mutators->control, 0);
    count_thread(self, -1);
}

// Thread-local variables lie in the stack's mapping too, but well above the frames that call destructors.
static bool is_on_dead_stack(const void *address) {
    enum { DESTRUCTOR_FRAMES_BYTES = 768 };
    lull_stack stack;
    return lull_stack_find(&stack) == LULL_OK && (uintptr_t)address >= (uintptr_t)stack.low &&
           (uintptr_t)address < (uintptr_t)__builtin_frame_address(0) + DESTRUCTOR_FRAMES_BYTES;
}

// The thread's functions have all returned or been unwound, and their frames with them.
static void forget_dead_frames(lull_thread *self) {
    lull_flag_set(&self->exiting, true);
    if (lull_member_is_native(&self->member)) lull_thread_turn_managed(self, false);
    if (self->fiber) {
        lull_fiber_abandon(self);
        self->roots = self->own_stack.roots;
    }
    self->head.frames = NULL;
    self->roots.stack.top = self->roots.stack.high;
    if (self->roots.trace_roots && is_on_dead_stack(self->roots.data)) self->roots.trace_roots = NULL;
    lull_flag_set(&self->exiting, false);
}

// Each takes a turn at being managed, from the last to the first, which stays so.
static void forget_all_dead_frames(void) {
    size_t count = 0;
    for (lull_thread *each = lull_attached; each; each = each->next_attachment, count++)
        lull_flag_set(&each->exiting, true);
    while (count--) {
        lull_thread *last = lull_attached;
        while (last->next_attachment) last = last->next_attachment;
        if (last != lull_attached && !lull_member_is_native(&lull_attached->member))
            lull_thread_turn_native(lull_attached);
        forget_dead_frames(last);
    }
}

// The program's own destructors may still use the thread, and some of them run after this one. Setting the key
// again puts the detach off until the next round.
static void detach_at_exit(void *data) {
    forget_all_dead_frames();
    bool puts_off = !is_ending && pthread_setspecific(exit_key, data) == 0;
    is_ending = true;
    if (puts_off) return;
    ended_for_it = lull_attached;
    for (lull_thread *self; (self = lull_attached); lull_thread_free(self)) {
        if (lull_member_is_native(&self->member)) lull_thread_turn_managed(self, false);
        leave_heap(self);
    }
}

lull_result lull_exit_key_retain(void) {
    lull_lock(&exit_key_lock);
    int error = exit_key_users ? 0 : pthread_key_create(&exit_key, detach_at_exit);
    exit_key_users += !error;
    lull_unlock(&exit_key_lock);
    return error ? lull_fail(LULL_SYSTEM, "cannot arrange to detach threads at exit: %s", strerror(error)) : LULL_OK;
}

void lull_exit_key_release(void) {
    lull_lock(&exit_key_lock);
    if (!--exit_key_users) pthread_key_delete(exit_key);
    lull_unlock(&exit_key_lock);
}

// A child of fork may never have meant to be attached. The struct stays, looking native, so that any later use of
// it is reported.
static bool leave_inherited_heap(lull_thread *self) {
    if (!self->inherited || self->nested || self->fiber || self->finalizing || lull_member_is_native(&self->member))
        return false;
    leave_heap(self);
    self->head.poll = LULL_NATIVE;
    self->head.row_count = 0;
    ended_for_it = self;
    return true;
}

static lull_result attach_again(lull_thread *self, lull_thread **out) {
    nesting *level = malloc(sizeof *level);
    if (!level) return lull_fail(LULL_NO_MEMORY, "no memory for a nested attach");
    *level = (nesting){self->nested, lull_member_is_native(&self->member)};
    atomic_signal_fence(memory_order_release); // a child of fork frees the list as it finds it
    self->nested = level;
    if (level->was_native) lull_thread_turn_managed(self, true);
    *out = self;
    return LULL_OK;
}

static lull_result prepare(lull_thread *self, const lull_thread_options *options, const char *name) {
    const lull_mutators *mutators = self->mutators;
    self->verifier = mutators->marking->verifier;
    self->allocations_until_stress = mutators->stress;
    self->allocator.memory = mutators->marking->memory;
    lull_ledger_add_record(&self->allocator.memory->ledger, sizeof *self);
    self->handles.table = &mutators->roots->handles;
    self->kept_handles.table = &mutators->finalizer_table->kept;
    lull_barrier_init(&self->barrier, mutators->marking, &self->head);
    self->roots = (lull_stack_roots){
        .precise = options->flags & LULL_PRECISE_ROOTS, .trace_roots = options->trace_roots, .data = options->data};
    lull_result result = self->roots.precise ? LULL_OK : lull_stack_find(&self->roots.stack);
    if (result != LULL_OK) return result;
    self->track = lull_track_open(mutators->recorder, name);
    self->assistant = (lull_assistant){.assists = mutators->assists, .track = self->track};
    if (!self->track) return lull_fail(LULL_NO_MEMORY, "no memory to attach a thread");
    int error = pthread_setspecific(exit_key, self);
    return error ? lull_fail(LULL_SYSTEM, "cannot arrange to detach at exit: %s", strerror(error)) : LULL_OK;
}

lull_result lull_thread_attach(lull_mutators *mutators, const lull_thread_options *options, bool is_service,
                               lull_thread **out) {
    if (lull_attached && lull_attached->mutators != mutators && !lull_member_is_native(&lull_attached->member) &&
        !leave_inherited_heap(lull_attached))
        return lull_fail(LULL_WRONG_STATE,
                         "this thread is managed in another heap; turn native there, or detach, first");
    lull_thread *attached = lull_current(mutators->heap);
    if (attached) return attach_again(attached, out);
    if (options->flags & ~(unsigned)LULL_PRECISE_ROOTS)
        return lull_fail(LULL_INVALID, "thread flags 0x%x: accepted are 0 and LULL_PRECISE_ROOTS", options->flags);

    char numbered[LULL_NAME_BYTES];
    (void)snprintf(numbered, sizeof numbered, "thread %d", gettid());
    const char *name = options->name ? options->name : numbered;
    lull_thread *self = calloc(1, sizeof *self);
    if (!self) return lull_fail(LULL_NO_MEMORY, "no memory to attach a thread");
    self->mutators = mutators;
    self->is_service = is_service;
    lull_result result = prepare(self, options, name);
    if (result != LULL_OK) {
        lull_thread_free(self);
        return result;
    }
    count_thread(self, 1);
    if (lull_attached) lull_attached->is_aside = true;
    self->next_attachment = lull_attached;
    lull_attached = self;
    lull_track_adopt(self->track);
    lull_member_join(&self->member, mutators->world, &self->head.poll, name);
    LULL_RACE_WINDOW("joined the registry");
    lull_thread_turn_managed(self, false);
    lull_barrier_refresh(&self->barrier);
    *out = self;
    return LULL_OK;
}

void lull_detach(lull_thread *self) {
    if (!self) lull_fatal("lull_detach: the thread is NULL");
    if (self == ended_for_it && self != lull_attached) return;
    lull_check_state(self, __func__, false);
    nesting *level = self->nested;
    if (!level) {
        lull_flag_set(&self->exiting, true); // in a key's destructor, its frames may be gone already
        if (self->mutators->before_detach && !self->is_service) self->mutators->before_detach(self);
        leave_heap(self);
        lull_thread_free(self);
        return;
    }
    bool was_native = level->was_native;
    self->nested = level->outer;
    free(level);
    if (was_native) lull_thread_turn_native(self); // the enclosing native call's capture still stands
}
