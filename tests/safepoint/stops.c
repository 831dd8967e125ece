// A stop is real: it waits for every managed thread, and none runs inside it.
#include "tests/support/mistakes.h"
#include "tests/support/mutators.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    atomic_bool started, may_poll, finished;
} spinner;

static void spin(lull_thread *self, mutator *own) {
    spinner *state = own->data;
    state->started = true;
    while (!state->finished)
        if (state->may_poll) lull_safepoint(self);
}

COLLECTOR_TEST(stops, a_thread_that_only_polls_holds_up_nothing, "verify=on") {
    spinner state = {.may_poll = true};
    mutator other = {.heap = heap, .body = spin, .data = &state};
    mutator_start(&other);
    AWAIT(self, state.started);
    for (uint64_t epoch = 1; epoch <= 5; epoch++) cr_assert_eq(lull_collect(self), epoch);
    state.finished = true;
    mutator_join(self, &other);
    cr_assert_geq(delay_count(heap, LULL_DELAY_PAUSE), 5);
}

static void *watch_the_stop(void *argument) {
    mutator *laggard = argument;
    char line[1024] = "";
    while (!strstr(line, laggard->options.name)) CHECK(fgets(line, sizeof line, stdin));
    CHECK(stats_of(laggard->heap).runs == 0);
    ((spinner *)laggard->data)->may_poll = true;
    return NULL;
}

// Feeds standard error to standard input. Returns what standard error was.
static int loop_back_stderr(void) {
    int ends[2], saved = dup(STDERR_FILENO);
    CHECK(pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) >= 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    return saved;
}

static void collect_once(lull_thread *self, mutator *own) {
    (void)own;
    lull_collect(self);
}

COLLECTOR_TEST(stops, one_that_holds_nobody_up_is_not_named, "watchdog=1ms") {
    capture_stderr();
    uint64_t epoch = lull_schedule(heap);
    while (!lull_poll_word(self)) usleep(100);
    usleep(30000);
    cr_assert_str_empty(captured_stderr());
    lull_wait(self, epoch);
}

COLLECTOR_TEST(stops, a_thread_that_does_not_poll_is_waited_for_and_named, "verify=on watchdog=30ms") {
    spinner state = {0};
    mutator other = {.heap = heap, .body = spin, .data = &state, .options.name = "laggard"};
    mutator_start(&other);
    AWAIT(self, state.started);
    int saved = loop_back_stderr();
    mutator waiter = {.heap = heap, .body = collect_once};
    mutator_start(&waiter);
    lull_call_native(self, watch_the_stop, &other);
    mutator_join(self, &waiter);
    dup2(saved, STDERR_FILENO);
    state.finished = true;
    mutator_join(self, &other);

    lull_summary waits;
    lull_time_to_safepoint(heap, &waits);
    cr_assert_geq(waits.max_ns, 30 * LULL_MS);
    cr_assert_geq(last_cycle(heap).pauses[0].start_ns - last_cycle(heap).pauses[0].request_ns, 30 * LULL_MS);
}

enum { RUNNERS = 4 };

// A thread keeps the times of its recent visits to the managed state, and checks them against the
// pause of each cycle that ends.
enum { VISITS = 1 << 14 };

typedef struct {
    int64_t at_ns[VISITS];
    size_t count;
} visits;

static void *note_visit(lull_thread *self, void *argument) {
    (void)self;
    visits *seen = argument;
    seen->at_ns[seen->count++ % VISITS] = lull_now_ns();
    return NULL;
}

static void *visit_until_done(void *argument) {
    lull_heap *heap = argument;
    visits *seen = calloc(1, sizeof *seen);
    lull_cycle_info cycle = {0};
    for (uint64_t checked = 0; checked < 60;) {
        for (int i = 0; i < 8; i++) lull_call_managed(lull_current(heap), note_visit, seen);
        sched_yield();
        if (!lull_last_cycle(heap, &cycle) || cycle.epoch == checked) continue;
        checked = cycle.epoch;
        for (size_t i = 0; i < VISITS && i < seen->count; i++)
            CHECK(seen->at_ns[i] <= cycle.pauses[0].start_ns || seen->at_ns[i] >= cycle.pauses[0].end_ns);
    }
    free(seen);
    return NULL;
}

static void keep_reentering(lull_thread *self, mutator *own) { lull_call_native(self, visit_until_done, own->heap); }

COLLECTOR_TEST(stops, no_thread_comes_back_from_native_code_inside_a_pause, "verify=on regular_interval=0") {
    // A large root range makes the pause long enough for a thread to slip into.
    enum { SLOTS = SCALED(200000, 20000) };
    void **range = calloc(SLOTS, sizeof *range);
    cr_assert_eq(lull_roots_add(heap, range, SLOTS), LULL_OK);
    mutator runners[RUNNERS];
    for (int i = 0; i < RUNNERS; i++) {
        runners[i] = (mutator){.heap = heap, .body = keep_reentering};
        mutator_start(&runners[i]);
    }
    for (int i = 0; i < RUNNERS; i++) mutator_join(self, &runners[i]);
    cr_assert_eq(lull_roots_remove(heap, range), LULL_OK);
    free(range);
}

enum { RELINK_CYCLES = SCALED(30, 5) };

static node *reversed(lull_thread *self, node *list) {
    node *done = NULL;
    while (list) {
        node *rest = list->next;
        LULL_SET(self, list, next, done);
        done = list;
        list = rest;
        lull_safepoint(self);
    }
    return done;
}

static void relink(lull_thread *self, mutator *own) {
    lull_type type = *(lull_type *)own->data;
    node *list = list_new(self, type, 200);
    do {
        list = reversed(self, list);
        litter(self, type, 200);
        list = reversed(self, list);
        CHECK(list_intact(list, 200));
    } while (stats_of(own->heap).runs < RELINK_CYCLES);
}

COLLECTOR_TEST(stops, many_threads_relink_lists_through_back_to_back_cycles,
               "verify=on autotune=off target_heap_bytes=256K pause_on_target_heap_overflow=on") {
    enum { THREADS = 32 };
    lull_type type = node_type(heap);
    mutator threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        threads[i] = (mutator){.heap = heap, .body = relink, .data = &type};
        mutator_start(&threads[i]);
        lull_safepoint(self);
    }
    for (int i = 0; i < THREADS; i++) mutator_join(self, &threads[i]);
    cr_assert_geq(stats_of(heap).runs, RELINK_CYCLES);
}
