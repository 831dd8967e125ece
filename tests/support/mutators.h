// More threads for a test, and ways to meet them at a chosen moment.
#ifndef LULL_TESTS_SUPPORT_MUTATORS_H
#define LULL_TESTS_SUPPORT_MUTATORS_H

#include "nodes.h"

#include <stdatomic.h>

// A thread that attaches, runs body and detaches. The caller fills in all but the id.
typedef struct mutator {
    lull_heap *heap;
    void (*body)(lull_thread *self, struct mutator *own);
    void *data;
    lull_thread_options options;
    pthread_t id;
} mutator;

void mutator_start(mutator *own);
void mutator_join(lull_thread *self, mutator *own);

// Waits in the native state. A condition that never holds runs into the test's timeout.
#define AWAIT(self, condition) \
    while (!(condition)) lull_sleep_ns(self, LULL_MS / 5)

// An object whose trace callback holds the marker until the test opens it. Meanwhile a concurrent
// cycle is surely marking, has scanned the roots, and has seen nothing that lies only behind the gate.
typedef struct {
    void *behind;
    atomic_bool shut, reached;
} gate;

gate *gate_new(lull_heap *heap, lull_thread *self);

// Starts a full cycle and returns its epoch. A concurrent one is then at the gate; any other is over.
uint64_t gate_start_cycle(lull_heap *heap, lull_thread *self, gate *at, collector_kind collector);
void gate_open(gate *at);

#endif
