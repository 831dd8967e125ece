// Objects of both kinds, for the tests of the links between them.
#ifndef LULL_TESTS_COUNTED_MIXED_H
#define LULL_TESTS_COUNTED_MIXED_H

#include "tests/counted/fixture.h"
#include "tests/support/collectors.h"

// A traced object. A counted node keeps a counted handle to one in other.
typedef struct {
    lull_rc_proxy *proxy;
    long value;
} traced;

static lull_thread *user; // of the space
static lull_type traced_type;

static inline void open_mixed(lull_heap *heap, lull_thread *self, unsigned flags) {
    user = self;
    space = new_space(flags);
    lull_layout layout = {.name = "traced", .ref_words = LULL_REF(traced, proxy)};
    cr_assert_eq(lull_type_define(heap, &layout, &traced_type), LULL_OK);
}

// A traced object with a proxy of counted, and the value 42.
static inline traced *new_owner(void *counted, size_t bytes) {
    lull_rc_proxy *proxy = lull_rc_proxy_new(user, space, counted);
    lull_frame frame;
    lull_frame_push(user, &frame, &proxy, 1);
    traced *owner = proxy ? lull_alloc(user, traced_type, bytes) : NULL;
    lull_frame_pop(user, &frame);
    if (!owner) give_up();
    *owner = (traced){proxy, 42};
    return owner;
}

static inline void hold(node *holder, traced *held) {
    lull_rc_handle *handle = lull_rc_handle_new(user, space, held);
    if (!handle) give_up();
    lull_rc_move(space, &holder->other, handle);
}

static inline traced *held_by(const node *holder) { return lull_rc_handle_get(user, (lull_rc_handle *)holder->other); }

// A counted and a traced object that hold each other. The caller has a reference to the first.
static inline node *new_mixed_pair(const lull_rc_class *of, size_t counted_bytes, size_t traced_bytes) {
    node *counted = new_object(space, of, counted_bytes);
    hold(counted, new_owner(counted, traced_bytes));
    return counted;
}

static inline node *new_small_pair(const lull_rc_class *of) { return new_mixed_pair(of, sizeof(node), sizeof(traced)); }

static inline bool leads_back(const node *counted) {
    const traced *held = held_by(counted);
    void *back = held && held->value == 42 ? lull_rc_proxy_retain(held->proxy) : NULL;
    lull_rc_release(space, back);
    return back == counted;
}

static inline lull_stats heap_stats(lull_heap *heap) {
    lull_stats stats;
    lull_heap_stats(heap, &stats);
    return stats;
}

#endif
