// The registered finalizers, by object and by age. Whatever a finalizer keeps alive it keeps in a handle,
// so none of this is read in a pause.
//
// Threads: each shard has its own lock, which the collector holds for a few records at a time.
#ifndef LULL_CORE_WEAK_FINALIZER_TABLE_H
#define LULL_CORE_WEAK_FINALIZER_TABLE_H

#include <lull/finalizers.h>
#include <urcu/hlist.h>
#include <urcu/wfcqueue.h>

#include "base/list.h"
#include "core/marking/handles.h"
#include "core/marking/marker.h"

typedef struct {
    union {
        struct cds_list_head link;   // in its shard's young or old list, and then among the dead
        struct cds_wfcq_node queued; // once it is due
    };
    struct cds_hlist_node same_hash;
    size_t object;
    lull_finalizer fn;
    void *data;
    lull_handle *kept_data, *kept_object; // for LULL_FINALIZE_TRACE_DATA and LULL_FINALIZE_WITH_OBJECT
    unsigned flags;
    uint32_t epoch; // the low bits of the cycle that found it dead
} lull_finalizer_record;

enum { LULL_FINALIZER_SHARD_BITS = 6 };
enum { LULL_FINALIZER_SURVIVED = 1 << 16 }; // in the flags: a cycle has seen its object alive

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
    lull_memory *memory;
    lull_handles kept;
    _Atomic bool used; // relaxed: a flip comes before it matters
    lull_finalizer_shard shards[1 << LULL_FINALIZER_SHARD_BITS];
} lull_finalizer_table;

void lull_finalizer_table_init(lull_finalizer_table *table, lull_memory *memory);
void lull_finalizer_table_destroy(lull_finalizer_table *table);

// The cache belongs to table->kept.
lull_result lull_finalizer_table_add(lull_finalizer_table *table, lull_handle_cache *cache, lull_barrier *barrier,
                                     const lull_finalizer_record *wanted);
size_t lull_finalizer_table_cancel(lull_finalizer_table *table, lull_handle_cache *cache, lull_barrier *barrier,
                                   size_t object);

// Once marking has ended: moves the records of all condemned objects to dead.
void lull_finalizer_table_choose(lull_finalizer_table *table, struct cds_list_head *dead);

// Gives an active marker the objects of those that are finalized with theirs.
void lull_finalizers_keep_objects(struct cds_list_head *dead, lull_marker *marker);

// For a record that has run, or will not.
void lull_finalizer_record_free(lull_finalizer_record *record, lull_handle_cache *cache, lull_barrier *barrier);

#endif
