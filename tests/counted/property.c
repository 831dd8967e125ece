// Random programs against plain reachability in a shadow graph. Nothing reachable is ever destructed or freed,
// and collecting leaves exactly what is reachable, with exact counts.
#include "counted/space.h"
#include "tests/counted/fixture.h"

TestSuite(property, .timeout = TEST_TIMEOUT_S);

enum { MAX_OBJECTS = 200, VARIABLES = 10, FIELDS = 3, PROGRAMS = SCALED(400, 30), STEPS = 600 };

typedef struct {
    long id; // from 1; the shadow's 0 stands for NULL
    void *fields[FIELDS];
} subject;

static struct shadow {
    subject *object;
    lull_rc_weak *weak; // for some
    long fields[FIELDS];
    bool has_destructor, destructed, reachable, was_unreachable;
} shadows[MAX_OBJECTS + 1];

static long made, variables[VARIABLES];
static uint64_t random_state;
static bool ending; // destructors do nothing more

static long pick(long bound) { return (long)random_below(&random_state, (uint64_t)bound); }

static void reach(long id) {
    if (!id || shadows[id].reachable) return;
    shadows[id].reachable = true;
    for (int i = 0; i < FIELDS; i++) reach(shadows[id].fields[i]);
}

static void check_reachable(void) {
    for (long id = 1; id <= made; id++) shadows[id].reachable = false;
    for (int i = 0; i < VARIABLES; i++) reach(variables[i]);
    for (long id = 1; id <= made; id++) {
        struct shadow *shadow = &shadows[id];
        shadow->was_unreachable |= !shadow->reachable;
        if (!shadow->reachable) continue;
        CHECK(!(LULL_RC_HEAD(shadow->object)->flags & LULL_RC_DEAD) && shadow->object->id == id);
        CHECK(!shadow->weak || lull_rc_weak_get(shadow->weak) == shadow->object);
        for (int i = 0; i < FIELDS; i++) CHECK(shadow->object->fields[i] == shadows[shadow->fields[i]].object);
    }
}

// The shadow changes first, since the release may run destructors that look at it.
static void adopt(long variable, long id) {
    long old = variables[variable];
    variables[variable] = id;
    lull_rc_release(space, shadows[old].object);
}

static void assign(long variable, long id) {
    lull_rc_retain(shadows[id].object);
    adopt(variable, id);
}

static void set_field(long holder, long id) {
    if (!holder) return;
    long field = pick(FIELDS);
    shadows[holder].fields[field] = id;
    lull_rc_store(space, &shadows[holder].object->fields[field], shadows[id].object);
}

// The variable may be all that keeps the holder alive.
static void move_to_field(long holder, long variable) {
    if (!holder) return;
    long field = pick(FIELDS), id = variables[variable];
    shadows[holder].fields[field] = id;
    variables[variable] = 0;
    lull_rc_move(space, &shadows[holder].object->fields[field], shadows[id].object);
}

static void step(void);

static void destructor(lull_rc *in, void *object) {
    long id = ((subject *)object)->id;
    check_reachable();
    CHECK(in == space && shadows[id].was_unreachable && !shadows[id].destructed);
    shadows[id].destructed = true;
    long action = ending ? -1 : pick(8);
    if (action == 0) assign(pick(VARIABLES), id);
    if (action == 1) assign(pick(VARIABLES), shadows[id].fields[pick(FIELDS)]);
    if (action == 2) set_field(id, pick(2) ? id : 0);
    if (action == 3) set_field(variables[pick(VARIABLES)], id);
    if (action == 4) step();
}

static void trace_fields(const void *object, lull_tracer *tracer) {
    lull_trace_slot(tracer, &((const subject *)object)->fields[0]);
    lull_trace_slots(tracer, &((const subject *)object)->fields[1], FIELDS - 1);
}

static const lull_rc_class classes[] = {
    {.layout.ref_words = 0xe},
    {.layout = {.ref_words = 0x6, .flags = LULL_ALL_REFS, .first_ref = 2}},
    {.layout.trace = trace_fields},
    {.layout.ref_words = 0xe, .destructor = destructor},
    {.layout.trace = trace_fields, .destructor = destructor},
};

static void make_object(void) {
    const lull_rc_class *of = &classes[pick(sizeof classes / sizeof *classes)];
    subject *object = lull_rc_new(space, of, sizeof *object);
    if (!object) return;
    if (made == MAX_OBJECTS) { // counted only now, since an allocation at the limit runs destructors
        lull_rc_clear_flags(LULL_RC_HEAD(object), LULL_RC_OWES_DESTRUCTOR);
        lull_rc_release(space, object);
        return;
    }
    long id = object->id = ++made;
    shadows[id] = (struct shadow){.object = object, .has_destructor = of->destructor != NULL};
    if (!pick(4)) shadows[id].weak = lull_rc_weak_new(space, object);
    adopt(pick(VARIABLES), id);
}

// Makes runs come after a few roots, and be ordinary where the space allows. Or takes memory and slots away.
static void disturb(void) {
    long action = pick(20);
    if (action < 16) space->policy.room = (size_t)pick(6) + 1;
    if (action < 12) space->policy.survivors = UINT32_MAX;
    if (action == 15) space->policy.slack_bytes = space->policy.base_bytes = 0;
    if (action == 15) lull_rc_heed_growth(space);
    if (action < 12) space->policy.slack_bytes = UINT32_MAX;
    if (action == 16) exhaust_memory();
    if (action > 16) lull_rc_set_limit(space, 0);
}

static void step(void) {
    long action = pick(100), a = pick(VARIABLES), b = pick(VARIABLES);
    if (action < 22)
        make_object();
    else if (action < 28 && !space->policy.like_php)
        move_to_field(variables[a], b);
    else if (action < 62)
        set_field(variables[a], variables[b]);
    else if (action < 74)
        assign(a, shadows[variables[b]].fields[pick(FIELDS)]);
    else if (action < 80)
        adopt(a, 0);
    else if (action < 98)
        disturb();
    else if (action < 99)
        lull_rc_collect_cycles(space);
    else if (lull_rc_weak_get(shadows[b = pick(made + 1)].weak))
        assign(a, b);
}

static void check_only_reachable_remain(void) {
    // Destructors may leave new garbage, but none runs twice, so this ends.
    while (status_of(space).roots || status_of(space).deferred_roots) lull_rc_collect_cycles(space);
    check_reachable();
    uint32_t counts[MAX_OBJECTS + 1] = {0};
    for (int i = 0; i < VARIABLES; i++) counts[variables[i]]++;
    for (long id = 1; id <= made; id++)
        for (int i = 0; i < FIELDS; i++) counts[shadows[id].fields[i]] += shadows[id].reachable;
    size_t bytes = 0;
    for (long id = 1; id <= made; id++) {
        const struct shadow *shadow = &shadows[id];
        if (shadow->weak) bytes += 2 * sizeof(lull_rc_head);
        if (shadow->reachable) {
            bytes += sizeof(lull_rc_head) + sizeof(subject);
            CHECK(LULL_RC_HEAD(shadow->object)->count == counts[id]);
        } else {
            CHECK(shadow->destructed == shadow->has_destructor && !lull_rc_weak_get(shadow->weak));
        }
    }
    CHECK((size_t)status_of(space).used_bytes == bytes);
}

static lull_rc_stats run_program(unsigned flags) {
    space = new_space(flags);
    made = 0;
    ending = false;
    if (pick(2)) { // a buffer so small that it runs out when memory does
        size_t bytes = sizeof *space->roots.slots;
        space->roots.slots =
            lull_rc_budget_resize(&space->budget, space->roots.slots, space->roots.capacity * bytes, 3 * bytes);
        space->roots.capacity = 3;
    }
    for (int i = 0; i < STEPS; i++) {
        step();
        check_reachable();
        if (!pick(150)) check_only_reachable_remain();
    }
    ending = true;
    for (int i = 0; i < VARIABLES; i++) adopt(i, 0);
    check_only_reachable_remain();
    lull_rc_stats status = status_of(space);
    close_space();
    return status;
}

// Returns how many runs were ordinary ones.
static uint64_t run_programs(unsigned flags) {
    random_state = random_seed();
    uint64_t collected = 0, ordinary_runs = 0;
    for (int i = 0; i < PROGRAMS; i++) {
        lull_rc_stats status = run_program(flags);
        collected += status.collected;
        ordinary_runs += status.runs - status.full_runs;
    }
    cr_assert_gt(collected, 10 * PROGRAMS);
    return ordinary_runs;
}

Test(property, random_programs) { cr_assert_eq(run_programs(0), 0); }

Test(property, random_programs_like_php) { cr_assert_eq(run_programs(LULL_RC_LIKE_PHP), 0); }

Test(property, random_generational_programs) { cr_assert_gt(run_programs(LULL_RC_GENERATIONAL), 10 * PROGRAMS); }
