// The queue between the threads that record events and the one that delivers them.
//
// It is a fixed ring, since liburcu's queues are linked: a mutator would have to allocate each node, and
// nothing would bound them. One ring serves a whole heap, so a thread costs nothing however many there are.
//
// QUEUE-NEVER-WAITS: a writer gets a record or counts a drop. One that is preempted between claiming and
// publishing holds up only the reader.
#ifndef LULL_STATS_QUEUE_H
#define LULL_STATS_QUEUE_H

#include <lull/events.h>
#include <stdatomic.h>

#include "base/service.h"

enum {
    // This takes 4 MiB. Even when spans have used up their share, it has room for a pause of each of 4,096 threads.
    LULL_QUEUE_RECORDS = 16384,
    // A name of this length takes no more of a record than a cycle's figures do. A longer one is cut short.
    LULL_RECORD_NAME_BYTES = 128,
};

typedef struct lull_queue lull_queue;

typedef struct {
    _Alignas(64) _Atomic uint64_t published; // position + 1, once the rest is written
    uint64_t position;
    struct lull_track *track;
    uint64_t epoch;
    int64_t start_ns, end_ns;
    lull_event_kind kind;
    union {
        struct {
            lull_delay_kind kind;
            const char *cause; // a constant string
            int64_t core_wait_ns;
        } delay;
        lull_phase phase;
        struct {
            int64_t time_to_safepoint_ns;
            char last_thread[LULL_RECORD_NAME_BYTES];
        } stop;
        struct {
            lull_cycle_info info;
            int64_t target_bytes, trigger_bytes;
        } cycle;
        struct {
            int64_t core_wait_ns;
            char name[LULL_RECORD_NAME_BYTES];
        } span;
    };
} lull_record;

// NULL, with errno, when refused. reader, which may be NULL, is woken when a batch has built up.
lull_queue *lull_queue_create(lull_service *reader);
void lull_queue_destroy(lull_queue *queue);

// In a child of fork: drops the records that are waiting, which the parent delivers.
void lull_queue_after_fork(lull_queue *queue);

// For any thread. claim gives NULL, and counts a drop, when events of that kind have used up their share.
lull_record *lull_queue_claim(lull_queue *queue, lull_event_kind kind);
void lull_queue_publish(lull_queue *queue, lull_record *record);
uint64_t lull_queue_claimed(const lull_queue *queue);
uint64_t lull_queue_dropped(const lull_queue *queue);

// For the one reader. peek gives NULL when the next record is not published.
const lull_record *lull_queue_peek(lull_queue *queue);
void lull_queue_pop(lull_queue *queue);
uint64_t lull_queue_popped(const lull_queue *queue);
// True if the queue is empty. Then the next writer wakes the reader, and pays for the system call.
bool lull_queue_wake_at_next(lull_queue *queue);

#endif
