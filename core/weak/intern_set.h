// Intern sets. A set is a heap object, but its members lie outside the heap, in intakes and buckets that no marker
// reads. So a member that dies young costs one append and one look at its side byte.
//
// SET-TOUCHED: a set that is young, or has a member that may be, is listed as touched. The collector prunes those after
// a young cycle's marking, and all after a full one's, before anything is marked again or freed. Only it merges
// buckets or moves members out of an intake, and a split moves them upwards, so none escapes a pruning that takes the
// intake first and then goes upwards.
//
// Threads: managed threads and the collector take a stripe's lock, and reach no safepoint under it. A lookup holds it
// from reading a member until it has kept it, so pruning needs no handshake.
//
// SET-PEEK: a hold of a stripe's lock is a section, unless it only reads tags and waits for nothing. A child of fork
// breaks the locks that were held so.
#ifndef LULL_CORE_WEAK_INTERN_SET_H
#define LULL_CORE_WEAK_INTERN_SET_H

#include "base/list.h"
#include "core/marking/barrier.h"
#include "core/weak/hash_order.h"
#include "core/weak/set_intake.h"

typedef struct {
    uint16_t *tags;                      // and then the members; NULL while it has no room
    uint32_t capacity, count, old_count; // the first old_count are known to be old
} lull_set_bucket;

typedef struct {
    _Atomic uint32_t is_locked;      // taken with acquire and given back with release; guards the rest
    lull_set_bucket *buckets;        // NULL until the first member
    size_t count, young_count;       // in the buckets; the second: those beyond their bucket's old ones
    uint32_t bucket_count, capacity; // of buckets
    lull_set_intake intake;
} lull_set_stripe;

struct lull_intern_set {
    lull_intern_options options; // fixed
    // Guard: the sets' lock. The flag's relaxed reads follow a stripe's lock, which the collector takes after it clears
    // the flag.
    struct cds_list_head link, touched_link;
    _Atomic bool is_touched;
    lull_set_stripe stripes[LULL_STRIPES];
};

// All of a heap's.
typedef struct {
    lull_marking *marking; // fixed
    lull_mutex lock;       // guards the rest; only the collector takes a set out of a list
    struct cds_list_head all, touched;
    struct cds_list_head unseen; // touched ones, while the collector prunes
} lull_intern_sets;

lull_result lull_intern_set_type_add(lull_types *types);
void lull_intern_sets_init(lull_intern_sets *sets, lull_marking *marking);
void lull_intern_sets_destroy(lull_intern_sets *sets);
void lull_intern_sets_after_fork(lull_intern_sets *sets);
// Fills a newborn set.
void lull_intern_sets_enrol(lull_intern_sets *sets, lull_intern_set *set, const lull_intern_options *options);

// The hash is mixed already. Each gives the member that equals key, which then survives the running cycle, or NULL. The
// second adds object if there is none, so its NULL means no memory.
void *lull_set_find(lull_intern_set *set, lull_barrier *barrier, uint64_t hash, const void *key, bool removes);
void *lull_set_add(lull_intern_sets *sets, lull_intern_set *set, lull_barrier *barrier, uint64_t hash, const void *key,
                   void *object);
void *lull_set_next(lull_intern_set *set, lull_barrier *barrier, lull_cursor *cursor);
size_t lull_set_count(lull_intern_set *set);

// For the collector, once marking has ended. If it may mark again, condemned sets are pruned too.
void lull_intern_sets_prune(lull_intern_sets *sets, bool marks_again);
// Once no more marks can come: frees the buckets of the sets that are about to be swept.
void lull_intern_sets_free_dead(lull_intern_sets *sets);

#endif
