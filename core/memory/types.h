// The type table, and each type's shapes. Both are only ever added to, so readers need no lock.
#ifndef LULL_CORE_MEMORY_TYPES_H
#define LULL_CORE_MEMORY_TYPES_H

#include <lull/objects.h>
#include <stdatomic.h>

#include "base/lock.h"
#include "core/memory/layout.h"
#include "core/memory/ledger.h"
#include "core/memory/shape.h"

// Id 0 is no type, so that a zeroed lull_type is caught.
enum {
    LULL_WEAK_TYPE = 1,
    LULL_EPHEMERON_TYPE,
    LULL_TABLE_TYPE, // these three: see striped_table.h
    LULL_TABLE_NODE_TYPE,
    LULL_TABLE_ENTRY_TYPE,
    LULL_INTERN_SET_TYPE,
    LULL_FIRST_PROGRAM_TYPE,
    LULL_MAX_TYPES = 1 << 17,
};

struct lull_type_info {
    lull_layout layout;
    uint32_t id;
    bool reports_roots;           // its callback reports a stack, which no barrier sees; set before its first object
    _Atomic(lull_shape *) shapes; // stored with release under the table's lock, and loaded with acquire
    _Atomic int64_t old_bytes;    // in its marked objects, as of their last sweep; a relaxed counter
    char name[];
};

typedef struct {
    lull_ledger *ledger;
    lull_mutex lock;               // held to add a type or a shape
    lull_type_info **by_id;        // entries below count are fixed
    _Atomic uint32_t count;        // stored with release and loaded with acquire, for the entries
    struct lull_shape_slab *slabs; // guard: lock
    _Atomic bool may_share;        // some layout does; relaxed: a stop comes before it matters
} lull_types;

// Also defines the collector's own types.
lull_result lull_types_init(lull_types *types, lull_ledger *ledger);
void lull_types_destroy(lull_types *types);
lull_result lull_types_add(lull_types *types, const lull_layout *layout, lull_type *out);

// Makes it if need be. NULL when out of memory.
lull_shape *lull_types_shape(lull_types *types, lull_type_info *type, unsigned size_class);

static inline lull_shape *lull_first_shape(const lull_type_info *type) {
    return atomic_load_explicit(&type->shapes, memory_order_acquire);
}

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
