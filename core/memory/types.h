// The type table. Types are only ever added, so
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
    LULL_TABLE_TYPE, // these three: see striped_table.h
    LULL_TABLE_NODE_TYPE,
    LULL_TABLE_ENTRY_TYPE,
    LULL_MAX_TYPES = 1 << 17,
};

// In the side byte of a young object whose type has a trace callback: see BARRIER-OWN. Marking drops it.
enum { LULL_SIDE_CALLBACK = 0x40 };

struct lull_type_info {
    lull_layout layout;
    uint32_t id;
    bool reports_roots; // its callback reports a stack, which no barrier sees; set before its first object
    _Atomic uint32_t bins[LULL_SIZE_CLASSES]; // see bins.h
    char name[];
};

typedef struct {
    lull_mutex lock;        // held to add one
    lull_type_info **by_id; // entries below count are fixed
    _Atomic uint32_t count; // stored with release and loaded with acquire, for the entries
} lull_types;

// Also defines the collector's own types.
lull_result lull_types_init(lull_types *types);
void lull_types_destroy(lull_types *types);
lull_result lull_types_add(lull_types *types, const lull_layout *layout, lull_type *out);

static inline uint32_t lull_types_count(const lull_types *types) {
    return atomic_load_explicit(&types->count, memory_order_acquire);
}

// NULL if there is none.
static inline lull_type_info *lull_types_find(const lull_types *types, lull_type type) {
    return type.id < lull_types_count(types) ? types->by_id[type.id] : NULL;
}

static inline bool lull_type_is_leaf(const lull_type_info *type) {
    return type->id != LULL_EPHEMERON_TYPE && lull_layout_is_leaf(&type->layout);
}

#endif
