// Slots that threads use with no lock, so that only the library's own orders publish an object. The model
// cannot follow these. Instead each cell proves itself, and the stack must give back all that it was given.
#include "stress/driver/scenario.h"

enum { HOT_SLOTS = 16, TOP = HOT_SLOTS };

typedef struct cell {
    struct cell *next;
    uint64_t number, seal;
} cell;

static lull_type cell_type, slots_type;
static lull_handle *shared;
static _Atomic uint64_t balance; // pushed less popped; relaxed: read after the joins

static uint64_t seal_of(const cell *each) { return scramble(each->number ^ (uintptr_t)each); }

static cell *checked(cell *each) {
    REQUIRE(!each || (lull_object_start(run.heap, each) == each && each->seal == seal_of(each)),
            "the cell at %p, read from a shared slot, is freed or not filled in", (void *)each);
    return each;
}

static bool pop(lull_thread *self, cell **slots) {
    cell *top;
    do top = checked(lull_load(&slots[TOP]));
    while (top && !lull_compare_exchange(self, slots, &slots[TOP], top, lull_load(&top->next)));
    if (top) count(&balance, -top->number);
    return top;
}

static void push(lull_thread *self, cell **slots, cell *fresh) {
    count(&balance, fresh->number);
    do fresh->next = checked(lull_load(&slots[TOP]));
    while (!lull_compare_exchange(self, slots, &slots[TOP], fresh->next, fresh));
}

static void step(mutator *m) {
    cell *fresh = allocate(m->self, cell_type, sizeof *fresh);
    if (!fresh) return;
    fresh->number = next_random(&m->random);
    fresh->seal = seal_of(fresh);
    cell **slots = lull_handle_get(m->self, shared), **one = &slots[below(m, HOT_SLOTS)],
         **other = &slots[below(m, HOT_SLOTS)];
    cell *met = checked(lull_load(other));
    if (met) checked(lull_load(&met->next));
    if (one_in(m, 3)) {
        fresh->next = one_in(m, 2) ? met : NULL;
        lull_store(m->self, slots, one, fresh);
    } else if (one_in(m, 3)) {
        lull_store(m->self, slots, one, checked(lull_exchange(m->self, slots, other, fresh)));
    } else if (one_in(m, 2)) {
        push(m->self, slots, fresh);
    } else {
        pop(m->self, slots);
    }
}

static void begin_run(mutator *main) {
    (void)main;
    cell_type = define_type((lull_layout){.name = "cell", .ref_words = LULL_REF(cell, next)});
    slots_type = define_type((lull_layout){.name = "shared slots", .flags = LULL_ALL_REFS});
}

static void begin_round(mutator *main) { shared = new_rooted(main->self, slots_type, (TOP + 1) * sizeof(cell *)); }

static void end_round(mutator *main) {
    while (pop(main->self, lull_handle_get(main->self, shared))) {
    }
    REQUIRE(!counted(&balance), "a lock-free stack lost or repeated a cell");
    lull_handle_free(main->self, shared);
}

SCENARIO(.name = "races", .summary = "stores, exchanges and a lock-free stack on slots with no lock", .step = step,
         .period = 2, .at = {begin_run, begin_round, end_round})
