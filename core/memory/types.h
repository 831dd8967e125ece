// The type table. A kind is what the collector knows of a lull_type. Kinds are only ever added, so
// readers need no lock.
#ifndef LULL_CORE_MEMORY_TYPES_H
#define LULL_CORE_MEMORY_TYPES_H

#include "base/lock.h"
#include "core/memory/arena.h"
#include "core/memory/layout.h"
#include "core/memory/size_class.h"

// Id 0 is no type, so that a zeroed lull_type is caught.
enum {
    LULL_WEAK_TYPE = 1,
    LULL_EPHEMERON_TYPE,
    LULL_TABLE_TYPE, // these three: see table.h
    LULL_TABLE_NODE_TYPE,
    LULL_TABLE_ENTRY_TYPE,
    LULL_MAX_TYPES = 1 << 17,
};

struct lull_kind {
    lull_layout layout;
    uint32_t id;
    bool reports_roots; // its callback reports a stack, which no barrier sees; set before its first object
    _Atomic uint32_t bins[LULL_SIZE_CLASSES]; // see bins.h
    char name[];
};

typedef struct {
    pthread_mutex_t lock;   // held to add one
    lull_kind **by_id;      // entries below count are fixed
    _Atomic uint32_t count; // stored with release and loaded with acquire, for the entries
} lull_kinds;

// Also defines the collector's own kinds.
lull_result lull_kinds_init(lull_kinds *kinds);
void lull_kinds_destroy(lull_kinds *kinds);
lull_result lull_kinds_add(lull_kinds *kinds, const lull_layout *layout, lull_type *out);

static inline uint32_t lull_kinds_count(const lull_kinds *kinds) {
    return atomic_load_explicit(&kinds->count, memory_order_acquire);
}

// NULL if there is none.
static inline lull_kind *lull_kinds_find(const lull_kinds *kinds, lull_type type) {
    return type.id < lull_kinds_count(kinds) ? kinds->by_id[type.id] : NULL;
}

static inline bool lull_kind_is_leaf(const lull_kind *kind) {
    return kind->id != LULL_EPHEMERON_TYPE && lull_layout_is_leaf(&kind->layout);
}

#endif
