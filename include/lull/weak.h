/* Weak references.
 * Each is itself a heap object. They clear before finalizers run, and then read NULL. Like handles they
 * give back the word they were given; a word that is no reference never clears. */
#ifndef LULL_WEAK_H
#define LULL_WEAK_H

#include "base.h"

LULL_BEGIN_API

typedef struct lull_weak lull_weak;
lull_weak *lull_weak_new(lull_thread *self, void *target);
void *lull_weak_get(lull_thread *self, lull_weak *weak);
bool lull_weak_cleared(lull_thread *self, const lull_weak *weak); /* keeps nothing alive */

/* Keeps its value alive only while something else keeps its key alive. */
typedef struct lull_ephemeron lull_ephemeron;
lull_ephemeron *lull_ephemeron_new(lull_thread *self, void *key, void *value);
void *lull_ephemeron_key(lull_thread *self, lull_ephemeron *ephemeron);
void *lull_ephemeron_value(lull_thread *self, lull_ephemeron *ephemeron);
void lull_ephemeron_set_value(lull_thread *self, lull_ephemeron *ephemeron, void *value);
bool lull_ephemeron_cleared(lull_thread *self, const lull_ephemeron *ephemeron);

/* Late ones outlast finalization: they clear only when no finalizer keeps their target or key either. While a cycle is
 * deciding that, they read NULL but are not cleared; lull_weak_settle waits that out. */
lull_weak *lull_weak_new_late(lull_thread *self, void *target);
lull_ephemeron *lull_ephemeron_new_late(lull_thread *self, void *key, void *value);

/* Weak slots in the program's own objects, for a layout's trace or trace_entries to report. Lull stores 0 in one whose
 * referent is dead, and the call that does so returns true. Roots and value stacks hold them strongly.
 *
 * Write them with lull_store. Compare them with plain loads, but use or copy only what lull_weak_load gives. The word
 * is a reference or is no address at all, since an integer that points into a dead object would be cleared too. To make
 * a slot weak or strong, lull_weak_load it and store it again, with no safepoint between that and the change. One that
 * is only ever read by lull_weak_load may turn weak at any time. */
enum { LULL_WEAK_LATE = 1 }; /* as lull_weak_new_late */
bool lull_trace_weak(lull_tracer *tracer, const void *slot, unsigned flags);
/* Both slots are weak, and the value lives while the key is not 0 and lives. The flags and the result are the key's.
 * Load the value only after loading the key, or finding it equal to a reference that the thread holds. */
bool lull_trace_ephemeron(lull_tracer *tracer, const void *key_slot, const void *value_slot, unsigned flags);
/* The word, or 0 if its referent is dead. One that it gives stays in the slot until the thread's next safepoint. */
uintptr_t lull_weak_load(lull_thread *self, const void *slot);
/* A safepoint, which waits while a cycle is deciding what finalizers keep. A late slot may be given to lull_weak_load
 * only from then until the thread's next safepoint. */
void lull_weak_settle(lull_thread *self);

LULL_END_API

#endif
