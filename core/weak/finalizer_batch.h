// Finalizer records, and the batches in which they pass from a thread to the collector and on to a queue. Most objects
// with a finalizer die young, and then their records never move. Whatever a record keeps alive it keeps in a handle, so
// none of this is read in a pause.
#ifndef LULL_CORE_WEAK_FINALIZER_BATCH_H
#define LULL_CORE_WEAK_FINALIZER_BATCH_H

#include <lull/finalizers.h>
#include <urcu/hlist.h>
#include <urcu/wfcqueue.h>

#include "base/list.h"
#include "core/marking/handles.h"

// In place of a record's object.
#define LULL_RECORD_GONE LULL_NO_OBJECT      // it was cancelled, or has moved
#define LULL_RECORD_DUE (LULL_NO_OBJECT - 1) // its object is dead

typedef struct {
    size_t object;
    lull_finalizer fn;
    void *data;
    lull_handle *kept_data, *kept_object; // for LULL_FINALIZE_TRACE_DATA and LULL_FINALIZE_WITH_OBJECT
} lull_finalizer_record;

enum {
    LULL_MOST_BATCH_RECORDS = 128, // enough to hide a malloc and a lock
    // All records of a batch agree in these.
    LULL_BATCH_KIND = LULL_FINALIZE_ANY_THREAD | LULL_FINALIZE_IN_REVERSE | LULL_FINALIZE_AT_DESTROY,
    LULL_BATCH_SURVIVED = 32, // a cycle has seen its object alive
    LULL_BATCH_CLOSED = 64,   // its thread adds no more
    LULL_BATCH_STUCK = 128,   // some records are due, but there was no memory to move the others out
};

// Guard: whatever guards the list that it is in, but for count and the records above it.
typedef struct {
    union {
        struct cds_list_head link;   // in the table, and then among the dead
        struct cds_wfcq_node queued; // once it is due; the last record runs first
    };
    struct cds_hlist_node same_hash; // for a batch of one, in a shard
    uint64_t order;                  // of its first record, among those with LULL_FINALIZE_IN_REVERSE
    uint32_t epoch;        // the low bits of the snapshot that it was opened in, or of the cycle that found it dead
    _Atomic uint8_t count; // its thread stores with release and others load with acquire, for the records
    uint8_t first;         // those below this are gone
    uint8_t charges;       // how many records it counts as in the ledger
    uint8_t flags;
    lull_finalizer_record records[];
} lull_finalizer_batch;

// What a record may come to take: a batch of its own, malloc's word and a bucket.
enum { LULL_RECORD_BYTES = sizeof(lull_finalizer_batch) + sizeof(lull_finalizer_record) + 2 * sizeof(void *) };

static inline size_t lull_batch_count(const lull_finalizer_batch *batch) {
    return atomic_load_explicit(&batch->count, memory_order_acquire);
}

static inline void lull_batch_set_count(lull_finalizer_batch *batch, size_t count) {
    atomic_store_explicit(&batch->count, (uint8_t)count, memory_order_release);
}

void lull_batch_free(lull_finalizer_batch *batch, lull_ledger *ledger);
// Frees them unrun, at teardown.
void lull_batches_discard(struct cds_list_head *batches);
// Leaves the batches that run in reverse at the end of the list, the latest first.
void lull_batches_sort(struct cds_list_head *batches);

// For a record that has run, or will not.
static inline void lull_record_let_go(const lull_finalizer_record *record, lull_handle_cache *cache,
                                      lull_barrier *barrier) {
    if (record->kept_data) lull_handles_put(cache, barrier, record->kept_data);
    if (record->kept_object) lull_handles_put(cache, barrier, record->kept_object);
}

// No barrier: the object is about to be old, or the next cycle is full. Relaxed: the queue's lock publishes it.
static inline void lull_record_make_due(lull_finalizer_record *record, const lull_memory *memory) {
    if (record->kept_object)
        __atomic_store_n(&record->kept_object->word, (uintptr_t)memory->arena.base + record->object, __ATOMIC_RELAXED);
    record->object = LULL_RECORD_DUE;
}

#endif
