/* Finalizers: each runs at most once, in no set order unless asked, never inside a pause or an allocation. */
#ifndef LULL_FINALIZERS_H
#define LULL_FINALIZERS_H

#include "fast_path.h"

LULL_BEGIN_API

enum {
    LULL_FINALIZE_ANY_THREAD = 1,  /* on the background finalizer thread */
    LULL_FINALIZE_WITH_OBJECT = 2, /* gets the object and all it reaches, intact; otherwise NULL */
    LULL_FINALIZE_TRACE_DATA = 4,  /* data is a root until the finalizer has run */
    /* Of those that one cycle finds, and that have this flag and one queue, the last that was added runs first. */
    LULL_FINALIZE_IN_REVERSE = 8,
    LULL_FINALIZE_AT_DESTROY = 16, /* lull_heap_destroy runs it on its caller's thread, even if the object is alive */
};
typedef void (*lull_finalizer)(lull_thread *self, void *object, void *data);
lull_result lull_finalizer_add(lull_thread *self, void *object, lull_finalizer fn, void *data, unsigned flags);
size_t lull_finalizer_cancel(lull_thread *self, void *object); /* how many it removed; queued ones stay */

/* Finalizers queue for the designated thread, until it detaches. While there is none they run in the
 * background. run and drain return how many ran: 0 on another thread, or inside a finalizer. */
lull_result lull_finalizers_designate(lull_thread *self);
bool lull_finalizers_available(const lull_heap *heap);
int lull_finalizers_fd(lull_heap *heap);         /* readable while a task is due; poll it, never read it */
size_t lull_finalizers_run(lull_thread *self);   /* one task within the three finalizer settings */
size_t lull_finalizers_drain(lull_thread *self); /* all that are queued, now; see counted.md for chains */

/* Whether this thread is designated, has finalizers queued, and is not running them. It costs one load. */
LULL_INLINE bool lull_finalizers_due(lull_thread *self) {
    return __atomic_load_n(&LULL_HEAD(self)->finalizers_due, __ATOMIC_RELAXED);
}

LULL_END_API

#endif
