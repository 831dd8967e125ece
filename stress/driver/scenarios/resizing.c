// A vector that has the only references to its elements while it grows and shrinks. It has no record, and lives for
// one step.
#include "stress/driver/scenario.h"

enum { ELEMENTS = 16, MOST_SLOTS = 40000 };

typedef struct {
    mutator *m;
    lull_slot *slots;
    size_t count;
    struct element {
        size_t index;
        value kept; // its word is 0 if the element is unused
    } elements[ELEMENTS];
    unsigned sightings;
} vector;

static lull_type vector_type;

static void keep(vector *v, lull_slot *slots) { hold(v->m, SCRATCH_2, (value){(uintptr_t)(v->slots = slots), NULL}); }

static void take_out(vector *v, struct element *taken) {
    if (!taken->kept.word) return;
    REQUIRE(v->slots[taken->index] == taken->kept.word, "slot %zu of a resized vector changed", taken->index);
    check_alive(taken->kept.target);
    publish(v->m, taken->kept);
    taken->kept = (value){0};
}

static void put_in(vector *v, struct element *put) {
    mutator *m = v->m;
    if (put->kept.word) return;
    value kept = one_in(m, 2) ? value_of(new_any(m)) : slot_replace(m->self, pick_holder(m), any_slot(m), (value){0});
    size_t index = below(m, v->count);
    if (v->slots[index]) return;
    lull_store_word(m->self, v->slots, &v->slots[index], kept.word);
    *put = (struct element){index, kept};
}

// What lies beyond a smaller size is left for lull_realloc to drop.
static void resize(vector *v, size_t count) {
    for (struct element *each = v->elements; each < v->elements + ELEMENTS; each++)
        if (each->index >= count) take_out(v, each);
    lull_slot *slots = lull_realloc(v->m->self, v->slots, count * sizeof *slots);
    if (!TRY(slots)) return;
    keep(v, slots);
    for (size_t i = v->count; i < count; i++) REQUIRE(!slots[i], "slot %zu that a vector grew by is not zero", i);
    v->count = count;
}

static void sight(lull_thread *self, void *object, void *data) {
    vector *v = data;
    v->sightings += object == v->slots;
    lull_safepoint(self);
}

static lull_slot *new_slots(mutator *m, size_t count) {
    if (one_in(m, 2)) return lull_try_alloc(m->self, vector_type, count * sizeof(lull_slot));
    size_t alignment = (size_t)1 << below(m, 13);
    lull_slot *slots = lull_alloc_aligned(m->self, vector_type, count * sizeof *slots, alignment);
    REQUIRE((uintptr_t)slots % alignment == 0, "%p is not aligned to %zu", (void *)slots, alignment);
    return slots;
}

static void step(mutator *m) {
    vector v = {.m = m, .count = 1 + below(m, 16)};
    keep(&v, new_slots(m, v.count));
    if (!TRY(v.slots)) return;
    REQUIRE(lull_object_type(run.heap, v.slots).id == vector_type.id, "a vector has another type");
    size_t most = one_in(m, 32) ? MOST_SLOTS : 200;
    for (size_t turns = below(m, 12); turns; turns--) {
        put_in(&v, &v.elements[below(m, ELEMENTS)]);
        if (one_in(m, 256)) lull_collect_young(m->self);
        resize(&v, one_in(m, 4) ? v.count + 1 + below(m, v.count / 4 + 1) : 1 + below(m, most));
    }
    if (one_in(m, 512) && TRY(lull_each_object(m->self, vector_type, sight, &v) == LULL_OK))
        REQUIRE(v.sightings == 1, "lull_each_object gave a live vector %u times", v.sightings);
    for (size_t i = 0; i < ELEMENTS; i++) take_out(&v, &v.elements[i]);
    if (one_in(m, 2)) lull_free(m->self, v.slots);
    keep(&v, NULL);
}

static void begin_run(mutator *main) {
    (void)main;
    vector_type = define_type((lull_layout){.name = "vector", .flags = LULL_ALL_REFS});
}

SCENARIO(.name = "resizing", .summary = "vectors that are aligned, grown, shrunk, listed and freed", .step = step,
         .period = 32, .at[RUN_BEGINS] = begin_run)
