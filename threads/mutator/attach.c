#include "threads/mutator/attach.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/race_window.h"
#include "threads/mutator/fibers.h"
#include "threads/mutator/transitions.h"

// What a nested detach restores.
typedef struct lull_nesting {
    struct lull_nesting *outer;
    bool was_native;
} nesting;

// Only so that a thread which exits is detached.
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;
static int exit_key_error;

lull_thread *lull_current(const lull_heap *heap) {
    return lull_attached && lull_attached->mutators->heap == heap ? lull_attached : NULL;
}

static void count_thread(const lull_thread *self, int change) {
    if (!self->is_service) lull_control_count_thread(self->mutators->control, change);
}

static void free_thread(lull_thread *self) {
    if (self->track) lull_track_close(self->track);
    lull_allocator_destroy(&self->allocator);
    lull_assistant_destroy(&self->assistant);
    free(self);
}

static void detach_for_good(lull_thread *self) {
    if (self->fiber) lull_fiber_abandon(self);
    if (self->designated) lull_finalizer_queues_resign(self->mutators->finalizer_queues);
    lull_handle_cache_empty(&self->handles);
    lull_handle_cache_empty(&self->kept_handles);
    lull_allocator_retire(&self->allocator);
    lull_barrier_hand_over(&self->barrier);
    LULL_RACE_WINDOW("logs handed over");
    lull_member_leave(&self->member);
    lull_track_close(self->track);
    self->track = NULL;
    lull_attached = NULL;
    pthread_setspecific(exit_key, NULL);
    lull_control_report(self->mutators->control, 0);
    count_thread(self, -1); // the heap may be destroyed from here on
    free_thread(self);
}

static void detach_at_exit(void *data) {
    lull_thread *self = data;
    lull_flag_set(&self->exiting, true);
    if (lull_member_is_native(&self->member)) lull_thread_turn_managed(self, false);
    for (nesting *outer; self->nested; self->nested = outer) {
        outer = self->nested->outer;
        free(self->nested);
    }
    detach_for_good(self);
}

static void make_exit_key(void) { exit_key_error = pthread_key_create(&exit_key, detach_at_exit); }

static lull_result attach_again(lull_thread *self, lull_thread **out) {
    nesting *level = malloc(sizeof *level);
    if (!level) return lull_fail(LULL_NO_MEMORY, "no memory for a nested attach");
    *level = (nesting){self->nested, lull_member_is_native(&self->member)};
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
    pthread_once(&exit_key_once, make_exit_key);
    int error = exit_key_error ? exit_key_error : pthread_setspecific(exit_key, self);
    return error ? lull_fail(LULL_SYSTEM, "cannot arrange to detach at exit: %s", strerror(error)) : LULL_OK;
}

lull_result lull_thread_attach(lull_mutators *mutators, const lull_thread_options *options, bool is_service,
                               lull_thread **out) {
    if (lull_attached && lull_attached->mutators != mutators)
        return lull_fail(LULL_WRONG_STATE, "this thread is attached to another heap; detach it first");
    if (lull_attached) return attach_again(lull_attached, out);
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
        free_thread(self);
        return result;
    }
    count_thread(self, 1);
    lull_attached = self;
    lull_member_join(&self->member, mutators->world, &self->head.poll, name);
    LULL_RACE_WINDOW("joined the registry");
    lull_thread_turn_managed(self, false);
    lull_barrier_refresh(&self->barrier);
    *out = self;
    return LULL_OK;
}

void lull_detach(lull_thread *self) {
    lull_check_state(self, __func__, false);
    nesting *level = self->nested;
    if (!level) {
        detach_for_good(self);
        return;
    }
    bool was_native = level->was_native;
    self->nested = level->outer;
    free(level);
    if (was_native) lull_thread_turn_native(self); // the enclosing native call's capture still stands
}
