// The designated thread, its tasks and its descriptor. A check on time is only ever a lower bound.
#include "tests/threads/services/fixture.h"

#include <poll.h>
#include <uv.h>

static bool is_readable(lull_heap *heap, int timeout_ms) {
    return poll(&(struct pollfd){.fd = lull_finalizers_fd(heap), .events = POLLIN}, 1, timeout_ms) == 1;
}

static void *await_readable(void *heap) {
    CHECK(is_readable(heap, -1));
    return NULL;
}

static void be_refused(lull_thread *self, mutator *own) {
    CHECK(lull_finalizers_available(own->heap));
    CHECK(lull_finalizers_designate(self) == LULL_WRONG_STATE && error_has("\"test\" is already designated"));
    CHECK(!lull_finalizers_run(self) && !lull_finalizers_drain(self));
}

static void designate_in_background(lull_thread *self, void *object, void *data) {
    CHECK(lull_finalizers_designate(self) == LULL_WRONG_STATE && error_has("background"));
    count_run(self, object, data);
}

PRECISE_TEST(main_thread, only_the_one_designated_thread_runs_its_queue, "") {
    tally own = tally_here(), any = tally_here();
    cr_assert_not(lull_finalizers_available(heap));
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
    cr_assert(lull_finalizers_designate(self) == LULL_WRONG_STATE && error_has("already designated"));
    drop_finalizable(heap, 5, count_run, &own, 0);
    drop_finalizable(heap, 3, designate_in_background, &any, LULL_FINALIZE_ANY_THREAD);
    lull_collect(self);
    mutator other = {.heap = heap, .body = be_refused};
    mutator_start(&other);
    mutator_join(self, &other);
    cr_assert(own.runs == 0 && any.runs == 3 && any.on_main == 0);
    cr_assert(lull_finalizers_run(self) == 5 && own.on_main == 5);
}

static void queue_and_leave(lull_thread *self, mutator *own) {
    CHECK(!lull_finalizers_designate(self));
    drop_finalizable(own->heap, 7, count_run, own->data, 0);
    lull_collect(self);
    CHECK(is_readable(own->heap, 0) && stats_of(own->heap).finalizers_queued == 7);
}

PRECISE_TEST(main_thread, its_queue_moves_to_the_background_when_it_detaches, "") {
    tally counts = tally_here();
    mutator first = {heap, queue_and_leave, &counts, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&first);
    mutator_join(self, &first);
    AWAIT(self, counts.runs == 7);
    cr_assert(!counts.on_main && !lull_finalizers_available(heap) && !is_readable(heap, 0));
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
}

PRECISE_TEST(main_thread, one_that_never_drains_costs_visible_memory_and_blocks_nobody, "") {
    enum { COUNT = 10000 };
    tally counts = tally_here();
    CHECK(!lull_finalizers_designate(self));
    drop_finalizable(heap, COUNT, count_run, &counts, LULL_FINALIZE_WITH_OBJECT);
    for (int i = 0; i < 5; i++) cr_assert_eq(live_bytes(heap, self), COUNT * NODE_BYTES);
    lull_stats queued = stats_of(heap);
    cr_assert(queued.finalizers_queued == COUNT && !queued.finalizers_run);
    cr_assert_eq(lull_finalizers_drain(self), COUNT);
    cr_assert_geq(queued.footprint_bytes - stats_of(heap).footprint_bytes, COUNT * 64);
}

PRECISE_TEST(main_thread, the_descriptor_is_readable_exactly_while_a_task_is_due,
             "finalizer_max_time_in_task=0 finalizer_min_time_between_tasks=3600s") {
    tally counts = tally_here();
    CHECK(!lull_finalizers_designate(self));
    cr_assert(!is_readable(heap, 0) && !lull_finalizers_run(self));
    drop_finalizable(heap, 350, count_run, &counts, 0);
    lull_collect(self);
    cr_assert(is_readable(heap, 0) && is_readable(heap, 0), "the first task is never delayed");
    CHECK(!lull_set_finalizer_batch_size(heap, 250));
    cr_assert_eq(lull_finalizers_run(self), 250, "one batch, even with no time");
    cr_assert(!is_readable(heap, 5) && !lull_finalizers_run(self));
    CHECK(!lull_set_finalizer_min_time_between_tasks_ns(heap, 0));
    cr_assert(is_readable(heap, 0));
    cr_assert_eq(lull_finalizers_drain(self), 100);
    cr_assert_not(is_readable(heap, 5));
}

// Kotlin/Native's vectors. Order within one cycle's list is unspecified, so a finalizer acts by its turn.
typedef struct {
    const char *settings;
    size_t lists[2], queues_at, queued, sleeps_at; // turns count from 1
    const char *expected;                          // each finalizer's list, and | after each task
} vector;

static struct {
    lull_heap *heap;
    const vector *vector;
    char log[32];
    size_t turn;
    int64_t woke_ns, next_ns;
} replay;

static void log_turn(lull_thread *self, void *object, void *list);

static void queue_list(lull_thread *self, size_t count, uintptr_t name) {
    drop_finalizable(replay.heap, count, log_turn, (void *)name, 0);
    lull_collect(self);
    AWAIT(self, stats_of(replay.heap).finalizers_queued >= count && last_cycle(replay.heap).finalized_ns);
}

static void log_turn(lull_thread *self, void *object, void *list) {
    (void)object;
    size_t length = strlen(replay.log);
    if (length && replay.log[length - 1] == '|') replay.next_ns = lull_now_ns();
    replay.log[length] = (char)(uintptr_t)list;
    CHECK(!is_readable(replay.heap, 0));
    if (++replay.turn == replay.vector->queues_at) queue_list(self, replay.vector->queued, 'b');
    if (replay.turn != replay.vector->sleeps_at) return;
    lull_sleep_ns(self, LULL_MS);
    replay.woke_ns = lull_now_ns();
    CHECK(!lull_set_finalizer_max_time_in_task_ns(replay.heap, 3600 * LULL_SECOND)); // for the next task
}

// Where a vector expects no break, the time allowed is long, so that a slow machine makes none.
static const vector vectors[] = {
    {"finalizer_max_time_in_task=3600s", {2, 2}, 0, 0, 0, "aabb|"},
    {"finalizer_max_time_in_task=3600s", {2, 0}, 1, 2, 0, "aabb|"},
    {"finalizer_batch_size=3 finalizer_max_time_in_task=1ms", {4, 0}, 0, 0, 2, "aaa|a|"},
    {"finalizer_batch_size=2 finalizer_max_time_in_task=1ms", {4, 0}, 1, 2, 1, "aa|aabb|"},
    {"finalizer_batch_size=3 finalizer_max_time_in_task=1ms", {2, 2}, 0, 0, 1, "aa|bb|"}, // a batch spans no lists
};

PRECISE_TEST(main_thread, follows_the_kotlin_vectors, "") {
    cr_assert(lull_finalizer_batch_size(heap) == 100 && lull_finalizer_max_time_in_task_ns(heap) == 5 * LULL_MS &&
              lull_finalizer_min_time_between_tasks_ns(heap) == 10 * LULL_MS);
    CHECK(!lull_finalizers_designate(self));
    for (const vector *each = vectors; each < vectors + sizeof vectors / sizeof *vectors; each++) {
        memset(&replay, 0, sizeof replay);
        replay.heap = heap;
        replay.vector = each;
        CHECK(!lull_configure(heap, each->settings));
        for (size_t i = 0; i < 2; i++) queue_list(self, each->lists[i], 'a' + i);
        while (stats_of(heap).finalizers_queued) {
            lull_call_native(self, await_readable, heap);
            cr_assert_gt(lull_finalizers_run(self), 0, "no wake-up is idle");
            replay.log[strlen(replay.log)] = '|';
        }
        cr_assert_str_eq(replay.log, each->expected);
        if (each->sleeps_at) cr_assert_geq(replay.next_ns - replay.woke_ns, 10 * LULL_MS);
    }
}

enum { LOOP_FINALIZERS = 3000 };

typedef struct {
    lull_thread *self;
    tally counts;
    size_t tasks, turns;
} loop_state;

static void *run_task(lull_thread *self, void *data) {
    CHECK(lull_finalizers_run(self) > 0);
    return data;
}

static void on_readable(uv_poll_t *watcher, int status, int events) {
    loop_state *state = watcher->loop->data;
    CHECK(status == 0 && events == UV_READABLE);
    lull_call_managed(state->self, run_task, NULL);
    state->tasks++;
    if (state->counts.runs == LOOP_FINALIZERS) uv_close((uv_handle_t *)watcher, NULL);
}

static void *run_loop(void *data) {
    uv_loop_t *loop = data;
    while (uv_run(loop, UV_RUN_ONCE)) ((loop_state *)loop->data)->turns++;
    return NULL;
}

static void drop_in_rounds(lull_thread *self, mutator *own) {
    for (int round = 0; round < 10; round++) {
        drop_finalizable(own->heap, LOOP_FINALIZERS / 10, count_run, own->data, 0);
        (round % 2 ? lull_collect : lull_collect_young)(self);
    }
}

PRECISE_TEST(main_thread, a_libuv_loop_serves_it_without_spinning,
             "finalizer_max_time_in_task=0 finalizer_min_time_between_tasks=1ms") {
    loop_state state = {.self = self, .counts = tally_here()};
    uv_loop_t loop;
    uv_poll_t watcher;
    CHECK(!lull_finalizers_designate(self) && !uv_loop_init(&loop));
    loop.data = &state;
    CHECK(!uv_poll_init(&loop, &watcher, lull_finalizers_fd(heap)));
    CHECK(!uv_poll_start(&watcher, UV_READABLE, on_readable));
    mutator other = {heap, drop_in_rounds, &state.counts, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    lull_call_native(self, run_loop, &loop);
    mutator_join(self, &other);
    cr_assert_eq(uv_loop_close(&loop), 0);
    cr_assert_eq(state.counts.on_main, LOOP_FINALIZERS);
    cr_assert(state.tasks >= LOOP_FINALIZERS / 100 && state.turns <= state.tasks);
}
