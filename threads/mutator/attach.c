// Attaching and detaching threads.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/heap.h"
#include "base/error.h"
#include "base/race_window.h"

// What a nested detach restores.
typedef struct lull_nesting {
    struct lull_nesting *outer;
    bool was_native;
} nesting;

static _Thread_local lull_thread *current;

// Only so that a thread which exits is detached.
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;
static int exit_key_error;

lull_thread *lull_current(const lull_heap *heap) { return current && current->heap == heap ? current : NULL; }

void lull_check_state(const lull_thread *self, const char *call, bool native) {
    if (self != current)
        lull_fatal("%s: called from the wrong thread: this lull_thread belongs to \"%s\" (tid %d), not to tid %d", call,
                   self->member.name, self->member.system_id, gettid());
    if (lull_member_is_native(&self->member) != native)
        lull_fatal("%s: called in the %s state, by thread \"%s\"", call, native ? "managed" : "native",
                   self->member.name);
}

static void count_thread(lull_thread *self, int change) {
    lull_heap *heap = self->heap;
    if (self->is_service) return;
    pthread_mutex_lock(&heap->lock);
    heap->program_threads += (unsigned)change;
    lull_control_replan(heap);
    pthread_mutex_unlock(&heap->lock);
}

static void free_thread(lull_thread *self) {
    if (self->track) lull_track_close(self->track);
    lull_allocator_destroy(&self->allocator);
    free(self->marker);
    free(self);
}

static void detach_for_good(lull_thread *self) {
    lull_heap *heap = self->heap;
    if (self->fiber) lull_fibers_abandon(self);
    lull_finalizers_resign(self);
    lull_handle_cache_empty(&self->handles);
    lull_handle_cache_empty(&self->kept_handles);
    lull_allocator_retire(&self->allocator);
    lull_barrier_hand_over(&self->barrier);
    LULL_RACE_WINDOW("logs handed over");
    lull_member_leave(&self->member);
    lull_track_close(self->track);
    self->track = NULL;
    current = NULL;
    pthread_setspecific(exit_key, NULL);
    lull_control_report(heap, 0);
    count_thread(self, -1); // the heap may be destroyed from here on
    free_thread(self);
}

static void detach_at_exit(void *data) {
    lull_thread *self = data;
    atomic_store_explicit(&self->exiting, true, memory_order_relaxed);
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
    lull_heap *heap = self->heap;
    self->checked = heap->core.verify;
    self->verifier = heap->core.verifier;
    self->allocations_until_stress = heap->stress;
    self->allocator.core = &heap->core;
    self->handles.table = &heap->handles;
    self->kept_handles.table = &heap->finalizer_table.kept;
    lull_barrier_init(&self->barrier, &heap->core, &self->head);
    self->roots = (lull_stack_roots){
        .precise = options->flags & LULL_PRECISE_ROOTS, .trace_roots = options->trace_roots, .data = options->data};
    lull_result result = self->roots.precise ? LULL_OK : lull_stack_find(&self->roots.stack);
    if (result != LULL_OK) return result;
    self->track = lull_track_open(heap->recorder, name);
    if (!self->track) return lull_fail(LULL_NO_MEMORY, "no memory to attach a thread");
    pthread_once(&exit_key_once, make_exit_key);
    int error = exit_key_error ? exit_key_error : pthread_setspecific(exit_key, self);
    return error ? lull_fail(LULL_SYSTEM, "cannot arrange to detach at exit: %s", strerror(error)) : LULL_OK;
}

lull_result lull_thread_attach(lull_heap *heap, const lull_thread_options *options, bool is_service,
                               lull_thread **out) {
    if (current && current->heap != heap)
        return lull_fail(LULL_WRONG_STATE, "this thread is attached to another heap; detach it first");
    if (current) return attach_again(current, out);
    if (options->flags & ~(unsigned)LULL_PRECISE_ROOTS)
        return lull_fail(LULL_INVALID, "thread flags 0x%x: accepted are 0 and LULL_PRECISE_ROOTS", options->flags);

    char numbered[LULL_NAME_BYTES];
    (void)snprintf(numbered, sizeof numbered, "thread %d", gettid());
    const char *name = options->name ? options->name : numbered;
    lull_thread *self = calloc(1, sizeof *self);
    if (!self) return lull_fail(LULL_NO_MEMORY, "no memory to attach a thread");
    self->heap = heap;
    self->is_service = is_service;
    lull_result result = prepare(self, options, name);
    if (result != LULL_OK) {
        free_thread(self);
        return result;
    }
    count_thread(self, 1);
    current = self;
    lull_member_join(&self->member, &heap->world, &self->head.poll, name);
    LULL_RACE_WINDOW("joined the registry");
    lull_thread_turn_managed(self, false);
    lull_barrier_refresh(&self->barrier);
    *out = self;
    return LULL_OK;
}

lull_result lull_attach(lull_heap *heap, const lull_thread_options *options, lull_thread **out) {
    if (!heap || !out) return lull_fail(LULL_INVALID, "lull_attach: %s is NULL", heap ? "out" : "heap");
    return lull_thread_attach(heap, options ? options : &(lull_thread_options){0}, false, out);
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
