// The queue of due finalizers keeps their order and their count, even beside an adder.
#include "threads/control/record_queue.h"
#include "tests/support/test.h"

#include <sched.h>

static lull_record_queue queue, other;

static void set_up(void) {
    lull_record_queue_init(&queue);
    lull_record_queue_init(&other);
}

TestSuite(record_queue, .init = set_up, .timeout = TEST_TIMEOUT_S);

// Records are numbered by their object, and come in batches of up to three.
static void add_range(lull_record_queue *to, size_t first, size_t end) {
    for (size_t count; first < end; first += count) {
        count = lull_least(end - first, (size_t)3);
        lull_finalizer_batch *batch = malloc(sizeof *batch + count * sizeof *batch->records);
        CHECK(batch);
        *batch = (lull_finalizer_batch){.count = (uint8_t)count};
        for (size_t i = 0; i < count; i++) batch->records[count - 1 - i] = (lull_finalizer_record){.object = first + i};
        lull_record_queue_add(to, batch);
    }
}

static void take_range(lull_record_queue *from, size_t first, size_t end) {
    static lull_ledger ledger;
    for (size_t number = first; number < end; number++) CHECK(lull_record_queue_take(from, &ledger).object == number);
}

Test(record_queue, records_leave_in_the_order_in_which_they_came) {
    cr_assert_eq(lull_record_queue_length(&queue), 0);
    add_range(&queue, 0, 5);
    take_range(&queue, 0, 2);
    add_range(&queue, 5, 7);
    cr_assert_eq(lull_record_queue_length(&queue), 5);
    take_range(&queue, 2, 7);
    cr_assert_eq(lull_record_queue_length(&queue), 0);
}

Test(record_queue, a_move_appends_and_leaves_both_queues_usable) {
    add_range(&queue, 0, 3);
    lull_record_queue_move_all(&other, &queue);
    cr_assert_eq(lull_record_queue_length(&queue), 3, "an empty queue added something");
    add_range(&other, 2, 6);
    take_range(&other, 2, 3);
    lull_record_queue_move_all(&other, &queue);
    cr_assert(lull_record_queue_length(&queue) == 6 && lull_record_queue_length(&other) == 0);
    add_range(&queue, 6, 8);
    add_range(&other, 20, 22);
    take_range(&queue, 0, 8);
    take_range(&other, 20, 22);
}

// Under ASan, a record that is not freed fails the suite.
Test(record_queue, discarding_empties_it) {
    add_range(&queue, 0, 100);
    lull_record_queue_discard(&queue);
    cr_assert_eq(lull_record_queue_length(&queue), 0);
    add_range(&queue, 100, 101);
    take_range(&queue, 100, 101);
}

enum { BATCH = 4, RECORDS = BATCH * SCALED(50000, 5000) };

static void *add_and_move(void *unused) {
    for (size_t first = 0; first < RECORDS; first += BATCH) {
        add_range(&queue, first, first + 1);
        add_range(&other, first + 1, first + BATCH);
        lull_record_queue_move_all(&other, &queue);
    }
    return unused;
}

Test(record_queue, the_consumer_can_take_whatever_it_counts_while_more_arrive) {
    pthread_t adder;
    cr_assert_eq(pthread_create(&adder, NULL, add_and_move, NULL), 0);
    for (size_t taken = 0, length; taken < RECORDS; taken += length) {
        length = lull_record_queue_length(&queue);
        if (!length) sched_yield();
        take_range(&queue, taken, taken + length);
    }
    cr_assert_eq(pthread_join(adder, NULL), 0);
    cr_assert_eq(lull_record_queue_length(&queue), 0);
}
