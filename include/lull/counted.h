/* Counted objects: freed at count zero, cycles found by trial deletion. One thread at a time. */
#ifndef LULL_COUNTED_H
#define LULL_COUNTED_H

#include <stdio.h>

#include "objects.h"

LULL_BEGIN_API

typedef struct lull_rc lull_rc;
enum {
    LULL_RC_GENERATIONAL = 1,   /* ordinary runs do not walk objects that have survived before */
    LULL_RC_START_DISABLED = 2, /* record no possible root until first enabled */
    LULL_RC_LIKE_PHP = 4,       /* only PHP's threshold starts a run, and a move makes no possible root */
};

/* A class stays in place, unchanged, for as long as it has objects. */
typedef struct {
    lull_layout layout;   /* its slots hold NULL or counted objects of the same space */
    bool not_collectable; /* never buffered or walked, so a cycle through it leaks */
    /* Runs at most once, with the slots intact. It may use the space freely, and must return. */
    void (*destructor)(lull_rc *space, void *object);
} lull_rc_class;

lull_result lull_rc_create(unsigned flags, lull_rc **out);
/* Runs the destructors still owed by the objects that exist at the call, then frees every object. */
void lull_rc_destroy(lull_rc *space);
/* Caps committed_bytes; 0, the default, is no cap. Releasing and collecting work at the cap. */
lull_result lull_rc_set_limit(lull_rc *space, int64_t bytes);

/* Zeroed, 16-byte aligned, with count 1. NULL for a bad class or when memory is out. Before it fails
 * for memory it collects cycles, as does lull_rc_weak_new, unless the space is disabled or like PHP. */
void *lull_rc_new(lull_rc *space, const lull_rc_class *of, size_t size);

/* What precedes each object, and what the inline paths call. Programs do not use these names themselves. */
typedef struct lull_rc_head {
    uint32_t count;
    uint16_t flags;
    uint16_t block_granules; /* how far back its block starts */
    union {
        size_t slot;
        struct lull_rc_head *next;
    };
} lull_rc_head;
typedef struct {
    uint16_t unnoticed; /* with any of these flags, a release that frees nothing only counts down */
} lull_rc_space_head;
#define LULL_RC_HEAD(object) ((lull_rc_head *)(object)-1)
__attribute__((cold, noreturn)) void lull_rc_overflow(const void *object);
void lull_rc_release_slow(lull_rc *space, void *object);

/* Both ignore NULL. A count that would pass UINT32_MAX aborts the program, naming the class. */
LULL_INLINE void *lull_rc_retain(void *object) {
    if (object && LULL_RARELY(++LULL_RC_HEAD(object)->count == 0)) lull_rc_overflow(object);
    return object;
}
LULL_INLINE void lull_rc_release(lull_rc *space, void *object) {
    if (!object) return;
    lull_rc_head *head = LULL_RC_HEAD(object);
    if (head->count > 1 && head->flags & ((const lull_rc_space_head *)space)->unnoticed)
        head->count--;
    else
        lull_rc_release_slow(space, object);
}
void lull_rc_store(lull_rc *space, void *slot, void *value); /* retains value, then releases the old one */
/* Takes over the caller's reference. In a space like PHP, that must not be all that keeps the slot's object alive. */
void lull_rc_move(lull_rc *space, void *slot, void *value);

/* A weak reference is itself a counted object: keep it in a slot, or release it. A target has only one,
 * which lull_rc_weak_new retains again. It clears after the target's destructor. */
typedef struct lull_rc_weak lull_rc_weak;
lull_rc_weak *lull_rc_weak_new(lull_rc *space, void *target);
void *lull_rc_weak_get(const lull_rc_weak *weak); /* borrowed, like a slot's value; NULL once cleared */

uint64_t lull_rc_collect_cycles(lull_rc *space); /* always finds every dead cycle */
void lull_rc_set_enabled(lull_rc *space, bool enabled);
bool lull_rc_enabled(const lull_rc *space);

/* Links with traced objects, through which chains and cycles are collected. A space links with one heap. From then on
 * only managed threads of that heap use or destroy it, until the heap is destroyed.
 *
 * A counted handle is a counted object that holds a traced one: keep it in a counted slot, or release it. A proxy is a
 * traced object that holds a counted one: keep it like any other. Both give NULL when memory is out, and read NULL as
 * NULL. */
typedef struct lull_rc_handle lull_rc_handle;
lull_rc_handle *lull_rc_handle_new(lull_thread *self, lull_rc *space, void *traced);
void *lull_rc_handle_get(lull_thread *self, const lull_rc_handle *handle);
typedef struct lull_rc_proxy lull_rc_proxy;
/* Retains counted. A safepoint, which also drains, and makes a mixed collection when one is due. */
lull_rc_proxy *lull_rc_proxy_new(lull_thread *self, lull_rc *space, void *counted);
void *lull_rc_proxy_retain(const lull_rc_proxy *proxy); /* a new reference to its object, while the space exists */
/* Both return how many dead proxies' objects they released, which is none inside a destructor. The first takes those
 * that cycles have found. The second is a safepoint: it waits for one or two full cycles that see through the space. */
size_t lull_rc_proxies_drain(lull_thread *self, lull_rc *space);
size_t lull_rc_collect_mixed(lull_thread *self, lull_rc *space);

typedef struct {
    bool running, is_protected, full;
    uint64_t runs, collected, threshold, buffer_size, roots;
    int64_t application_ns, collector_ns, destructor_ns, free_ns;
    int64_t used_bytes, peak_bytes, buffer_bytes;
    int64_t committed_bytes; /* all that the space has taken for objects and its own tables */
    uint64_t full_runs;      /* runs that stopped at no object for its age */
    uint64_t deferred_roots; /* possible roots that wait outside the buffer for a full run */
    uint64_t walked;         /* objects that all runs together have examined */
} lull_rc_stats;
void lull_rc_status(const lull_rc *space, lull_rc_stats *out);
void lull_rc_status_print(const lull_rc *space, FILE *to);

LULL_END_API

#endif
