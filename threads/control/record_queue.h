// A queue of finalizer records. Its one consumer takes them with no lock, beside whoever is adding more.
#ifndef LULL_THREADS_CONTROL_RECORD_QUEUE_H
#define LULL_THREADS_CONTROL_RECORD_QUEUE_H

#include "core/weak/finalizer_batch.h"

// It must not move. Those who add to it hold one lock.
typedef struct {
    struct __cds_wfcq_head head;
    struct cds_wfcq_tail tail;
    // Stored with release and loaded with acquire, so the consumer sees the records that it counts. liburcu's own
    // barriers order them too, but not in C11's terms.
    _Atomic size_t added;
    _Atomic size_t taken; // relaxed: only the consumer writes it
} lull_record_queue;

void lull_record_queue_init(lull_record_queue *queue);
// Frees the records unrun, at teardown.
void lull_record_queue_discard(lull_record_queue *queue);
void lull_record_queue_after_fork(lull_record_queue *queue);

// The batch is not empty.
void lull_record_queue_add(lull_record_queue *queue, lull_finalizer_batch *batch);
// In constant time. The caller is the consumer of from.
void lull_record_queue_move_all(lull_record_queue *from, lull_record_queue *to);

// For the consumer, or under the adders' lock.
size_t lull_record_queue_length(const lull_record_queue *queue);

// For the consumer, which has seen that there is one.
lull_finalizer_batch *lull_record_queue_first(lull_record_queue *queue);
lull_finalizer_record lull_record_queue_take(lull_record_queue *queue, lull_ledger *ledger);

#endif
