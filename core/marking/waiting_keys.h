// Weak references and ephemerons as they lie in the heap, and the table of ephemerons that wait for
// their key to be marked. With it, chains settle in linear time in any order.
//
// Threads: the table changes only while the collector is the one active marker.
#ifndef LULL_CORE_MARKING_WAITING_KEYS_H
#define LULL_CORE_MARKING_WAITING_KEYS_H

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

enum { LULL_BUILT_IN_BUCKET_BITS = 8 };

// It works, more slowly, if it cannot grow.
typedef struct {
    lull_ephemeron **buckets;
    unsigned bucket_bits;
    size_t count;
    lull_ephemeron *built_in[1 << LULL_BUILT_IN_BUCKET_BITS];
} lull_waiting_keys;

void lull_waiting_keys_reset(lull_waiting_keys *table);
void lull_waiting_keys_add(lull_waiting_keys *table, lull_ephemeron *ephemeron);

// The first of a list that has every ephemeron with this key, among others.
lull_ephemeron *lull_waiting_keys_bucket(const lull_waiting_keys *table, size_t key);

// Spreads an object's offset over the top bits of a word.
static inline uint64_t lull_object_hash(size_t object) {
    uint64_t hash = object * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

#endif
