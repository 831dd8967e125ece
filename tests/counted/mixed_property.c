// Random programs with both kinds of object, against plain reachability in a shadow graph. Whatever the program, a
// destructor or a finalizer can reach is intact, and collecting leaves no counted object but those.
//
// Each thread has a space and a shadow of its own, and all share a heap. So trials overlap with each other, with
// ordinary cycles, and with the second snapshots that weak reads cause.
#include <pthread.h>

#include "api/heap.h"
#include "tests/counted/fixture.h"
#include "tests/support/collectors.h"

enum { MAX_OBJECTS = 120, VARIABLES = 6, FIELDS = 2, PROGRAMS = SCALED(25, 5), STEPS = 500, THREADS = 3 };

// Of either kind. A field that leads to the other kind holds a proxy or a counted handle.
typedef struct {
    long id; // from 1; the shadow's 0 stands for NULL
    void *fields[FIELDS];
} subject;

typedef struct {
    subject *object;
    lull_rc_weak *weak; // for the counted
    long fields[FIELDS];
    bool is_counted, seen, was_unreachable;
} shadow;

static lull_heap *shared_heap;
static lull_type subject_type;
static _Atomic size_t released; // relaxed: read after the joins

static _Thread_local struct {
    lull_thread *self;
    lull_rc *space;
    uint64_t random_state;
    shadow shadows[MAX_OBJECTS + 1];
    long made, variables[VARIABLES];
    void *roots[VARIABLES + 1]; // the traced variables, and then a weak reference
    bool ending, finalizes;
} my;

static long pick(long bound) { return (long)random_below(&my.random_state, (uint64_t)bound); }

static void check_from(long id) {
    shadow *of = &my.shadows[id];
    if (!id || of->seen) return;
    of->seen = true;
    if (of->is_counted)
        CHECK(!(LULL_RC_HEAD(of->object)->flags & LULL_RC_DEAD));
    else
        CHECK(lull_arena_resolve(&shared_heap->memory.arena, (uintptr_t)of->object) != LULL_NO_OBJECT);
    CHECK(of->object->id == id);
    for (int i = 0; i < FIELDS; i++) {
        const shadow *to = &my.shadows[of->fields[i]];
        void *field = of->object->fields[i];
        if (field && of->is_counted && !to->is_counted) field = lull_rc_handle_get(my.self, field);
        if (field && !of->is_counted && to->is_counted) field = ((lull_rc_proxy *)field)->counted;
        CHECK(field == to->object);
        check_from(of->fields[i]);
    }
}

static void check_reachable(void) {
    for (long id = 1; id <= my.made; id++) my.shadows[id].seen = false;
    for (int i = 0; i < VARIABLES; i++) check_from(my.variables[i]);
    for (long id = 1; id <= my.made; id++) my.shadows[id].was_unreachable |= !my.shadows[id].seen;
}

// The shadow changes first, since the release may run destructors that look at it.
static void assign(long variable, long id) {
    const shadow *old = &my.shadows[my.variables[variable]], *fresh = &my.shadows[id];
    my.variables[variable] = id;
    my.roots[variable] = fresh->is_counted ? NULL : fresh->object;
    if (fresh->is_counted) lull_rc_retain(fresh->object);
    if (old->is_counted) lull_rc_release(my.space, old->object);
}

// Destructors leave these two variables alone, so both objects stay alive.
static void set_field(long holder_id, long id) {
    shadow *holder = &my.shadows[holder_id], *to = &my.shadows[id];
    if (!holder_id) return;
    void *value = to->object;
    if (id && !holder->is_counted && to->is_counted) value = lull_rc_proxy_new(my.self, my.space, value);
    if (id && holder->is_counted)
        value = to->is_counted ? lull_rc_retain(value) : lull_rc_handle_new(my.self, my.space, value);
    CHECK(value || !id);
    long field = pick(FIELDS);
    holder->fields[field] = id;
    if (holder->is_counted)
        lull_rc_move(my.space, &holder->object->fields[field], value);
    else
        lull_store(my.self, holder->object, &holder->object->fields[field], value);
}

static void meet_dead(const subject *object) {
    check_reachable();
    CHECK(my.shadows[object->id].was_unreachable);
    check_from(object->id);
    long action = my.ending ? -1 : pick(6);
    if (action == 0) assign(0, object->id);
    if (action == 1) assign(0, my.shadows[object->id].fields[pick(FIELDS)]);
}

static void destructor(lull_rc *in, void *object) {
    CHECK(in == my.space);
    meet_dead(object);
}

static void finalizer(lull_thread *self, void *object, void *data) {
    CHECK(self == my.self && !data);
    meet_dead(object);
}

static void trace_fields(const void *object, lull_tracer *tracer) {
    lull_trace_slots(tracer, ((const subject *)object)->fields, FIELDS);
}

static const lull_rc_class classes[] = {
    {.layout.ref_words = 0x6}, {.layout.trace = trace_fields}, {.layout.ref_words = 0x6, .destructor = destructor}};

static void make_object(long variable) {
    if (my.made == MAX_OBJECTS) return;
    bool is_counted = pick(2);
    subject *object = is_counted ? new_object(my.space, &classes[pick(3)], sizeof *object)
                                 : lull_alloc(my.self, subject_type, sizeof *object);
    long id = object->id = ++my.made;
    my.shadows[id] = (shadow){.object = object, .is_counted = is_counted};
    if (is_counted)
        my.shadows[id].weak = lull_rc_weak_new(my.space, object);
    else if (my.finalizes && !pick(4))
        CHECK(lull_finalizer_add(my.self, object, finalizer, NULL, LULL_FINALIZE_WITH_OBJECT) == LULL_OK);
    assign(variable, id);
    if (is_counted) lull_rc_release(my.space, object);
}

static void collect_mixed(void) {
    atomic_fetch_add_explicit(&released, lull_rc_collect_mixed(my.self, my.space), memory_order_relaxed);
}

static void step(void) {
    long action = pick(100), a = 1 + pick(VARIABLES - 1), b = 1 + pick(VARIABLES - 1), id = pick(my.made + 1);
    if (action < 20)
        make_object(a);
    else if (action < 65)
        set_field(my.variables[a], my.variables[b]);
    else if (action < 78)
        assign(a, my.shadows[my.variables[pick(VARIABLES)]].fields[pick(FIELDS)]);
    else if (action < 83)
        assign(pick(VARIABLES), 0);
    else if (action < 86)
        collect_mixed();
    else if (action < 87)
        lull_schedule(shared_heap);
    else if (action < 88)
        lull_collect_young(my.self);
    else if (action < 90)
        lull_rc_proxies_drain(my.self, my.space);
    else if (action < 92)
        lull_finalizers_drain(my.self);
    else if (action < 94)
        my.roots[VARIABLES] = lull_weak_new(my.self, lull_alloc(my.self, subject_type, sizeof(subject)));
    else if (lull_rc_weak_get(my.shadows[id].weak))
        assign(a, id);
    if (my.roots[VARIABLES]) lull_weak_get(my.self, my.roots[VARIABLES]);
}

// No destructor or finalizer revives anything now. lull_collect waits until the finalizers that are due have been
// queued.
static void check_only_reachable_remain(void) {
    my.ending = true;
    for (int round = 0; round < 2; round++) {
        collect_mixed();
        lull_collect(my.self);
        lull_finalizers_drain(my.self);
    }
    collect_mixed();
    check_reachable();
    for (long id = 1; id <= my.made; id++)
        CHECK(!my.shadows[id].is_counted || my.shadows[id].seen == (lull_rc_weak_get(my.shadows[id].weak) != NULL));
    my.ending = false;
}

static void run_program(void) {
    my.space = new_space((unsigned)pick(2) * LULL_RC_GENERATIONAL);
    my.made = 0;
    for (int i = 0; i < STEPS; i++) {
        step();
        check_reachable();
        if (!pick(300)) check_only_reachable_remain();
    }
    my.ending = true;
    for (int i = VARIABLES; i--;) assign(i, 0);
    check_only_reachable_remain();
    for (long id = 1; id <= my.made; id++) lull_rc_release(my.space, my.shadows[id].weak);
    CHECK(status_of(my.space).used_bytes == 0);
    lull_rc_destroy(my.space);
}

static void *run_programs(void *number) {
    CHECK(lull_attach(shared_heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &my.self) == LULL_OK);
    my.random_state = random_seed() + (uintptr_t)number;
    my.finalizes = !number && lull_finalizers_designate(my.self) == LULL_OK;
    lull_frame frame;
    lull_frame_push(my.self, &frame, my.roots, VARIABLES + 1);
    for (int i = 0; i < PROGRAMS; i++) run_program();
    lull_frame_pop(my.self, &frame);
    lull_detach(my.self);
    return NULL;
}

static void run_threads(lull_heap *heap, lull_thread *self) {
    shared_heap = heap;
    cr_assert_eq(lull_type_define(heap, &(lull_layout){.name = "subject", .ref_words = 0x6}, &subject_type), LULL_OK);
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++) cr_assert_eq(pthread_create(&threads[i], NULL, run_programs, (void *)i), 0);
    for (int i = 0; i < THREADS; i++) cr_assert_eq(lull_join(self, threads[i], NULL), 0);
    cr_assert_gt(atomic_load_explicit(&released, memory_order_relaxed), 10 * THREADS * PROGRAMS);
}

PRECISE_TEST(mixed_property, random_programs, "workers=2") { run_threads(heap, self); }

PRECISE_TEST(mixed_property, random_programs_verified, "verify=on") { run_threads(heap, self); }
