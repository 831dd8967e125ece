// The shared graph that every scenario mutates: its nodes, its roots and the ordinary steps.
#ifndef LULL_STRESS_DRIVER_GRAPH_H
#define LULL_STRESS_DRIVER_GRAPH_H

#include "stress/driver/mutator.h"

// nodes.c. Each maker is a safepoint, and gives NULL when memory is short.
void nodes_begin(void);
// lull_alloc, checked to be aligned, big enough and zeroed.
void *allocate(lull_thread *self, lull_type type, size_t bytes);
lull_handle *new_rooted(lull_thread *self, lull_type type, size_t bytes); // has no record, and does not fail
record *new_array(mutator *m, size_t slots);
record *new_root_array(mutator *m, size_t slots, lull_handle **handle); // does not fail
record *new_bytes(mutator *m, size_t payload_words);
record *new_node(mutator *m); // small, with any layout and at least one slot
record *new_any(mutator *m);  // that, or a leaf
void make_garbage(lull_thread *self, size_t bytes);

// roots.c: tables of roots of every kind, which last from begin to end.
void roots_begin(mutator *main);
void roots_end(mutator *main);
record *root_table(uint64_t choice);
bool root_table_is_on_a_stack(const record *table);

// graph.c. Neither of these two is a safepoint, and a holder is good until the next one.
record *pick_holder(mutator *m); // a short random walk from a root or a register
void publish(mutator *m, value published);
void graph_step(mutator *m);

#endif
