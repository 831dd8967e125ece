// pthread_cancel: a thread that is cancelled inside one of Lull's calls leaves the heap in working order.
#include "tests/support/mutators.h"

#include <unistd.h>

static void await_cancelled(lull_thread *self, const mutator *other) {
    void *result = NULL;
    CHECK(lull_join(self, other->id, &result) == 0 && result == PTHREAD_CANCELED);
}

// The request is pending from the start, so the first cancellation point acts on it.
static void collect_while_cancelled(lull_thread *self, mutator *own) {
    pthread_cancel(pthread_self());
    *(uint64_t *)own->data = lull_collect(self);
    pthread_testcancel();
}

PRECISE_TEST(cancel, waiting_for_a_cycle_is_no_cancellation_point, "verify=on") {
    uint64_t epoch = 0;
    mutator other = {.heap = heap, .body = collect_while_cancelled, .data = &epoch};
    mutator_start(&other);
    while (!stats_of(heap).running) usleep(100);
    usleep(10 * 1000); // this thread holds up the stop, so the other must wait
    await_cancelled(self, &other);
    cr_assert_eq(epoch, 1);
    cr_assert_eq(lull_collect(self), 2);
}

typedef struct {
    lull_thread *self;
    lull_type type;
    node *kept;
    bool survived;
} sleeper;

// It allocates, which only a managed thread may, and collects, which walks its frames.
static void clean_up(void *argument) {
    sleeper *state = argument;
    lull_collect(state->self);
    litter(state->self, state->type, 100);
    state->survived = node_intact(state->kept, 7);
}

static void sleep_while_cancelled(lull_thread *self, mutator *own) {
    sleeper *state = own->data;
    state->self = self;
    lull_frame frame;
    lull_frame_push(self, &frame, &state->kept, 1);
    state->kept = node_new(self, state->type, 7);
    pthread_cleanup_push(clean_up, state);
    pthread_cancel(pthread_self());
    lull_sleep_ns(self, LULL_SECOND);
    pthread_cleanup_pop(0);
    lull_frame_pop(self, &frame);
}

PRECISE_TEST(cancel, a_blocking_call_leaves_the_handlers_managed_and_with_their_roots, "verify=on") {
    sleeper state = {.type = node_type(heap)};
    mutator other = {.heap = heap, .body = sleep_while_cancelled, .data = &state, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    await_cancelled(self, &other);
    cr_assert(state.survived);
    cr_assert_eq(live_bytes(heap, self), 0);
}
