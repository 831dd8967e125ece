// Weak references and ephemerons. One that reads as cleared is evidence that its key is dead, which the next
// touch of that key contradicts.
#include "stress/driver/audit.h"
#include "stress/driver/scenario.h"

// Guard: the record's lock. Both are 0 once an audit has seen it cleared.
typedef struct {
    value key, value;
} pair;

static void saw_cleared(const pair *model) {
    REQUIRE(model->key.target || !model->key.word, "a weak word that is no reference was cleared");
    if (model->key.target) note_death(model->key.target, "a weak reference to it was cleared");
}

static value check_read(const pair *model, value expected, void *found) {
    if ((uintptr_t)found == expected.word) return expected;
    REQUIRE(!found, "a weak read gave %p, not %p", found, (void *)expected.word);
    saw_cleared(model);
    return (value){0};
}

static void use_weak(mutator *m, record *object) {
    const pair *model = object->extra;
    if (one_in(m, 4)) {
        if (lull_weak_cleared(m->self, object->object)) saw_cleared(model);
        return;
    }
    value read = check_read(model, model->key, lull_weak_get(m->self, object->object));
    if (read.word) hold(m, any_register(m), read);
}

static void use_ephemeron(mutator *m, record *object) {
    pair *model = object->extra;
    size_t index = any_register(m);
    pthread_mutex_lock(&object->lock);
    if (one_in(m, 4)) {
        hold(m, index, check_read(model, model->key, lull_ephemeron_key(m->self, object->object)));
    } else {
        value written = held(m, index);
        hold(m, index, check_read(model, model->value, lull_ephemeron_value(m->self, object->object)));
        if (one_in(m, 2)) {
            lull_ephemeron_set_value(m->self, object->object, (void *)written.word);
            if (!lull_ephemeron_cleared(m->self, object->object))
                model->value = written;
            else
                saw_cleared(model);
        }
    }
    pthread_mutex_unlock(&object->lock);
}

static bool key_is_dead(const pair *model) {
    return model->key.target ? !model->key.target->reached : !model->key.word;
}

static void reach_value(record *object) {
    const pair *model = object->extra;
    if (!key_is_dead(model)) model_reach(model->value.target);
}

static void settle(pair *model, bool cleared, void *key, void *read) {
    REQUIRE(cleared == key_is_dead(model), "after a quiet full cycle, a weak reference to the %s %p is %s",
            cleared ? "reachable" : "unreachable", (void *)model->key.word, cleared ? "cleared" : "not cleared");
    if (cleared) *model = (pair){0};
    REQUIRE((uintptr_t)key == model->key.word && (uintptr_t)read == model->value.word,
            "a weak reference holds %p and %p, not %p and %p", key, read, (void *)model->key.word,
            (void *)model->value.word);
}

static void settle_weak(lull_thread *self, record *object) {
    settle(object->extra, lull_weak_cleared(self, object->object), lull_weak_get(self, object->object), NULL);
}

static void settle_ephemeron(lull_thread *self, record *object) {
    lull_ephemeron *ephemeron = object->object;
    settle(object->extra, lull_ephemeron_cleared(self, ephemeron), lull_ephemeron_key(self, ephemeron),
           lull_ephemeron_value(self, ephemeron));
}

static const shape weak = {"weak reference", true, .use = use_weak, .settle = settle_weak},
                   ephemeron = {"ephemeron", true, .use = use_ephemeron, .reach = reach_value,
                                .settle = settle_ephemeron};

// The call is a safepoint, and must itself keep its arguments alive.
static value make(mutator *m, const shape *kind, pair model) {
    void *key = (void *)model.key.word;
    void *object = kind == &weak ? (void *)lull_weak_new(m->self, key)
                                 : (void *)lull_ephemeron_new(m->self, key, (void *)model.value.word);
    if (!TRY(object)) return (value){0};
    check_alive(model.key.target);
    check_alive(model.value.target);
    record *made = record_new(m, kind, object, LULL_GRANULE_BYTES, NULL, 0);
    made->extra = must_allocate(sizeof model);
    *(pair *)made->extra = model;
    return value_of(made);
}

// Each value is the next key, so the marker learns of them one at a time.
static void make_chain(mutator *m, value key) {
    hold(m, SCRATCH, key);
    for (size_t left = 1 + below(m, one_in(m, 8) ? 32 : 3); left && key.word; left--) {
        record *next = new_node(m);
        if (next && one_in(m, 4)) slot_replace(m->self, next, any_slot(m), key); // a value that holds its own key
        hold(m, SCRATCH_2, value_of(next));
        publish(m, make(m, &ephemeron, (pair){key, value_of(next)}));
        key = held(m, SCRATCH_2);
        hold(m, SCRATCH, key);
    }
}

// Reads are frequent and go straight to the roots' slots, to meet the short time in which a key is condemned.
static void step(mutator *m) {
    if (!one_in(m, 4)) {
        value met = slot_get(m->self, root_table(any_slot(m)), any_slot(m));
        if (met.target && (met.target->shape == &weak || met.target->shape == &ephemeron))
            met.target->shape->use(m, met.target);
        return;
    }
    value key = one_in(m, 2) ? value_of(new_any(m)) : slot_get(m->self, pick_holder(m), any_slot(m));
    if (!key.word) return;
    if (one_in(m, 3))
        make_chain(m, key);
    else
        publish(m, make(m, &weak, (pair){.key = key}));
}

SCENARIO(.name = "weak", .summary = "weak references, ephemerons and chains of them", .step = step, .period = 3)
