// Late references, which a finalizer must still find, and which other threads read while a cycle decides what
// finalizers keep. None of these objects has a record.
#include "stress/driver/scenario.h"

enum { RING_SLOTS = 64 };

// What is known of one key. Only late references lead to the key, and only they to the value.
typedef struct {
    lull_slot key, value;
    lull_weak *weak;
    lull_weak_map *map;
    uint64_t serial;
} dossier;

typedef struct {
    dossier *about;
    uint64_t serial;
} key;

// A value is two objects, so that a reader which took the first without keeping it would lose the second.
typedef struct link {
    struct link *next;
    uint64_t serial;
} link;

static lull_type dossier_type, link_type, ring_type;
static lull_handle *ring_handle; // of a map and the latest dossiers; fixed while there are mutators

static void trace_dossier(const void *object, lull_tracer *tracer) {
    const dossier *about = object;
    lull_trace_ephemeron(tracer, &about->key, &about->value, LULL_WEAK_LATE);
}

static void check_link(const void *object, uint64_t serial) {
    REQUIRE(object && lull_object_start(run.heap, object) == object && ((const link *)object)->serial == serial,
            "what a late reference led to, at %p, is gone", object);
}

static void check_value(const link *found, uint64_t serial) {
    check_link(found, serial);
    check_link(found->next, serial);
}

// The thread holds the key, so every late reference must still give it.
static void check_held(lull_thread *self, key *held_key) {
    const dossier *about = held_key->about;
    check_link(held_key, about->serial);
    lull_weak_settle(self);
    REQUIRE(lull_weak_load(self, &about->key) == (uintptr_t)held_key, "a late slot has lost a key that lives");
    check_value((link *)lull_weak_load(self, &about->value), about->serial);
    REQUIRE(lull_weak_get(self, about->weak) == held_key, "a late weak reference has lost a target that lives");
    void *found = NULL;
    lull_weak_map_get(self, about->map, held_key, &found);
    check_value(found, ~about->serial);
}

static void finalize(lull_thread *self, void *object, void *data) {
    (void)data;
    check_held(self, object);
    count(&board->done.finalizers, 1);
}

static link *new_value(lull_thread *self, void **root, uint64_t serial) {
    *root = NULL;
    for (int i = 0; i < 2; i++) {
        link *made = allocate(self, link_type, sizeof *made);
        if (!made) return NULL;
        *made = (link){*root, serial};
        *root = made;
    }
    return *root;
}

static void add_key(mutator *m, void **ring, void **roots) {
    enum { ABOUT, KEY, VALUE };
    lull_thread *self = m->self;
    uint64_t serial = next_random(&m->random);
    dossier *about = roots[ABOUT] = allocate(self, dossier_type, sizeof *about);
    if (!about) return;
    *about = (dossier){.map = lull_load(&ring[0]), .serial = serial};
    key *made = roots[KEY] = allocate(self, link_type, sizeof *made);
    if (!made) return;
    *made = (key){about, serial};
    lull_weak *weak = lull_weak_new_late(self, made);
    if (!TRY(weak)) return;
    LULL_SET(self, about, weak, weak);
    if (!new_value(self, &roots[VALUE], serial)) return;
    lull_store(self, about, &about->key, made);
    lull_store(self, about, &about->value, roots[VALUE]);
    if (!new_value(self, &roots[VALUE], ~serial)) return;
    if (!TRY(lull_weak_map_put(self, about->map, made, roots[VALUE]) == LULL_OK)) return;
    unsigned flags = LULL_FINALIZE_WITH_OBJECT | LULL_FINALIZE_ANY_THREAD;
    if (!one_in(m, 4)) TRY(lull_finalizer_add(self, made, finalize, NULL, flags) == LULL_OK);
    lull_store(self, ring, &ring[1 + below(m, RING_SLOTS - 1)], about);
}

static void read_key(mutator *m, void **ring, void **roots) {
    const dossier *about = roots[0] = lull_load(&ring[1 + below(m, RING_SLOTS - 1)]);
    if (!about) return;
    if (one_in(m, 2)) {
        roots[1] = lull_weak_get(m->self, about->weak);
    } else {
        lull_weak_settle(m->self);
        roots[1] = (void *)lull_weak_load(m->self, &about->key);
    }
    roots[0] = NULL;
    if (!roots[1]) return;
    for (size_t left = below(m, 4); left; left--) make_garbage(m->self, 512);
    check_held(m->self, roots[1]);
}

static void step(mutator *m) {
    void *roots[3] = {0};
    lull_frame frame;
    lull_frame_push(m->self, &frame, roots, 3);
    (one_in(m, 4) ? add_key : read_key)(m, lull_handle_get(m->self, ring_handle), roots);
    lull_frame_pop(m->self, &frame);
}

static void begin_run(mutator *main) {
    (void)main;
    dossier_type = define_type((lull_layout){.name = "dossier",
                                             .flags = LULL_PRIVATE_SLOTS,
                                             .ref_words = LULL_REF(dossier, weak) | LULL_REF(dossier, map),
                                             .trace = trace_dossier});
    link_type = define_type((lull_layout){.name = "late link", .ref_words = LULL_REF(link, next)});
    ring_type = define_type((lull_layout){.name = "ring of dossiers", .flags = LULL_ALL_REFS});
}

static void begin_round(mutator *main) {
    ring_handle = new_rooted(main->self, ring_type, RING_SLOTS * sizeof(void *));
    lull_weak_map *map;
    INSIST((map = lull_weak_map_new_late(main->self)) != NULL);
    void **ring = lull_handle_get(main->self, ring_handle);
    lull_store(main->self, ring, &ring[0], map);
}

static void end_round(mutator *main) { lull_handle_free(main->self, ring_handle); }

SCENARIO(.name = "late", .summary = "late references, read by finalizers and while a cycle is deciding", .step = step,
         .period = 8, .at = {[RUN_BEGINS] = begin_run, [ROUND_BEGINS] = begin_round, [ROUND_ENDS] = end_round})
