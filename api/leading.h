// Creating a led heap, and leading its cycles. See threads/control/leader.h.
#ifndef LULL_API_LEADING_H
#define LULL_API_LEADING_H

#include <lull/heap.h>

#include "threads/mutator/mutators.h"

// With a leader, the options must name mode=stop_the_world and generational=off.
lull_result lull_heap_create_led(const lull_options *options, const lull_leader *leader, lull_heap **out);

lull_mutators *lull_heap_mutators(lull_heap *heap);

// These are for one native thread at a time. The first ends the last cycle, if the collector has not.
void lull_heap_finish_cycle(lull_heap *heap);
// The rest follow it, in order. Only lull_heap_lead stops the world, and it starts no thread, so its caller may hold
// the loader's lock. It serves the inspections that are waiting and, if it collects, runs the pending cycle as far as
// its sweep.
void lull_heap_prepare_to_lead(lull_heap *heap);
void lull_heap_lead(lull_heap *heap, bool collects);
void lull_heap_hand_over_sweep(lull_heap *heap);

#endif
