// Small PHP programs, as the retains and releases that PHP makes for them. The benchmark times them and the
// tests compare their counters with PHP's.
#ifndef LULL_BENCH_COUNTED_PROGRAMS_H
#define LULL_BENCH_COUNTED_PROGRAMS_H

#include <lull/counted.h>
#include <stdlib.h>

typedef struct node {
    struct node *peer, *other;
} node;

#define NODE_LAYOUT \
    { .name = "node", .ref_words = LULL_REF(node, peer) | LULL_REF(node, other) }

static const lull_rc_class node_class = {.layout = NODE_LAYOUT};
static const lull_rc_class array_class = {.layout = {.name = "array", .flags = LULL_ALL_REFS}};

__attribute__((noreturn)) static inline void give_up(void) {
    fprintf(stderr, "%s\n", lull_last_error());
    abort();
}

static inline lull_rc *new_space(unsigned flags) {
    lull_rc *space;
    if (lull_rc_create(flags, &space) != LULL_OK) give_up();
    return space;
}

static inline void *new_object(lull_rc *space, const lull_rc_class *of, size_t size) {
    void *object = lull_rc_new(space, of, size);
    if (!object) give_up();
    return object;
}

static inline node *new_node(lull_rc *space, const lull_rc_class *of) { return new_object(space, of, sizeof(node)); }

static inline lull_rc_stats status_of(const lull_rc *space) {
    lull_rc_stats status;
    lull_rc_status(space, &status);
    return status;
}

// A post with an array of one comment, which points back. The array has PHP's least capacity, eight.
static inline void drop_posts(lull_rc *space, long count) {
    for (long i = 0; i < count; i++) {
        node *post = new_node(space, &node_class), *comment = new_node(space, &node_class);
        lull_rc_store(space, &comment->peer, post);
        void **comments = new_object(space, &array_class, 8 * sizeof *comments);
        lull_rc_move(space, &post->peer, comments);
        lull_rc_store(space, &comments[0], comment);
        lull_rc_release(space, comment);
        lull_rc_release(space, post);
    }
}

static inline void drop_pairs(lull_rc *space, const lull_rc_class *of, long count) {
    for (long i = 0; i < count; i++) {
        node *a = new_node(space, of), *b = new_node(space, of);
        lull_rc_store(space, &a->peer, b);
        lull_rc_store(space, &b->peer, a);
        lull_rc_release(space, a);
        lull_rc_release(space, b);
    }
}

// Objects that point at themselves, and at other, which may be NULL.
static inline void drop_loops(lull_rc *space, const lull_rc_class *of, node *other, long count) {
    for (long i = 0; i < count; i++) {
        node *loop = new_node(space, of);
        lull_rc_store(space, &loop->peer, loop);
        lull_rc_store(space, &loop->other, other);
        lull_rc_release(space, loop);
    }
}

// A doubly linked list, whose first node the caller holds. Building it buffers every node.
static inline node *new_chain(lull_rc *space, long length) {
    node *first = new_node(space, &node_class), *last = lull_rc_retain(first);
    for (long i = 1; i < length; i++) {
        node *added = new_node(space, &node_class);
        lull_rc_store(space, &added->other, last);
        lull_rc_store(space, &last->peer, added);
        lull_rc_release(space, last);
        last = added;
    }
    lull_rc_release(space, last);
    return first;
}

#endif
