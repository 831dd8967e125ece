#include "threads/control/record_queue.h"

#include "base/race_window.h"

#include <stdlib.h>

void lull_record_queue_init(lull_record_queue *queue) {
    *queue = (lull_record_queue){0};
    __cds_wfcq_init(&queue->head, &queue->tail);
}

static cds_wfcq_head_ptr_t head_of(lull_record_queue *queue) { return (cds_wfcq_head_ptr_t){._h = &queue->head}; }

static lull_finalizer_batch *batch_of(struct cds_wfcq_node *node) {
    LULL_CHECK(node);
    return caa_container_of(node, lull_finalizer_batch, queued);
}

static void count_up(_Atomic size_t *count, size_t more, memory_order order) {
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + more, order);
}

size_t lull_record_queue_length(const lull_record_queue *queue) {
    return atomic_load_explicit(&queue->added, memory_order_acquire) -
           atomic_load_explicit(&queue->taken, memory_order_relaxed);
}

void lull_record_queue_add(lull_record_queue *queue, lull_finalizer_batch *batch) {
    size_t count = lull_batch_count(batch);
    cds_wfcq_node_init(&batch->queued);
    cds_wfcq_enqueue(head_of(queue), &queue->tail, &batch->queued);
    count_up(&queue->added, count, memory_order_release);
}

void lull_record_queue_move_all(lull_record_queue *from, lull_record_queue *to) {
    size_t length = lull_record_queue_length(from);
    __cds_wfcq_splice_blocking(head_of(to), &to->tail, head_of(from), &from->tail);
    count_up(&from->taken, length, memory_order_relaxed);
    count_up(&to->added, length, memory_order_release);
}

lull_finalizer_batch *lull_record_queue_first(lull_record_queue *queue) {
    return batch_of(__cds_wfcq_first_blocking(head_of(queue), &queue->tail));
}

// Only the last of a batch needs a section. A child of fork may find any other taken but not yet counted.
lull_finalizer_record lull_record_queue_take(lull_record_queue *queue, lull_ledger *ledger) {
    lull_finalizer_batch *batch = lull_record_queue_first(queue);
    size_t left = lull_batch_count(batch) - 1;
    lull_finalizer_record record = batch->records[left];
    if (!left) lull_section_enter();
    lull_batch_set_count(batch, left);
    LULL_RACE_WINDOW("finalizer taken");
    count_up(&queue->taken, 1, memory_order_relaxed);
    if (left) return record;
    lull_batch_free(batch_of(__cds_wfcq_dequeue_blocking(head_of(queue), &queue->tail)), ledger);
    lull_section_leave();
    return record;
}

void lull_record_queue_after_fork(lull_record_queue *queue) {
    size_t length = 0;
    struct cds_wfcq_node *node;
    __cds_wfcq_for_each_blocking(head_of(queue), &queue->tail, node) length += lull_batch_count(batch_of(node));
    atomic_store_explicit(&queue->taken, atomic_load_explicit(&queue->added, memory_order_relaxed) - length,
                          memory_order_relaxed);
}

void lull_record_queue_discard(lull_record_queue *queue) {
    for (struct cds_wfcq_node *node; (node = __cds_wfcq_dequeue_blocking(head_of(queue), &queue->tail));)
        free(batch_of(node));
    count_up(&queue->taken, lull_record_queue_length(queue), memory_order_relaxed);
}
