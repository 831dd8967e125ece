// Weak references and ephemerons as they lie in the heap.
#ifndef LULL_CORE_MARKING_WEAK_OBJECTS_H
#define LULL_CORE_MARKING_WEAK_OBJECTS_H

#include <lull/weak.h>
#include <stdatomic.h>

#define LULL_CLEARED (SIZE_MAX - 1)

// Beside an object in a referent. The second is on a late one while the collector marks for finalizers, if nothing else
// kept that object: it may be marked by now, though what it refers to is not.
enum { LULL_REFERENT_LATE = 1, LULL_REFERENT_IN_DOUBT = 2, LULL_REFERENT_FLAGS = 3 };

struct lull_weak {
    uintptr_t word; // as the program gave it; fixed
    // Its object, LULL_NO_OBJECT or LULL_CLEARED. Relaxed: a handshake follows every clearing and every doubt.
    // The end of a doubt is released, and a reader acquires, for the marks.
    _Atomic size_t referent;
};

struct lull_ephemeron {
    lull_weak key;
    lull_slot value;
    // Not NULL once a marker has set it aside in this cycle; then the next in its list, or itself for
    // the last. Relaxed: the grey pool's lock orders it.
    _Atomic(lull_ephemeron *) link;
};

static inline size_t lull_referent_flags(size_t referent) {
    return referent < LULL_CLEARED ? referent & LULL_REFERENT_FLAGS : 0;
}

static inline size_t lull_weak_referent(const lull_weak *weak) {
    size_t referent = atomic_load_explicit(&weak->referent, memory_order_relaxed);
    return referent - lull_referent_flags(referent);
}

static inline lull_ephemeron *lull_ephemeron_next(lull_ephemeron *ephemeron) {
    lull_ephemeron *next = atomic_load_explicit(&ephemeron->link, memory_order_relaxed);
    return next == ephemeron ? NULL : next;
}

static inline void lull_ephemeron_set_next(lull_ephemeron *ephemeron, lull_ephemeron *next) {
    atomic_store_explicit(&ephemeron->link, next ? next : ephemeron, memory_order_relaxed);
}

#endif
