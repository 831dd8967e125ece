// Weak references and ephemerons as they lie in the heap.
#ifndef LULL_CORE_MARKING_WEAK_OBJECTS_H
#define LULL_CORE_MARKING_WEAK_OBJECTS_H

#include <lull/weak.h>
#include <stdatomic.h>

#define LULL_CLEARED (SIZE_MAX - 1)

struct lull_weak {
    uintptr_t word; // as the program gave it; fixed
    // Its object, LULL_NO_OBJECT or LULL_CLEARED. Relaxed: a handshake follows every clearing.
    _Atomic size_t referent;
};

struct lull_ephemeron {
    lull_weak key;
    lull_slot value;
    // Not NULL once a marker has set it aside in this cycle; then the next in its list, or itself for
    // the last. Relaxed: the grey pool's lock orders it.
    _Atomic(lull_ephemeron *) link;
};

static inline size_t lull_weak_referent(const lull_weak *weak) {
    return atomic_load_explicit(&weak->referent, memory_order_relaxed);
}

static inline lull_ephemeron *lull_ephemeron_next(lull_ephemeron *ephemeron) {
    lull_ephemeron *next = atomic_load_explicit(&ephemeron->link, memory_order_relaxed);
    return next == ephemeron ? NULL : next;
}

static inline void lull_ephemeron_set_next(lull_ephemeron *ephemeron, lull_ephemeron *next) {
    atomic_store_explicit(&ephemeron->link, next ? next : ephemeron, memory_order_relaxed);
}

#endif
