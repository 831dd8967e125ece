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

PRECISE_TEST(with_traced, a_cycle_through_both_kinds_stays_until_it_is_broken, "verify=on") {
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
