// Weak slots and ephemeron pairs in the program's own objects. As in weak.c, one that reads as cleared is evidence of
// a death.
#include "stress/driver/audit.h"
#include "stress/driver/scenario.h"

enum { SHELF_SLOTS = 8 };

typedef struct {
    lull_slot key, value;
} entry;

typedef struct {
    uint64_t stamp;
    entry entries[];
} table;

// Guard: the record's lock.
typedef struct {
    size_t count;
    bool has_ephemerons; // or else both slots of an entry are weak
    struct pair {
        value key, value;
    } pairs[];
} table_model;

enum { SHORT_ENTRIES = 3 };
static lull_type weak_type, ephemeron_type, short_type;
static record *shelf; // of the tables in most use; fixed while there are mutators
static lull_handle *shelf_handle;

static void trace_weak(const void *object, size_t first, size_t end, lull_tracer *tracer) {
    for (const entry *each = ((const table *)object)->entries + first; first++ < end; each++) {
        lull_trace_weak(tracer, &each->key, 0);
        lull_trace_weak(tracer, &each->value, 0);
    }
}

static void trace_ephemerons(const void *object, size_t first, size_t end, lull_tracer *tracer) {
    for (const entry *each = ((const table *)object)->entries + first; first++ < end; each++)
        lull_trace_ephemeron(tracer, &each->key, &each->value, 0);
}

static void trace_short(const void *object, lull_tracer *tracer) { trace_ephemerons(object, 0, SHORT_ENTRIES, tracer); }

static value read_slot(lull_thread *self, const lull_slot *slot, value expected) {
    uintptr_t found = lull_weak_load(self, slot);
    if (found == expected.word) return expected;
    REQUIRE(!found, "a weak slot gave %p, not %p", (void *)found, (void *)expected.word);
    note_death(expected.target, "a weak slot that held it was cleared");
    return (value){0};
}

// Often what a slot held a moment ago, which may be condemned and have no other reference.
static value some_reference(mutator *m) {
    value chosen =
        one_in(m, 2) ? held(m, any_register(m)) : slot_replace(m->self, pick_holder(m), any_slot(m), (value){0});
    return chosen.target ? chosen : (value){0};
}

static void use(mutator *m, record *object) {
    table_model *model = object->extra;
    size_t index = below(m, model->count);
    entry *slots = &((table *)object->object)->entries[index];
    bool writes = one_in(m, 3);
    struct pair written = {0}, *pair = &model->pairs[index];
    if (writes) written = (struct pair){some_reference(m), some_reference(m)};
    pthread_mutex_lock(&object->lock);
    if (!writes || one_in(m, 2)) {
        value key = read_slot(m->self, &slots->key, pair->key);
        if (key.word && one_in(m, 2)) hold(m, any_register(m), key);
        if (key.word || !model->has_ephemerons) {
            value found = read_slot(m->self, &slots->value, pair->value);
            REQUIRE(!model->has_ephemerons || found.word == pair->value.word, "a live key has lost its value");
            if (found.word) hold(m, any_register(m), found);
        }
        if (key.word && writes && one_in(m, 2)) written.key = key;
    }
    if (writes) {
        lull_store_word(m->self, object->object, &slots->key, written.key.word);
        lull_store_word(m->self, object->object, &slots->value, written.value.word);
        *pair = written;
    }
    pthread_mutex_unlock(&object->lock);
}

static void reach_values(record *object) {
    const table_model *model = object->extra;
    for (const struct pair *each = model->pairs; model->has_ephemerons && each < model->pairs + model->count; each++)
        if (each->key.target && each->key.target->reached) model_reach(each->value.target);
}

static void settle_slot(const lull_slot *slot, value *expected) {
    if (expected->target && !expected->target->reached) *expected = (value){0};
    REQUIRE(lull_load_word(slot) == expected->word, "after a quiet full cycle, a weak slot holds %p, not %p",
            lull_load(slot), (void *)expected->word);
}

static void settle(lull_thread *self, record *object) {
    (void)self;
    table_model *model = object->extra;
    for (size_t i = 0; i < model->count; i++) {
        settle_slot(&((table *)object->object)->entries[i].key, &model->pairs[i].key);
        settle_slot(&((table *)object->object)->entries[i].value, &model->pairs[i].value);
    }
}

static const shape table_shape = {"table of weak slots", .use = use, .reach = reach_values, .settle = settle};

// The table that it replaces lives on in the graph for a while.
static void replace_table(mutator *m, size_t slot) {
    bool is_short = one_in(m, 4), has_ephemerons = is_short || one_in(m, 2);
    size_t count = is_short ? SHORT_ENTRIES : 1 + below(m, one_in(m, 8) ? 4000 : 64);
    size_t bytes = sizeof(table) + count * sizeof(entry);
    table *object = allocate(m->self, is_short ? short_type : has_ephemerons ? ephemeron_type : weak_type, bytes);
    if (!object) return;
    record *made = record_new(m, &table_shape, object, bytes, NULL, 0);
    table_model *model = made->extra = must_allocate(sizeof *model + count * sizeof *model->pairs);
    model->count = count;
    model->has_ephemerons = has_ephemerons;
    publish(m, slot_replace(m->self, shelf, slot, value_of(made)));
}

static void step(mutator *m) {
    size_t slot = below(m, SHELF_SLOTS);
    record *found = slot_get(m->self, shelf, slot).target;
    if (!found || one_in(m, 1024))
        replace_table(m, slot);
    else
        use(m, found);
}

static void begin_run(mutator *main) {
    lull_layout layout = {.name = "table of weak slots", .first_ref = 1, .entry_bytes = sizeof(entry)};
    layout.trace_entries = trace_weak;
    weak_type = define_type(layout);
    layout.trace_entries = trace_ephemerons;
    ephemeron_type = define_type(layout);
    short_type = define_type((lull_layout){.name = layout.name, .flags = LULL_PRIVATE_SLOTS, .trace = trace_short});
    shelf = new_root_array(main, SHELF_SLOTS, &shelf_handle);
}

static void end_run(mutator *main) {
    shelf->is_root = false;
    lull_handle_free(main->self, shelf_handle);
}

SCENARIO(.name = "slots", .summary = "weak slots and ephemeron pairs in the program's own tables", .step = step,
         .period = 3, .at = {[RUN_BEGINS] = begin_run, [RUN_ENDS] = end_run})
