// Objects of every layout: a stamp, then slots, then a payload.
#include "stress/driver/graph.h"

enum { MASKED_TYPES = 4, TRACED_SLOTS = 3 };

static const size_t masked_slots[MASKED_TYPES] = {1, 2, 5, 63};
static lull_type masked_types[MASKED_TYPES], array_type, bytes_type, traced_type;
static const shape node = {.name = "node"}, array = {.name = "array"}, leaf = {.name = "leaf"},
                   traced = {.name = "traced node"};

static void trace_node(const void *object, lull_tracer *tracer) {
    const lull_slot *slots = (const lull_slot *)object + 1;
    lull_trace_slot(tracer, slots);
    lull_trace_slots(tracer, slots + 1, TRACED_SLOTS - 1);
}

void nodes_begin(void) {
    for (size_t i = 0; i < MASKED_TYPES; i++)
        masked_types[i] =
            define_type((lull_layout){.name = "node", .ref_words = UINT64_MAX >> (64 - masked_slots[i]) << 1});
    array_type = define_type((lull_layout){.name = "array", .flags = LULL_ALL_REFS, .first_ref = 1});
    bytes_type = define_type((lull_layout){.name = "leaf"});
    traced_type = define_type((lull_layout){.name = "traced node", .trace = trace_node});
}

void *allocate(lull_thread *self, lull_type type, size_t bytes) {
    uint64_t *object = lull_alloc(self, type, bytes);
    if (!accept_outcome(object, "lull_alloc")) return NULL;
    REQUIRE((uintptr_t)object % LULL_GRANULE_BYTES == 0 && lull_object_size(run.heap, object) >= bytes,
            "lull_alloc gave %p, of %zu bytes, for %zu", (void *)object, lull_object_size(run.heap, object), bytes);
    for (size_t i = 0; i < bytes / sizeof *object; i++)
        REQUIRE(!object[i], "word %zu of the new object at %p is not zero", i, (void *)object);
    return object;
}

lull_handle *new_rooted(lull_thread *self, lull_type type, size_t bytes) {
    void *object;
    lull_handle *handle;
    do object = allocate(self, type, bytes);
    while (!object);
    INSIST((handle = lull_handle_new(self, object)) != NULL);
    return handle;
}

static record *make(mutator *m, const shape *kind, lull_type type, size_t slots, size_t payload_words) {
    size_t bytes = (1 + slots + payload_words) * sizeof(uint64_t);
    uint64_t *object = allocate(m->self, type, bytes);
    if (!object) return NULL;
    record *made = record_new(m, kind, object, bytes, (lull_slot *)object + 1, slots);
    made->payload = object + 1 + slots;
    made->payload_words = payload_words;
    for (size_t i = 0; i < payload_words; i++) made->payload[i] = payload_word(made, i);
    return made;
}

record *new_array(mutator *m, size_t slots) { return make(m, &array, array_type, slots, 0); }
record *new_bytes(mutator *m, size_t payload_words) { return make(m, &leaf, bytes_type, 0, payload_words); }

record *new_root_array(mutator *m, size_t slots, lull_handle **handle) {
    record *made;
    do made = new_array(m, slots);
    while (!made);
    INSIST((*handle = lull_handle_new(m->self, made->object)) != NULL);
    made->is_root = true;
    return made;
}

// Mostly a few words, and now and then any small size class.
static size_t some_words(mutator *m) { return below(m, one_in(m, 64) ? 1500 : 6); }

record *new_node(mutator *m) {
    if (one_in(m, 4)) return new_array(m, 1 + some_words(m));
    if (one_in(m, 6)) return make(m, &traced, traced_type, TRACED_SLOTS, some_words(m));
    size_t which = below(m, one_in(m, 16) ? MASKED_TYPES : MASKED_TYPES - 1);
    return make(m, &node, masked_types[which], masked_slots[which], some_words(m));
}

record *new_any(mutator *m) { return one_in(m, 5) ? new_bytes(m, some_words(m)) : new_node(m); }

// It leaves the cell dirty, for whoever gets it next.
void make_garbage(lull_thread *self, size_t bytes) {
    uint64_t *object = allocate(self, bytes_type, bytes);
    if (object && bytes >= sizeof *object) object[0] = object[bytes / sizeof *object - 1] = UINT64_MAX;
}
