#include "stats/queue.h"

#include <sys/mman.h>

#include "base/check.h"

// The reader is woken each time that this many records have been written. Spans, which have the smallest share of the
// queue, can then fill three more batches before one is dropped.
enum { BATCH_RECORDS = LULL_QUEUE_RECORDS / 8 };

struct lull_queue {
    // claimed and sleeping are sequentially consistent, so that of a writer that claims and a reader that
    // falls asleep, at least one sees the other.
    _Alignas(64) _Atomic uint64_t claimed;
    _Atomic bool sleeping;
    _Atomic uint64_t dropped; // relaxed: only a count
    _Alignas(64) _Atomic uint64_t popped;
    lull_service *reader; // fixed
    lull_record records[LULL_QUEUE_RECORDS];
};

lull_queue *lull_queue_create(lull_service *reader) {
    // Populated, so that no writer meets a page fault.
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    lull_queue *queue = mmap(NULL, sizeof *queue, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (queue == MAP_FAILED) return NULL;
    queue->reader = reader;
    return queue;
}

void lull_queue_destroy(lull_queue *queue) { munmap(queue, sizeof *queue); }

// A flood of spans must not crowd out delays, nor delays the cycles that explain them.
static int64_t share_of(lull_event_kind kind) {
    if (kind == LULL_EVENT_SPAN) return LULL_QUEUE_RECORDS / 2;
    return kind == LULL_EVENT_DELAY ? LULL_QUEUE_RECORDS - BATCH_RECORDS : LULL_QUEUE_RECORDS;
}

lull_record *lull_queue_claim(lull_queue *queue, lull_event_kind kind) {
    uint64_t position = lull_queue_claimed(queue);
    do {
        // Signed, because the reader may have passed a stale position.
        if ((int64_t)(position - lull_queue_popped(queue)) >= share_of(kind)) {
            atomic_fetch_add_explicit(&queue->dropped, 1, memory_order_relaxed);
            return NULL;
        }
    } while (!atomic_compare_exchange_weak(&queue->claimed, &position, position + 1));
    lull_record *record = &queue->records[position % LULL_QUEUE_RECORDS];
    // The reader has finished with the last record in this place, so there is nobody to wait for.
    LULL_ASSERT_RULE("QUEUE-NEVER-WAITS", position - lull_queue_popped(queue) < LULL_QUEUE_RECORDS);
    record->position = position;
    record->kind = kind;
    return record;
}

void lull_queue_publish(lull_queue *queue, lull_record *record) {
    uint64_t count = record->position + 1;
    atomic_store_explicit(&record->published, count, memory_order_release); // pairs with lull_queue_peek
    bool due =
        count % BATCH_RECORDS == 0 || (atomic_load(&queue->sleeping) && atomic_exchange(&queue->sleeping, false));
    if (due && queue->reader) lull_service_wake(queue->reader);
}

void lull_queue_after_fork(lull_queue *queue) {
    atomic_store(&queue->popped, atomic_load(&queue->claimed));
    atomic_store(&queue->dropped, 0);
    atomic_store(&queue->sleeping, true);
}

uint64_t lull_queue_claimed(const lull_queue *queue) { return atomic_load(&queue->claimed); }

uint64_t lull_queue_dropped(const lull_queue *queue) {
    return atomic_load_explicit(&queue->dropped, memory_order_relaxed);
}

const lull_record *lull_queue_peek(lull_queue *queue) {
    uint64_t position = lull_queue_popped(queue);
    const lull_record *record = &queue->records[position % LULL_QUEUE_RECORDS];
    // Acquire: pairs with lull_queue_publish.
    return atomic_load_explicit(&record->published, memory_order_acquire) == position + 1 ? record : NULL;
}

void lull_queue_pop(lull_queue *queue) {
    // Release: pairs with lull_queue_popped, so a record is not rewritten while it is being read.
    atomic_store_explicit(&queue->popped, lull_queue_popped(queue) + 1, memory_order_release);
}

uint64_t lull_queue_popped(const lull_queue *queue) {
    return atomic_load_explicit(&queue->popped, memory_order_acquire); // pairs with lull_queue_pop
}

bool lull_queue_wake_at_next(lull_queue *queue) {
    atomic_store(&queue->sleeping, true);
    return lull_queue_claimed(queue) == lull_queue_popped(queue);
}
