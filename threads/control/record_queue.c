#include "threads/control/record_queue.h"

#include <stdlib.h>

void lull_record_queue_init(lull_record_queue *queue) {
    *queue = (lull_record_queue){0};
    __cds_wfcq_init(&queue->head, &queue->tail);
}

static cds_wfcq_head_ptr_t head_of(lull_record_queue *queue) { return (cds_wfcq_head_ptr_t){._h = &queue->head}; }

static lull_finalizer_record *record_of(struct cds_wfcq_node *node) {
    LULL_CHECK(node);
    return caa_container_of(node, lull_finalizer_record, queued);
}

static void count_up(_Atomic size_t *count, size_t more, memory_order order) {
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + more, order);
}

size_t lull_record_queue_length(const lull_record_queue *queue) {
    return atomic_load_explicit(&queue->added, memory_order_acquire) -
           atomic_load_explicit(&queue->taken, memory_order_relaxed);
}

void lull_record_queue_add(lull_record_queue *queue, lull_finalizer_record *record) {
    cds_wfcq_node_init(&record->queued);
    cds_wfcq_enqueue(head_of(queue), &queue->tail, &record->queued);
    count_up(&queue->added, 1, memory_order_release);
}

void lull_record_queue_move_all(lull_record_queue *from, lull_record_queue *to) {
    size_t length = lull_record_queue_length(from);
    __cds_wfcq_splice_blocking(head_of(to), &to->tail, head_of(from), &from->tail);
    count_up(&from->taken, length, memory_order_relaxed);
    count_up(&to->added, length, memory_order_release);
}

const lull_finalizer_record *lull_record_queue_first(lull_record_queue *queue) {
    return record_of(__cds_wfcq_first_blocking(head_of(queue), &queue->tail));
}

lull_finalizer_record *lull_record_queue_take(lull_record_queue *queue) {
    LULL_SECTION();
    count_up(&queue->taken, 1, memory_order_relaxed);
    return record_of(__cds_wfcq_dequeue_blocking(head_of(queue), &queue->tail));
}

void lull_record_queue_discard(lull_record_queue *queue) {
    while (lull_record_queue_length(queue)) free(lull_record_queue_take(queue));
}
