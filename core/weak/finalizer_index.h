// The finalizers that have outlasted a cycle or a cancellation, by object and by age. Each is a batch of one.
//
// Threads: each shard has its own lock, which the collector holds for a few records at a time.
#ifndef LULL_CORE_WEAK_FINALIZER_INDEX_H
#define LULL_CORE_WEAK_FINALIZER_INDEX_H

#include "core/weak/finalizer_batch.h"

enum { LULL_FINALIZER_SHARD_BITS = 6 };

typedef struct {
    struct cds_hlist_head *heads; // NULL if there are none
    unsigned bits;
} lull_finalizer_buckets;

typedef struct {
    LULL_OWN_LINE lull_mutex lock; // guards the rest
    // A resize moves a few buckets at a time, so that no registration holds up a stop. Those of the former
    // ones below moved are empty.
    lull_finalizer_buckets buckets, former;
    size_t moved;
    size_t count;
    struct cds_list_head young, old; // young: not yet seen with a marked object
    struct cds_list_head unseen;     // while the collector chooses
} lull_finalizer_shard;

typedef struct {
    _Atomic bool used; // relaxed: the table's lock comes before it matters
    lull_finalizer_shard shards[1 << LULL_FINALIZER_SHARD_BITS];
} lull_finalizer_index;

void lull_finalizer_index_init(lull_finalizer_index *index);
void lull_finalizer_index_destroy(lull_finalizer_index *index);

// False if there is no memory.
bool lull_finalizer_index_add(lull_finalizer_index *index, lull_finalizer_batch *single);
// Moves the object's records to a list.
void lull_finalizer_index_take(lull_finalizer_index *index, size_t object, struct cds_list_head *to);
// Moves to dead the records of all condemned objects or, at destroy, all with LULL_FINALIZE_AT_DESTROY.
void lull_finalizer_index_choose(lull_finalizer_index *index, const lull_memory *memory, bool at_destroy,
                                 struct cds_list_head *dead);

#endif
