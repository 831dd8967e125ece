#include "boehm/pthreads.h"

#include <errno.h>
#include <stdlib.h>

#include "base/signal_mask.h"
#include "boehm/threads.h"

// A thread's argument until it has started, and its result until it is joined. Guard: the allocation lock.
typedef struct {
    struct cds_list_head link; // the newest first, since an id is used again
    pthread_t id;
    void *(*start)(void *);
    void *value;
    sigset_t held; // blocked only until it has registered; fixed before it starts
    bool has_ended, is_detached;
    bool is_claimed; // a join or a detach has the record in hand
} created_thread;

static CDS_LIST_HEAD(created); // guard: the allocation lock
static _Thread_local created_thread *own;

void boehm_pthreads_visit(lull_tracer *tracer) {
    created_thread *each;
    cds_list_for_each_entry (each, &created, link) lull_trace_slot(tracer, &each->value);
}

static created_thread *find(pthread_t id) {
    BOEHM_LOCKED();
    created_thread *each;
    cds_list_for_each_entry (each, &created, link)
        if (pthread_equal(each->id, id)) return each;
    return NULL;
}

// Notes one of its two endings, and forgets it after both.
static void note(created_thread *thread, bool *ending) {
    BOEHM_LOCKED();
    *ending = true;
    if (!thread->has_ended || !thread->is_detached) return;
    cds_list_del(&thread->link);
    free(thread);
}

static void *exchange_value(void *value) {
    BOEHM_LOCKED();
    void *before = own->value;
    own->value = value;
    return before;
}

static void end_thread(void *unused) {
    (void)unused;
    note(own, &own->has_ended);
    own = NULL;
}

static void *run_thread(void *data) {
    own = data;
    boehm_own_thread();
    pthread_sigmask(SIG_UNBLOCK, &own->held, NULL);
    void *result;
    pthread_cleanup_push(end_thread, NULL);
    result = own->start(exchange_value(NULL));
    exchange_value(result);
    pthread_cleanup_pop(true);
    return result;
}

// No stop reaches a thread that has not registered, so a handler on it could move a pointer behind the markers.
static int start_with_signals_held(pthread_t *id, const pthread_attr_t *attributes, created_thread *thread) {
    sigset_t before, wanted;
    thread->held = lull_signals_but_faults();
    pthread_sigmask(SIG_BLOCK, &thread->held, &before);
    if (!attributes || pthread_attr_getsigmask_np(attributes, &wanted) != 0) wanted = before;
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&wanted, number) == 1) sigdelset(&thread->held, number);
    int error = pthread_create(id, attributes, run_thread, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int GC_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    GC_allow_register_threads();
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes) pthread_attr_getdetachstate(attributes, &state);
    created_thread *thread = malloc(sizeof *thread);
    if (!thread) return EAGAIN;
    *thread = (created_thread){.start = start, .value = argument, .is_detached = state == PTHREAD_CREATE_DETACHED};
    BOEHM_LOCKED();
    int error = start_with_signals_held(id, attributes, thread);
    if (error) {
        free(thread);
        return error;
    }
    thread->id = *id;
    created_thread *joined_elsewhere = find(*id);
    if (joined_elsewhere && !joined_elsewhere->is_claimed) note(joined_elsewhere, &joined_elsewhere->is_detached);
    cds_list_add(&thread->link, &created);
    return 0;
}

// A new thread may get the id before the caller is done with the record.
static created_thread *claim(pthread_t id) {
    BOEHM_LOCKED();
    created_thread *thread = find(id);
    if (thread) thread->is_claimed = true;
    return thread;
}

int GC_pthread_join(pthread_t id, void **result) {
    created_thread *thread = claim(id);
    int error = pthread_join(id, result);
    if (thread && !error) note(thread, &thread->is_detached);
    return error;
}

int GC_pthread_detach(pthread_t id) {
    created_thread *thread = claim(id);
    int error = pthread_detach(id);
    if (thread && !error) note(thread, &thread->is_detached);
    return error;
}

void GC_pthread_exit(void *result) {
    if (own) exchange_value(result);
    pthread_exit(result);
}

int GC_pthread_cancel(pthread_t id) { return pthread_cancel(id); }

int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *before) {
    if (!set || how == SIG_UNBLOCK) return pthread_sigmask(how, set, before);
    sigset_t allowed = *set;
    sigdelset(&allowed, GC_get_suspend_signal());
    return pthread_sigmask(how, &allowed, before);
}

// A stop holds the loader's list still, so loading needs no care.
void *GC_dlopen(const char *path, int mode) { return dlopen(path, mode); }

// Until then a program's mark procedures need not be safe for threads.
void GC_start_mark_threads(void) {
    boehm_ensure_ready();
    BOEHM_LOCKED();
    if (!lull_flag(&boehm.mutators->marking->callbacks_are_serial)) return;
    lull_flag_set(&boehm.mutators->marking->callbacks_are_serial, false);
    BOEHM_SET(GC_parallel, (int)lull_control_settings(boehm.mutators->control).workers - 1);
}

void GC_allow_register_threads(void) { GC_start_mark_threads(); }
