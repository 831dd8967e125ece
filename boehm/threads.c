// This file is compiled with -fexceptions, so its cleanups also run when a thread is cancelled or an exception passes.
#include "boehm/threads.h"

#include <stdlib.h>
#include <string.h>

#include "threads/mutator/transitions.h"

static const lull_run no_runs[LULL_LINEAR_CLASSES];
#define NO_RUNS ((lull_run *)no_runs)

_Thread_local boehm_caller boehm_own = {.runs = {NO_RUNS, NO_RUNS}};

// Fixed by GC_init. These are the signals that Boehm takes on Linux.
static int stop_signal = SIGPWR, restart_signal = SIGXCPU;
static pthread_key_t exit_key;

void GC_set_suspend_signal(int number) {
    if (!boehm_is_ready()) stop_signal = number;
}

void GC_set_thr_restart_signal(int number) {
    if (!boehm_is_ready()) restart_signal = number;
}

int GC_get_suspend_signal(void) { return stop_signal; }
int GC_get_thr_restart_signal(void) { return restart_signal; }

// ---- Entering Lull ----

static void set_running(boehm_thread *own) {
    boehm_own.running = own;
    for (int kind = BOEHM_ATOMIC; kind <= BOEHM_NORMAL; kind++) {
        uint32_t id = boehm_plain_kinds[kind]->type.id;
        boehm_own.runs[kind] = own && id < own->self->head.row_count ? own->self->head.rows[id] : NO_RUNS;
    }
}

static void *park_captured(void *data) {
    boehm_thread *own = data;
    boehm_stack_note_place(&own->stack);
    lull_thread_park(own->self);
    return NULL;
}

static void park(void) { lull_stack_capture(&boehm_own.registered->stack.own, park_captured, boehm_own.registered); }

static void turn_native(boehm_thread *own) {
    set_running(NULL);
    lull_errand_begin();
    lull_thread_turn_native(own->self);
    lull_errand_end();
}

static void turn_managed(boehm_thread *own) {
    lull_errand_begin();
    lull_thread_turn_managed(own->self, false);
    lull_errand_end();
    set_running(own);
}

typedef struct {
    boehm_thread *own;
    void *(*fn)(void *);
    void *data;
} call;

static void *run_captured(void *data) {
    const call *errand = data;
    boehm_stack_note_place(&errand->own->stack);
    return errand->fn(errand->data);
}

static void *run_while_active(void *data) {
    boehm_thread *own = ((call *)data)->own;
    set_running(NULL);
    lull_errand_begin();
    void *result = lull_stack_capture(&own->stack.own, run_captured, data);
    lull_errand_end();
    set_running(own);
    return result;
}

void *boehm_run_errand(boehm_thread *own, void *(*fn)(void *), void *data) {
    return GC_call_with_gc_active(run_while_active, &(call){own, fn, data});
}

static void end_blocking(const call *const *blocked) { turn_managed((*blocked)->own); }

static void *block_captured(void *data) {
    __attribute__((cleanup(end_blocking))) const call *blocked = data;
    boehm_stack_note_place(&blocked->own->stack);
    turn_native(blocked->own);
    return blocked->fn(blocked->data);
}

void *GC_do_blocking(GC_fn_type fn, void *data) {
    boehm_thread *own = boehm_own.running;
    return own ? lull_stack_capture(&own->stack.own, block_captured, &(call){own, fn, data}) : fn(data);
}

typedef struct {
    boehm_thread *own;
    const char *top;
} blocked_state;

static void block_again(const blocked_state *state) {
    state->own->stack.own.top = state->top;
    turn_native(state->own);
}

void *GC_call_with_gc_active(GC_fn_type fn, void *data) {
    boehm_thread *own = boehm_own_thread();
    if (!lull_member_is_native(&own->self->member)) return fn(data);
    turn_managed(own);
    __attribute__((cleanup(block_again), unused)) blocked_state state = {own, own->stack.own.top};
    return fn(data);
}

// ---- Registering ----

// bottom may be NULL.
static void register_caller(const void *bottom) {
    boehm_thread *own = calloc(1, sizeof *own);
    if (!own) boehm_abort("no memory to register a thread");
    own->id = pthread_self();
    boehm_stack_init(&own->stack, bottom);
    lull_thread_options options = {
        .name = own->stack.is_main ? "main" : NULL, .flags = LULL_PRECISE_ROOTS, .data = own};
    if (lull_attach(boehm.heap, &options, &own->self) != LULL_OK) boehm_abort("%s", lull_last_error());
    if (pthread_setspecific(exit_key, own) != 0) boehm_abort("no memory to register a thread");
    boehm_own.registered = own;
    lull_signals_join(&own->self->member);
    set_running(own);
}

boehm_thread *boehm_own_thread(void) {
    if (LULL_RARELY(!boehm_own.registered)) GC_register_my_thread(&(struct GC_stack_base){0});
    return boehm_own.registered;
}

boehm_thread *boehm_thread_of(lull_member *member) {
    const lull_thread *thread = lull_thread_of(member);
    return lull_flag(&thread->exiting) ? NULL : thread->roots.data;
}

int GC_register_my_thread(const struct GC_stack_base *base) {
    boehm_ensure_ready();
    if (boehm_own.registered) return GC_DUPLICATE;
    register_caller(base->mem_base);
    return GC_SUCCESS;
}

int GC_thread_is_registered(void) { return boehm_own.registered != NULL; }

int GC_unregister_my_thread(void) {
    boehm_thread *own = boehm_own.registered;
    if (!own) return GC_SUCCESS;
    if (lull_member_is_native(&own->self->member)) turn_managed(own);
    set_running(NULL);
    lull_signals_leave();
    lull_detach(own->self);
    boehm_own.registered = NULL;
    pthread_setspecific(exit_key, NULL);
    free(own);
    return GC_SUCCESS;
}

// The program's own destructors may still allocate, so it waits for a round, as Lull's own key does. This key is the
// older, so it comes first in each round.
static void unregister_at_exit(void *own) {
    static _Thread_local bool is_ending;
    if (is_ending || pthread_setspecific(exit_key, own) != 0) GC_unregister_my_thread();
    is_ending = true;
}

void boehm_threads_prepare(void) {
    int error = pthread_key_create(&exit_key, unregister_at_exit);
    if (error) boehm_abort("cannot arrange to unregister threads at exit: %s", strerror(error));
}

void boehm_threads_start(void) {
    if (lull_signals_install(boehm.mutators->world, stop_signal, park) != LULL_OK) boehm_abort("%s", lull_last_error());
    register_caller(NULL);
}

// ---- Stack bottoms ----

void *GC_get_my_stackbottom(struct GC_stack_base *base) {
    boehm_thread *own = boehm_own_thread();
    BOEHM_LOCKED();
    base->mem_base = *boehm_stack_bottom(&own->stack);
    return own;
}

void GC_set_stackbottom(void *handle, const struct GC_stack_base *base) {
    boehm_thread *thread = handle ? handle : boehm_own.registered;
    *(thread ? boehm_stack_bottom(&thread->stack) : &GC_stackbottom) = base->mem_base;
}
