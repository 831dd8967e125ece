/* Threads.
 * A managed thread may touch slots and must poll. A native one does neither, but may use the other
 * bytes of objects that are kept alive. If any thread holds a lock across a safepoint, every thread
 * must wait for that lock in the native state. Hand a reference to a new thread in a handle. */
#ifndef LULL_THREADS_H
#define LULL_THREADS_H

#include <pthread.h>

#include "fast_path.h"

LULL_BEGIN_API

enum { LULL_PRECISE_ROOTS = 1 }; /* do not scan this thread's stack and registers */

typedef struct {
    const char *name;
    unsigned flags;
    /* Reports more roots, such as an interpreter's value stack, while the thread is at rest. It may
     * run on another thread, while other mutators run. It takes no lock. */
    void (*trace_roots)(void *data, lull_tracer *tracer);
    void *data;
} lull_thread_options;

/* A thread may be attached to several heaps, and is managed in one at a time: it attaches (else LULL_WRONG_STATE) or
 * turns managed only while it is native in all the others. A nested attach ignores options
 * and enters the managed state; its detach restores the state before. Exiting detaches a thread, after
 * the first round of pthread key destructors, which may still use it. One that exits after lull_native_enter
 * must have no frame pushed and nothing left for trace_roots to report. */
lull_result lull_attach(lull_heap *heap, const lull_thread_options *options, lull_thread **out);
void lull_detach(lull_thread *self);
lull_thread *lull_current(const lull_heap *heap); /* NULL when not attached */

void lull_safepoint_slow(lull_thread *self);
LULL_INLINE void lull_safepoint(lull_thread *self) {
    if (LULL_RARELY(lull_poll_word(self))) lull_safepoint_slow(self);
}

/* Runs fn in the native state, so that collections go on without this thread; data is a root meanwhile.
 * fn may come back by lull_call_managed, to any depth. It may throw, be cancelled or call pthread_exit:
 * the handlers outside the call then run managed. It must not longjmp out. */
void *lull_call_native(lull_thread *self, void *(*fn)(void *), void *data);
void *lull_call_managed(lull_thread *self, void *(*fn)(lull_thread *, void *), void *data);
/* The same as a pair, for threads with LULL_PRECISE_ROOTS. */
void lull_native_enter(lull_thread *self);
void lull_native_leave(lull_thread *self);
/* Blocking calls that wait in the native state. The last three are cancellation points, and a cancelled
 * thread's cleanup handlers run managed. Lull's own waits, as for a cycle, are not. */
int lull_mutex_lock(lull_thread *self, pthread_mutex_t *mutex);
int lull_cond_wait(lull_thread *self, pthread_cond_t *cond, pthread_mutex_t *mutex);
int lull_join(lull_thread *self, pthread_t thread, void **result);
void lull_sleep_ns(lull_thread *self, int64_t ns);

LULL_END_API

#endif
