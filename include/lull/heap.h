/* Heap. Several may exist in a process and share nothing. A child of fork may go on using them. */
#ifndef LULL_HEAP_H
#define LULL_HEAP_H

#include "base.h"

LULL_BEGIN_API

/* Zero means the default in every field. */
typedef struct {
    /* As for lull_configure. The variable LULL_SETTINGS is applied on top, but cannot change a mode or
     * generational that is named here. */
    const char *settings;
    /* A word is a reference when it points into an object as it stands, which covers low-bit tags, or
     * when (word & tag_mask) == tag and (word & address_mask) does, which covers NaN-boxing. Any other
     * word is ignored, whatever its bits. One past the end keeps an object only from a stack or a register. */
    uintptr_t tag_mask, tag, address_mask;
} lull_options;

lull_result lull_heap_create(const lull_options *options, lull_heap **out);
/* LULL_WRONG_STATE while a program thread is attached. Otherwise attaches the caller to run the queued
 * finalizers, then those with LULL_FINALIZE_AT_DESTROY, and the deferred frees. It drops other finalizers, joins the
 * service's threads and unmaps all. */
lull_result lull_heap_destroy(lull_heap *heap);

LULL_END_API

#endif
