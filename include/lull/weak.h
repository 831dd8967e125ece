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

LULL_END_API

#endif
