// Vectors whose slots are in malloc memory, which is replaced while trace callbacks may be reading it.
#include <stdlib.h>
#include <string.h>

#include "stress/driver/scenario.h"

enum { MOST_SLOTS = 600 };
#define IN_USE UINT64_C(0x1105e1105e1105e)

typedef struct {
    uint64_t state;
    size_t count;
    lull_slot slots[];
} buffer;

typedef struct {
    uint64_t stamp;
    _Atomic(buffer *) storage; // stores release, and the trace acquires
} vector;

static lull_type vector_type;
static _Atomic int64_t unreleased; // relaxed: read when all is quiet

static int64_t buffer_bytes(size_t slots) { return (int64_t)(sizeof(buffer) + slots * sizeof(lull_slot)); }

static void trace_vector(const void *object, lull_tracer *tracer) {
    const buffer *storage = atomic_load_explicit(&((const vector *)object)->storage, memory_order_acquire);
    if (!storage) return;
    lull_trace_slots(tracer, storage->slots, storage->count);
    REQUIRE(storage->state == IN_USE, "a buffer was released while a trace callback was reading it");
}

static void release_buffer(void *memory) {
    buffer *storage = memory;
    REQUIRE(storage->state == IN_USE, "a buffer was released twice");
    explicit_bzero(storage, (size_t)buffer_bytes(storage->count));
    free(storage);
    atomic_fetch_sub_explicit(&unreleased, 1, memory_order_relaxed);
}

static buffer *buffer_of(const record *owner) { return (buffer *)((char *)owner->slots - offsetof(buffer, slots)); }

static void resize(mutator *m, record *owner) {
    size_t slots = 1 + below(m, one_in(m, 8) ? MOST_SLOTS : 12);
    buffer *fresh = must_allocate((size_t)buffer_bytes(slots));
    value *edges = must_allocate(slots * sizeof *edges);
    *fresh = (buffer){IN_USE, slots};
    atomic_fetch_add_explicit(&unreleased, 1, memory_order_relaxed);

    pthread_mutex_lock(&owner->lock);
    int64_t growth = buffer_bytes(slots) - (owner->slots ? buffer_bytes(owner->count) : 0);
    for (size_t i = 0; i < owner->count; i++) {
        value element = slot_read(m->self, owner, i);
        if (i < slots) {
            edges[i] = element;
            fresh->slots[i] = element.word;
        } else if (element.word) {
            hold(m, any_register(m), element);
            slot_write(m->self, owner, i, (value){0});
        }
    }
    atomic_store_explicit(&((vector *)owner->object)->storage, fresh, memory_order_release);
    if (owner->slots) lull_defer_free(m->self, buffer_of(owner), release_buffer);
    free(owner->edges);
    owner->slots = fresh->slots;
    owner->edges = edges;
    owner->count = slots;
    pthread_mutex_unlock(&owner->lock);
    lull_external_bytes_add(m->self, growth);
}

static void release_vector(lull_thread *self, record *owner) {
    lull_external_bytes_add(self, -buffer_bytes(owner->count));
    release_buffer(buffer_of(owner));
}

static const shape vector_shape = {.name = "vector", .use = resize, .release = release_vector};

static void step(mutator *m) {
    record *met = pick_holder(m);
    if (met->shape == &vector_shape) {
        resize(m, met);
        return;
    }
    vector *object = one_in(m, 2) ? allocate(m->self, vector_type, sizeof *object) : NULL;
    if (!object) return;
    record *made = record_new(m, &vector_shape, object, sizeof *object, NULL, 0);
    resize(m, made);
    slot_replace(m->self, made, any_slot(m), held(m, any_register(m)));
    publish(m, value_of(made));
}

static void begin_run(mutator *main) {
    (void)main;
    vector_type = define_type((lull_layout){.name = "vector", .trace = trace_vector});
}

static void check_all_released(mutator *main) {
    (void)main;
    lull_stats stats;
    lull_heap_stats(run.heap, &stats);
    REQUIRE(!stats.external_bytes, "an empty heap has %lld external bytes", (long long)stats.external_bytes);
    REQUIRE(!atomic_load_explicit(&unreleased, memory_order_relaxed), "a deferred free was never made");
}

SCENARIO(.name = "buffers", .summary = "outside buffers that grow and shrink under trace callbacks", .step = step,
         .period = 4, .at = {[RUN_BEGINS] = begin_run, [HEAP_IS_EMPTY] = check_all_released})
