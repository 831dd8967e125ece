// The registered finalizers. A thread appends them to batches of its own with no lock. The next cycle hands the dead
// ones on in their batch, and moves the rest to the index; a cancellation does that early.
//
// BATCH-SEALED: a thread adds to a batch only in the snapshot that it opened it in, and the collector takes only those
// of earlier ones. A record of the latest snapshot has an object that its thread held then, which survives the cycle.
//
// BATCH-FIRST: a record moves to the index under the table's lock, and both the collector and a cancellation look at
// the batches before the index. So neither misses one.
#ifndef LULL_CORE_WEAK_FINALIZER_TABLE_H
#define LULL_CORE_WEAK_FINALIZER_TABLE_H

#include "core/marking/marker.h"
#include "core/weak/finalizer_index.h"

typedef struct {
    lull_marking *marking; // fixed
    lull_handles kept;
    // Relaxed, both. The order of the latest batch that runs in reverse, by LULL_FINALIZE_ANY_THREAD: a thread that
    // must see it has been ordered after its maker by the program. Whether any ever had LULL_FINALIZE_AT_DESTROY.
    _Atomic uint64_t latest_orders[2];
    _Atomic bool runs_at_destroy;

    LULL_OWN_LINE lull_mutex lock;
    struct cds_list_head batches, judged; // guard: lock. The second is empty but while the collector chooses.
    uint64_t next_order;                  // guard: lock
    size_t stuck_count;                   // guard: lock
    lull_finalizer_index index;
} lull_finalizer_table;

// A thread's open batches, by kind. It starts zeroed.
typedef struct {
    struct lull_open_batch {
        lull_finalizer_batch *batch; // not to be touched after that snapshot
        uint64_t snapshot, order;
        unsigned count, capacity;
    } kinds[8];
} lull_open_batches;

void lull_finalizer_table_init(lull_finalizer_table *table, lull_marking *marking);
void lull_finalizer_table_destroy(lull_finalizer_table *table);

// The cache belongs to table->kept.
lull_result lull_finalizer_table_add(lull_finalizer_table *table, lull_open_batches *open, lull_handle_cache *cache,
                                     lull_barrier *barrier, size_t object, lull_finalizer fn, void *data,
                                     unsigned flags);
size_t lull_finalizer_table_cancel(lull_finalizer_table *table, lull_handle_cache *cache, lull_barrier *barrier,
                                   size_t object);
// For a managed thread that is about to detach.
void lull_finalizer_table_close(lull_finalizer_table *table, lull_open_batches *open);

// Once marking has ended: moves the records of all condemned objects to dead. At destroy, with no cycle running and no
// thread attached, it moves all with LULL_FINALIZE_AT_DESTROY instead.
void lull_finalizer_table_choose(lull_finalizer_table *table, bool at_destroy, struct cds_list_head *dead);
// Whether any that it chose is finalized with its object. An active marker, unless it is NULL, is given those objects.
bool lull_finalizers_keep_objects(lull_finalizer_table *table, struct cds_list_head *dead, lull_marker *marker);

#endif
