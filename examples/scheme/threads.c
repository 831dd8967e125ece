// Threads, mutexes and conditions, and the waiting in which the main thread goes on serving finalizers.
//
// One monitor guards all of their state. The main thread cannot wait on a pthread condition and on the
// finalizers' descriptor at once, so it polls that descriptor together with a doorbell.
//
// GC: a thread that wakes in lull_cond_wait passes a safepoint with the monitor held. So every attached thread
// takes the monitor with lull_mutex_lock: one that blocked on it while managed would hold up a pause for ever.
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "scheme.h"

enum { MAX_THREADS = 1000, C_STACK_BYTES = 8 << 20 };

typedef struct {
    value outcome;       // the procedure, then its result or what it raised; mutable
    lull_handle *handle; // keeps this object alive until the thread has attached
    size_t stack_limit;
    bool done, failed, joined; // guard: monitor
} thread;

typedef struct {
    value owner; // a thread, or 0; mutable, under the monitor
} mutex;

typedef struct {
    uint64_t broadcasts; // guard: monitor
} condition;

static pthread_mutex_t monitor = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int running, unseen_failures; // guard: monitor
static bool main_is_waiting;         // guard: monitor
static int doorbell, finalizers_due; // set at the start

static void enter(interp *t) { lull_mutex_lock(t->gc, &monitor); }
static void leave(void) { pthread_mutex_unlock(&monitor); }

static void announce_and_leave(void) {
    pthread_cond_broadcast(&changed);
    if (main_is_waiting) eventfd_write(doorbell, 1);
    main_is_waiting = false;
    leave();
}

static void *poll_natively(void *timeout) {
    struct pollfd events[] = {{.fd = doorbell, .events = POLLIN}, {.fd = finalizers_due, .events = POLLIN}};
    if (ppoll(events, 2, timeout, NULL) > 0 && events[0].revents) eventfd_read(doorbell, &(eventfd_t){0});
    return NULL;
}

// GC: the main thread's event loop, one turn of it. With lull_join or lull_sleep_ns, finalizers would wait too.
static void serve_finalizers(interp *t, struct timespec *timeout) {
    lull_call_native(t->gc, poll_natively, timeout);
    lull_finalizers_run(t->gc);
}

// Called in the monitor, in a loop. It may return early.
static void await_change(interp *t) {
    if (!t->is_main) {
        lull_cond_wait(t->gc, &changed, &monitor);
        return;
    }
    main_is_waiting = true;
    leave();
    serve_finalizers(t, NULL);
    enter(t);
    main_is_waiting = false;
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sleep_for(interp *t, double seconds) {
    double deadline = clock_seconds() + seconds;
    do {
        int64_t ns = (int64_t)(fmin(seconds, 0.5) * 1e9);
        if (t->is_main)
            serve_finalizers(t, &(struct timespec){.tv_nsec = ns});
        else
            lull_sleep_ns(t->gc, ns);
    } while ((seconds = deadline - clock_seconds()) > 0);
}

static thread *make_thread(interp *t, value procedure) {
    thread *fresh = allocate(t, runtime.record, sizeof *fresh);
    *fresh = (thread){.outcome = procedure, .stack_limit = t->stack_limit};
    return fresh;
}

static void run_thread(interp *t, value object) {
    thread *self = untag(object);
    store(t, self, &self->outcome, run(t, load(&self->outcome)));
}

static void *thread_main(void *data) {
    thread *self = data;
    interp t;
    if (!interp_attach(&t, "scheme")) { // it cannot even free its handle
        fprintf(stderr, "scheme: cannot start a thread: %s\n", lull_last_error());
        exit(EXIT_FAILURE);
    }
    t.roots.thread = tag(THREAD, lull_handle_get(t.gc, self->handle));
    lull_handle_free(t.gc, self->handle);
    t.stack_limit = self->stack_limit;

    bool failed = !attempt(&t, run_thread, t.roots.thread);
    if (failed) {
        report(&t, "error in a thread: ");
        store(&t, self, &self->outcome, t.roots.raised);
    }
    enter(&t);
    self->done = true;
    self->failed = failed;
    unseen_failures += failed;
    announce_and_leave();
    interp_detach(&t);

    pthread_mutex_lock(&monitor); // GC: detached, so it may block as it likes
    running--;
    leave();
    return NULL;
}

PRIMITIVE(spawn, "spawn", 1, 1) {
    if (!is_procedure(arg[0])) fail_kind(t, CLOSURE, arg[0]);
    thread *child = make_thread(t, arg[0]);
    // GC: pthread_create's argument is no root, and this thread may drop the object before the child attaches.
    child->handle = checked(t, lull_handle_new(t->gc, child));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, C_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    enter(t);
    int error = running < MAX_THREADS ? pthread_create(&(pthread_t){0}, &attributes, thread_main, child) : EAGAIN;
    running += !error;
    leave();
    pthread_attr_destroy(&attributes);
    if (!error) return tag(THREAD, child);
    lull_handle_free(t->gc, child->handle);
    fail(t, "cannot start a thread: %s", error == EAGAIN ? "there are too many" : strerror(error));
}

PRIMITIVE(join, "thread-join", 1, 1) {
    thread *other = expect(t, THREAD, arg[0]);
    if (arg[0] == t->roots.thread) fail(t, "a thread cannot join itself");
    enter(t);
    while (!other->done) await_change(t);
    bool failed = other->failed;
    unseen_failures -= failed && !other->joined;
    other->joined = true;
    leave();
    if (failed) raise_value(t, load(&other->outcome));
    return load(&other->outcome);
}

PRIMITIVE(is_done, "thread-done?", 1, 1) {
    const thread *other = expect(t, THREAD, arg[0]);
    enter(t);
    bool done = other->done;
    leave();
    return boolean(done);
}

PRIMITIVE(current_thread, "current-thread", 0, 0) { return t->roots.thread; }
PRIMITIVE(current_time, "current-seconds", 0, 0) { return make_real(t, clock_seconds()); }
PRIMITIVE(sleep_seconds, "sleep", 1, 1) {
    double seconds = expect_number(t, arg[0]);
    if (!(seconds >= 0)) fail_on(t, "out of range:", arg[0]);
    sleep_for(t, seconds);
    return NOTHING;
}

// Called in the monitor, and leaves it.
static value acquire(interp *t, mutex *m) {
    value owner;
    while ((owner = load(&m->owner)) && owner != t->roots.thread && !((thread *)untag(owner))->done) await_change(t);
    if (!owner) store(t, m, &m->owner, t->roots.thread);
    leave();
    if (owner) fail(t, owner == t->roots.thread ? "this thread holds the mutex already" : "its holder has ended");
    return NOTHING;
}

static void release(interp *t, mutex *m) {
    if (load(&m->owner) != t->roots.thread) fail(t, "this thread does not hold the mutex");
    enter(t);
    store(t, m, &m->owner, 0);
    announce_and_leave();
}

PRIMITIVE(make_mutex, "make-mutex", 0, 0) { return tag(MUTEX, allocate(t, runtime.words, sizeof(mutex))); }
PRIMITIVE(mutex_lock, "mutex-lock!", 1, 1) {
    mutex *m = expect(t, MUTEX, arg[0]);
    enter(t);
    return acquire(t, m);
}
PRIMITIVE(mutex_unlock, "mutex-unlock!", 1, 1) {
    release(t, expect(t, MUTEX, arg[0]));
    return NOTHING;
}

PRIMITIVE(make_condition, "make-condition", 0, 0) {
    return tag(CONDITION, allocate(t, runtime.bytes, sizeof(condition)));
}
PRIMITIVE(condition_wait, "condition-wait!", 2, 2) {
    const condition *c = expect(t, CONDITION, arg[0]);
    mutex *m = expect(t, MUTEX, arg[1]);
    enter(t);
    uint64_t seen = c->broadcasts; // before the release, so that no broadcast after it is missed
    leave();
    release(t, m);
    enter(t);
    while (c->broadcasts == seen) await_change(t);
    return acquire(t, m);
}
PRIMITIVE(condition_broadcast, "condition-broadcast!", 1, 1) {
    condition *c = expect(t, CONDITION, arg[0]);
    enter(t);
    c->broadcasts++;
    announce_and_leave();
    return NOTHING;
}

void threads_install(interp *t) {
    t->is_main = true;
    t->roots.thread = tag(THREAD, make_thread(t, NOTHING));
    doorbell = eventfd(0, EFD_CLOEXEC);
    if (doorbell < 0) fail(t, "cannot make a descriptor: %s", strerror(errno));
    // GC: from now on, finalizers without LULL_FINALIZE_ANY_THREAD wait until this thread runs them.
    finalizers_due = lull_finalizers_fd(runtime.heap);
    if (finalizers_due < 0 || lull_finalizers_designate(t->gc) != LULL_OK) fail(t, "%s", lull_last_error());
}

// The program ends when the main thread does, or when any thread calls exit.
void finish_program(interp *t, int status) {
    interp_detach(t);
    pthread_mutex_lock(&monitor); // for good, so that only one thread gets to exit
    if (!status && unseen_failures) status = EXIT_FAILURE;
    // GC: a heap can be destroyed only when no thread uses it. Otherwise the process takes it along.
    if (t->is_main && !running) lull_heap_destroy(runtime.heap);
    if (has_lost_output) status = EXIT_FAILURE;
    if (fflush(NULL) != 0) {
        perror("scheme: cannot write the program's output");
        status = EXIT_FAILURE;
    }
    exit(status);
}

PRIMITIVE(exit_program, "exit", 0, 1) {
    value status = count ? arg[0] : TRUE;
    finish_program(t, status == TRUE ? 0 : status == FALSE ? 1 : (int)expect_index(t, status, 256));
}
