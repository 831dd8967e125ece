// Objects that can tell whether they were freed, and measures of what a cycle kept.
#ifndef LULL_TESTS_SUPPORT_NODES_H
#define LULL_TESTS_SUPPORT_NODES_H

#include "base/clock.h"
#include "collectors.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)

typedef struct node {
    struct node *next, *other;
    uint64_t id, checksum; // a cell that was poisoned, zeroed or reused has the wrong pair
} node;
#define NODE_BYTES ((int64_t)sizeof(node))

lull_type define(lull_heap *heap, lull_layout layout);
lull_type node_type(lull_heap *heap);
lull_type array_type(lull_heap *heap);
lull_type bytes_type(lull_heap *heap);

node *node_new(lull_thread *self, lull_type type, uint64_t id);
bool node_intact(const node *object, uint64_t id);

// Ids run from length - 1 at the head down to 0.
node *list_new(lull_thread *self, lull_type type, size_t length);
bool list_intact(const node *head, size_t length);

// Allocates nodes and drops them. That overwrites the cells that the last cycle freed.
void litter(lull_thread *self, lull_type type, size_t count);

lull_stats stats_of(const lull_heap *heap);
lull_cycle_info last_cycle(const lull_heap *heap);
uint64_t delay_count(const lull_heap *heap, lull_delay_kind kind);

// What an object adds to the byte counts: its cell or, if it is large, its blocks.
int64_t counted_bytes(const lull_heap *heap, const void *object);

// Runs a full cycle. The bytes that it found alive.
int64_t live_bytes(lull_heap *heap, lull_thread *self);

// Declares `type name[count]`, zeroed, as a frame of roots until the end of its block.
#define ROOTS(self, type, name, count)                                                  \
    type name[count] = {0};                                                             \
    __attribute__((cleanup(roots_end))) scoped_frame name##_scope = {.thread = (self)}; \
    lull_frame_push(self, &name##_scope.frame, name, count)

typedef struct {
    lull_thread *thread;
    lull_frame frame;
} scoped_frame;
static inline void roots_end(scoped_frame *scope) { lull_frame_pop(scope->thread, &scope->frame); }

#endif
