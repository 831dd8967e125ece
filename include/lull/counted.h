/* Counted objects: freed at count zero, cycles found by trial deletion. One thread at a time. */
#ifndef LULL_COUNTED_H
#define LULL_COUNTED_H

#include "objects.h"

LULL_BEGIN_API

typedef struct lull_rc lull_rc;
enum { LULL_RC_GENERATIONAL = 1 }; /* ordinary runs do not walk objects that have survived before */

typedef struct {
    lull_layout layout; /* its slots hold NULL or counted objects of the same space */
    bool not_collectable;
    void (*destructor)(lull_rc *space, void *object);
} lull_rc_class;

lull_result lull_rc_create(unsigned flags, lull_rc **out);
void lull_rc_destroy(lull_rc *space);
void *lull_rc_new(lull_rc *space, const lull_rc_class *of, size_t size); /* zeroed, with count 1 */
void *lull_rc_retain(void *object);
void lull_rc_release(lull_rc *space, void *object);
void lull_rc_store(lull_rc *space, void *slot, void *value); /* retains value, then releases the old one */
void lull_rc_move(lull_rc *space, void *slot, void *value);  /* takes over the caller's reference */
uint64_t lull_rc_collect_cycles(lull_rc *space);             /* always finds every dead cycle */
void lull_rc_set_enabled(lull_rc *space, bool enabled);

typedef struct {
    bool running, is_protected, full;
    uint64_t runs, collected, threshold, buffer_size, roots;
    int64_t application_ns, collector_ns, destructor_ns, free_ns;
    int64_t used_bytes, peak_bytes, buffer_bytes;
} lull_rc_stats;
void lull_rc_status(const lull_rc *space, lull_rc_stats *out);

LULL_END_API

#endif
