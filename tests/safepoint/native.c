// Collections go on without a thread that is in native code, and its objects wait for it.
#include "tests/support/mutators.h"

#include <errno.h>

static void collect_ten_times(lull_thread *self, mutator *own) {
    lull_type type = node_type(own->heap);
    for (int i = 0; i < 10; i++) {
        litter(self, type, 1000);
        i % 2 ? lull_collect(self) : lull_collect_young(self);
    }
}

static lull_heap *shared_heap;

// Returns only if the calling thread holds up no cycle.
static void *have_another_thread_collect(void *data) {
    uint64_t before = stats_of(shared_heap).runs;
    mutator collecting = {.heap = shared_heap, .body = collect_ten_times, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&collecting);
    CHECK(pthread_join(collecting.id, NULL) == 0);
    CHECK(stats_of(shared_heap).runs >= before + 10);
    return data;
}

COLLECTOR_TEST(native, a_long_call_holds_up_nobody_and_loses_no_local, "verify=on") {
    shared_heap = heap;
    node *list = list_new(self, node_type(heap), 10);
    cr_assert_eq(lull_call_native(self, have_another_thread_collect, &shared_heap), &shared_heap);
    cr_assert(list_intact(list, 10));
}

PRECISE_TEST(native, the_argument_is_a_root_for_the_length_of_the_call, "verify=on") {
    shared_heap = heap;
    node *list = lull_call_native(self, have_another_thread_collect, list_new(self, node_type(heap), 10));
    cr_assert(stats_of(heap).live_bytes == 10 * NODE_BYTES && list_intact(list, 10));
    cr_assert_eq(live_bytes(heap, self), 0);
}

PRECISE_TEST(native, enter_and_leave_keep_the_frames, "verify=on") {
    shared_heap = heap;
    ROOTS(self, node *, list, 1);
    list[0] = list_new(self, node_type(heap), 10);
    lull_native_enter(self);
    have_another_thread_collect(NULL);
    lull_native_leave(self);
    cr_assert(stats_of(heap).live_bytes == 10 * NODE_BYTES && list_intact(list[0], 10));
}

enum { DEPTH = 20 };
static void *native_level(void *outer);

// Each level's node is only a local of its own and the argument of the native call that it makes.
static void *managed_level(lull_thread *self, void *outer) {
    uint64_t depth = outer ? ((node *)outer)->id + 1 : 0;
    node *mine = node_new(self, node_type(shared_heap), depth);
    CHECK(lull_call_native(self, native_level, mine) == mine && node_intact(mine, depth));
    return outer;
}

static void *native_level(void *outer) {
    uint64_t depth = ((node *)outer)->id;
    if (depth < DEPTH) CHECK(lull_call_managed(lull_current(shared_heap), managed_level, outer) == outer);
    if (depth % 10 == 0) {
        have_another_thread_collect(NULL);
        CHECK(stats_of(shared_heap).live_bytes >= (int64_t)(depth + 1) * NODE_BYTES);
    }
    return outer;
}

COLLECTOR_TEST(native, regions_nest, "verify=on") {
    shared_heap = heap;
    managed_level(self, NULL);
}

PRECISE_TEST(native, regions_nest_with_precise_roots, "verify=on") {
    shared_heap = heap;
    managed_level(self, NULL);
}

static void *attach_inside(void *unused) {
    lull_thread *self;
    CHECK(lull_attach(shared_heap, NULL, &self) == LULL_OK);
    node *list = list_new(self, node_type(shared_heap), 10);
    lull_collect(self);
    CHECK(list_intact(list, 10));
    lull_detach(self);
    return have_another_thread_collect(unused);
}

COLLECTOR_TEST(native, a_nested_attach_is_managed_and_its_detach_is_native_again, "verify=on") {
    shared_heap = heap;
    node *list = list_new(self, node_type(heap), 10);
    lull_call_native(self, attach_inside, NULL);
    cr_assert(list_intact(list, 10));
}

COLLECTOR_TEST(native, a_join_lets_the_joined_thread_collect, "verify=on") {
    node *list = list_new(self, node_type(heap), 10);
    mutator collecting = {.heap = heap, .body = collect_ten_times};
    mutator_start(&collecting);
    mutator_join(self, &collecting);
    cr_assert(stats_of(heap).runs >= 10 && list_intact(list, 10));
}

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    int turn;
} rally;
enum { TURNS = 40 };

// Collects with the mutex held, while the other player waits for the mutex or for its turn.
static void play(lull_thread *self, rally *game, lull_type type, int parity) {
    for (int turn = parity; turn < TURNS; turn += 2) {
        node *mine = list_new(self, type, 3);
        CHECK(lull_mutex_lock(self, &game->mutex) == 0);
        while (game->turn != turn) CHECK(lull_cond_wait(self, &game->changed, &game->mutex) == 0);
        game->turn++;
        CHECK(pthread_cond_signal(&game->changed) == 0);
        lull_collect(self);
        CHECK(pthread_mutex_unlock(&game->mutex) == 0 && list_intact(mine, 3));
    }
}

static void play_second(lull_thread *self, mutator *own) { play(self, own->data, node_type(own->heap), 1); }

COLLECTOR_TEST(native, a_lock_may_be_held_across_a_collection, "verify=on") {
    rally game = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    mutator second = {.heap = heap, .body = play_second, .data = &game};
    mutator_start(&second);
    play(self, &game, node_type(heap), 0);
    mutator_join(self, &second);
    cr_assert_eq(game.turn, TURNS);
}

static void *fail_with_enoent(void *unused) {
    errno = ENOENT;
    return unused;
}

COLLECTOR_TEST(native, errno_survives_the_way_back, "regular_interval=0") {
    while (stats_of(heap).runs < 50) {
        errno = 0;
        lull_call_native(self, fail_with_enoent, NULL);
        CHECK(errno == ENOENT);
    }
}

COLLECTOR_TEST(native, a_sleep_lasts_through_collections, "regular_interval=1ms") {
    int64_t start = lull_now_ns();
    lull_sleep_ns(self, 20 * LULL_MS);
    cr_assert_geq(lull_now_ns() - start, 20 * LULL_MS);
    lull_sleep_ns(self, 0);
    lull_sleep_ns(self, -1);
}
