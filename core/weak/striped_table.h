// The hash table under weak maps. All of it lies in the heap, so the marker needs to know
// nothing of it, and a young cycle sees only its young entries.
//
// A table is a fixed number of stripes, each a linear hash table: it splits or merges one bucket at a time,
// and keeps its buckets in the leaves of a radix tree. So no step grows with the table, and shrinking
// allocates nothing, which lets the collector do it.
//
// TABLE-PRIVATE: an entry in a table, and its ephemeron, are reached only under their stripe's lock.
// So the collector may free them in the cycle that unlinks them.
//
// Threads: managed threads and the collector take a stripe's lock, and reach no safepoint under it.
#ifndef LULL_CORE_WEAK_STRIPED_TABLE_H
#define LULL_CORE_WEAK_STRIPED_TABLE_H

#include "core/marking/barrier.h"
#include "core/weak/hash_order.h"

enum { LULL_TABLE_NODE_BITS = 5 }; // a node is the largest object that the inline path allocates

typedef struct {
    void *children[1 << LULL_TABLE_NODE_BITS]; // nodes or, in a leaf, the first entry of each bucket
} lull_table_node;

typedef struct {
    lull_mutex lock; // guards the rest, the stripe's root and all that is below it
    size_t count, buckets;
    unsigned height; // levels of nodes; with none, the root is the one bucket
} lull_stripe;

typedef struct {
    lull_stripe stripes[LULL_STRIPES];
    bool is_late; // fixed
    void *roots[LULL_STRIPES];
} lull_table;

typedef struct lull_table_entry {
    struct lull_table_entry *next;
    lull_table *table;    // NULL while it is in none
    lull_ephemeron *pair; // fixed
    uint64_t hash;        // fixed; its top bits choose the stripe and its low bits the bucket
} lull_table_entry;

// A locked stripe, and a slot in the bucket for a hash.
typedef struct {
    lull_barrier *barrier;
    lull_table *table;
    lull_stripe *stripe;
    void *holder, **slot;
} lull_table_place;

// Defines the types of the three structs above, in the order of their ids.
lull_result lull_table_types_add(lull_types *types);

// Fills a newborn table.
void lull_table_init(lull_table *table, bool is_late);
size_t lull_table_count(lull_table *table);

// The place is at the start of the bucket.
lull_table_place lull_table_lock(lull_barrier *barrier, lull_table *table, uint64_t hash);
static inline void lull_table_unlock(const lull_table_place *place) { lull_unlock(&place->stripe->lock); }

static inline lull_table_entry *lull_table_entry_at(const lull_table_place *place) { return lull_load(place->slot); }

static inline void lull_table_advance(lull_table_place *place) {
    lull_table_entry *entry = lull_table_entry_at(place);
    place->holder = entry;
    place->slot = (void **)&entry->next;
}

// After any of these three, the place is good only for growing and unlocking.
void lull_table_insert(lull_table_place *place, lull_table_entry *entry);
void lull_table_remove(lull_table_place *place);
// Splits a bucket or two if the stripe is crowded. True if it needs another node for that. spare may be NULL.
bool lull_table_grow(lull_table_place *place, lull_table_node *spare);

// For the collector, between the last marking of a cycle and its sweep, with mutators running: takes the
// entries whose weak reference it cleared out of their tables, and condemns them again.
void lull_tables_prune(lull_marking *marking);

#endif
