// Counted and traced objects that hold each other.
#include "tests/counted/fixture.h"
#include "tests/support/collectors.h"

typedef struct holder {
    struct holder *peer;
    lull_handle *traced;
} holder;

static lull_thread *main_thread;
static pthread_t main_id;

static void free_handle(lull_rc *in, void *object) {
    CHECK(in == space && pthread_equal(pthread_self(), main_id));
    lull_handle_free(main_thread, ((holder *)object)->traced);
}

static void release_owned(lull_thread *self, void *object, void *owned) {
    CHECK(self == main_thread && !object);
    lull_rc_release(space, owned);
}

static lull_type begin(lull_heap *heap, lull_thread *self) {
    main_thread = self;
    main_id = pthread_self();
    open_space();
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
    lull_type words;
    cr_assert_eq(lull_type_define(heap, &(lull_layout){.name = "words"}, &words), LULL_OK);
    return words;
}

// A counted object that holds a new traced one, which *watch then follows weakly.
static holder *new_holder(lull_thread *self, lull_type words, lull_handle **watch) {
    static const lull_rc_class of = {.layout.ref_words = LULL_REF(holder, peer), .destructor = free_handle};
    holder *counted = new_object(space, &of, sizeof *counted);
    long *traced = lull_alloc(self, words, sizeof *traced);
    *traced = 42;
    counted->traced = lull_handle_new(self, traced);
    *watch = lull_handle_new(self, lull_weak_new(self, traced));
    return counted;
}

static long *watched(lull_thread *self, const lull_handle *watch) {
    return lull_weak_get(self, lull_handle_get(self, watch));
}

PRECISE_TEST(with_traced, a_finalizer_releases_a_counted_object_which_frees_its_handle, "verify=on") {
    lull_type words = begin(heap, self);
    lull_handle *watch;
    holder *owned = new_holder(self, words, &watch);
    void *owner = lull_alloc(self, words, 8);
    cr_assert_eq(lull_finalizer_add(self, owner, release_owned, owned, 0), LULL_OK);
    lull_handle *root = lull_handle_new(self, owner);
    lull_collect(self);
    cr_assert_eq(lull_finalizers_drain(self), 0);

    lull_handle_free(self, root);
    lull_collect(self);
    cr_assert_eq(*watched(self, watch), 42);
    cr_assert_eq(lull_finalizers_drain(self), 1);
    EXPECT(used_bytes, 0);
    lull_collect(self);
    cr_assert_null(watched(self, watch));
    close_space();
}

PRECISE_TEST(with_traced, a_dead_counted_cycle_lets_go_of_its_traced_object, "verify=on") {
    lull_handle *watch;
    holder *loop = new_holder(self, begin(heap, self), &watch);
    lull_rc_store(space, &loop->peer, loop);
    lull_rc_release(space, loop);
    lull_collect(self);
    cr_assert_eq(*watched(self, watch), 42);
    cr_assert_eq(lull_rc_collect_cycles(space), 1);
    lull_collect(self);
    cr_assert_null(watched(self, watch));
    close_space();
}

PRECISE_TEST(with_traced, a_cycle_through_a_plain_handle_stays_until_it_is_broken, "verify=on") {
    lull_handle *watch;
    holder *counted = new_holder(self, begin(heap, self), &watch);
    cr_assert_eq(lull_finalizer_add(self, watched(self, watch), release_owned, lull_rc_retain(counted), 0), LULL_OK);
    lull_rc_release(space, counted);
    lull_collect(self);
    cr_assert_eq(lull_finalizers_drain(self), 0);
    cr_assert_eq(lull_rc_collect_cycles(space), 0);
    cr_assert_eq(*watched(self, watch), 42);

    lull_handle_set(self, counted->traced, NULL);
    lull_collect(self);
    cr_assert_eq(lull_finalizers_drain(self), 1);
    EXPECT(used_bytes, 0);
    close_space();
}

// ---- Dead chains ----

static lull_heap *link_heap;
static long links_freed;

static void free_link(lull_rc *in, void *object) {
    CHECK(in == space);
    lull_handle_free(lull_current(link_heap), ((holder *)object)->traced);
    __atomic_fetch_add(&links_freed, 1, __ATOMIC_RELAXED); // relaxed: only a count
}

static void release_link(lull_thread *self, void *object, void *link) {
    CHECK(self && !object);
    lull_rc_release(space, link);
}

static long freed_so_far(void) { return __atomic_load_n(&links_freed, __ATOMIC_RELAXED); }

// A plain traced object lies between each handle and the next finalizer's. Returns the root.
static lull_handle *new_handle_chain(lull_heap *heap, lull_thread *self, long length) {
    static const lull_rc_class of = {.destructor = free_link};
    link_heap = heap;
    open_space();
    lull_type type;
    cr_assert_eq(lull_type_define(heap, &(lull_layout){.name = "refs", .flags = LULL_ALL_REFS}, &type), LULL_OK);
    lull_handle *first = lull_handle_new(self, NULL);
    for (long i = 0; i < length; i++) {
        holder *link = new_object(space, &of, sizeof *link);
        link->traced = first;
        first = lull_handle_new(self, lull_alloc(self, type, 8));
        void *owner = lull_alloc(self, type, 8), *between = lull_handle_get(self, first);
        lull_store(self, between, between, owner);
        CHECK(lull_finalizer_add(self, owner, release_link, link, 0) == LULL_OK);
    }
    return first;
}

static uint64_t cycles_of(const lull_heap *heap) {
    lull_stats stats;
    lull_heap_stats(heap, &stats);
    return stats.runs;
}

enum { LINKS = 160, COLLECTIONS = LINKS / 16 };

PRECISE_TEST(with_traced, a_drain_after_a_collection_follows_a_chain, "regular_interval=off") {
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
    lull_handle_free(self, new_handle_chain(heap, self, LINKS));
    size_t ran = 0;
    for (int i = 0; i < COLLECTIONS; i++) {
        lull_collect(self);
        ran += lull_finalizers_drain(self);
    }
    cr_assert(ran == LINKS && freed_so_far() == LINKS);
    cr_assert_leq(cycles_of(heap), LINKS + 2 * COLLECTIONS);
    close_space();
}

PRECISE_TEST(with_traced, a_collection_follows_a_chain_of_background_finalizers, "regular_interval=off") {
    lull_handle_free(self, new_handle_chain(heap, self, LINKS));
    for (int i = 0; i < COLLECTIONS; i++) lull_collect(self);
    cr_assert_eq(freed_so_far(), LINKS);
    close_space();
}

PRECISE_TEST(with_traced, a_chain_is_not_followed_while_cycles_are_disabled, "") {
    lull_disable(self);
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
    lull_handle_free(self, new_handle_chain(heap, self, LINKS));
    for (int i = 0; i < 3; i++) {
        lull_collect(self);
        cr_assert_eq(lull_finalizers_drain(self), 1);
    }
    cr_assert_eq(cycles_of(heap), 3);
    close_space();
}

// The timer alone would free a link in an hour, so a failure is a timeout.
PRECISE_TEST(with_traced, an_idle_program_loses_its_dead_chain, "regular_interval=3600s") {
    cr_assert_eq(lull_finalizers_designate(self), LULL_OK);
    lull_handle *first = new_handle_chain(heap, self, 20);
    lull_collect(self);
    lull_handle_free(self, first);
    lull_schedule(heap);
    while (freed_so_far() < 20) {
        lull_sleep_ns(self, 1000000);
        lull_finalizers_run(self);
    }
    EXPECT(used_bytes, 0);
    close_space();
}
