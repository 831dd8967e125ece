#include "tests/support/mutators.h"

#include <unistd.h>

// Thousands of threads fit in any machine's address space, and a sanitizer's frames still fit the stack.
enum { STACK_BYTES = 512 * 1024 };

static void *run_mutator(void *argument) {
    mutator *own = argument;
    lull_thread *self;
    CHECK(lull_attach(own->heap, &own->options, &self) == LULL_OK);
    own->body(self, own);
    lull_detach(self);
    return NULL;
}

void mutator_start(mutator *own) {
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
    CHECK(pthread_create(&own->id, &attributes, run_mutator, own) == 0);
    pthread_attr_destroy(&attributes);
}

void mutator_join(lull_thread *self, mutator *own) { CHECK(lull_join(self, own->id, NULL) == 0); }

static void trace_gate(const void *object, lull_tracer *tracer) {
    gate *at = (gate *)object;
    at->reached = true;
    while (at->shut) usleep(100);
    lull_trace_slot(tracer, &at->behind);
}

gate *gate_new(lull_heap *heap, lull_thread *self) {
    gate *made =
        lull_alloc(self, define(heap, (lull_layout){.name = "gate", .flags = LULL_PRIVATE_SLOTS, .trace = trace_gate}),
                   sizeof *made);
    CHECK(made);
    return made;
}

uint64_t gate_start_cycle(lull_heap *heap, lull_thread *self, gate *at, collector_kind collector) {
    if (!collector.concurrent) return lull_collect(self);
    lull_disable(self); // so that the cycle at the gate is this one, and no earlier one
    at->reached = false;
    at->shut = true;
    uint64_t epoch = lull_schedule(heap);
    AWAIT(self, at->reached);
    lull_enable(self);
    return epoch;
}

void gate_open(gate *at) { at->shut = false; }
