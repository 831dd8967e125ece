// Value stacks that pass between threads, move as they grow, and take plain stores.
#include <stdlib.h>

#include "stress/driver/audit.h"
#include "stress/driver/scenario.h"

enum { SHELF_SLOTS = 16, MOST_DEPTH = 40 };

// Nothing here is atomic, so ThreadSanitizer sees a trace that runs beside the stack's thread.
typedef struct {
    lull_slot lulls;
    lull_slot *slots;
    size_t depth, capacity;
} stack;

typedef struct {
    _Atomic bool is_taken; // taken with acquire and given back with release, for the stack and the rest of this
    lull_slot *slots;      // the stack's, which outlive it
    size_t depth;
    value values[MOST_DEPTH];
} stack_model;

static lull_type stack_type;
static record *shelf; // of the stacks in most use; fixed while there are mutators
static lull_handle *shelf_handle;

static void trace_stack(const void *object, lull_tracer *tracer) {
    const stack *traced = object;
    if (traced->depth) lull_trace_slots(tracer, traced->slots, traced->depth);
    for (size_t i = traced->depth; i < traced->capacity; i++) traced->slots[i] = 0;
}

static value checked(const record *object, size_t index) {
    value expected = ((const stack_model *)object->extra)->values[index];
    REQUIRE(((const stack *)object->object)->slots[index] == expected.word, "slot %zu of a value stack changed", index);
    check_alive(expected.target);
    return expected;
}

// A fork may come between any two of these stores, and the child's trace must find a stack that it can read.
static void grow(stack *running, stack_model *model) {
    lull_slot *old = running->slots, *slots = must_allocate((running->capacity + 4) * sizeof *slots);
    for (size_t i = 0; i < running->depth; i++) slots[i] = old[i];
    atomic_signal_fence(memory_order_seq_cst);
    model->slots = running->slots = slots;
    atomic_signal_fence(memory_order_seq_cst);
    running->capacity += 4;
    free(old);
}

static void push(record *object, value pushed) {
    stack *running = object->object;
    stack_model *model = object->extra;
    if (running->depth == running->capacity) grow(running, model);
    running->slots[running->depth] = pushed.word;
    atomic_signal_fence(memory_order_seq_cst);
    running->depth++;
    model->values[model->depth++] = pushed;
}

static value pop(record *object) {
    value popped = checked(object, --((stack_model *)object->extra)->depth);
    ((stack *)object->object)->depth--;
    return popped;
}

// It moves references in and out, so the stack often has the only one.
static void work(mutator *m, record *object) {
    const stack_model *model = object->extra;
    if (model->depth == MOST_DEPTH || (model->depth && one_in(m, 2))) {
        value popped = pop(object);
        if (one_in(m, 2))
            publish(m, popped);
        else
            hold(m, any_register(m), popped);
    } else if (one_in(m, 2)) {
        push(object, value_of(new_any(m)));
    } else {
        push(object, slot_replace(m->self, pick_holder(m), any_slot(m), (value){0}));
    }
}

static void store_while_parked(mutator *m, record *object) {
    stack_model *model = object->extra;
    size_t index = below(m, model->depth), from = any_register(m);
    value written = held(m, from);
    hold(m, from, checked(object, index));
    lull_store_word(m->self, object->object, &((stack *)object->object)->slots[index], written.word);
    model->values[index] = written;
}

static void use(mutator *m, record *object) {
    stack_model *model = object->extra;
    if (atomic_exchange_explicit(&model->is_taken, true, memory_order_acquire)) return;
    if (model->depth && one_in(m, 8)) {
        store_while_parked(m, object);
    } else {
        REQUIRE(!lull_value_stack_switch(m->self, object->object), "a thread was running a stack already");
        hold(m, SCRATCH, (value){0}); // running it keeps it alive
        for (size_t left = below(m, one_in(m, 16) ? 200 : 8); left; left--) work(m, object);
        REQUIRE(lull_value_stack_switch(m->self, NULL) == object->object, "a switch gave the wrong stack");
    }
    atomic_store_explicit(&model->is_taken, false, memory_order_release);
}

static void reach_values(record *object) {
    const stack_model *model = object->extra;
    for (size_t i = 0; i < model->depth; i++) model_reach(model->values[i].target);
}

static void settle(lull_thread *self, record *object) {
    (void)self;
    stack_model *model = object->extra;
    for (size_t i = 0; i < model->depth; i++) checked(object, i);
}

static void release(lull_thread *self, record *object) {
    (void)self;
    free(((stack_model *)object->extra)->slots);
}

static const shape stack_shape = {"value stack",     true, .use = use, .reach = reach_values, .settle = settle,
                                  .release = release};

// The stack that it replaces lives on in the graph for a while.
static void replace_stack(mutator *m, size_t slot) {
    stack *object = allocate(m->self, stack_type, sizeof *object);
    if (!object) return;
    record *made = record_new(m, &stack_shape, object, sizeof *object, NULL, 0);
    made->extra = must_allocate(sizeof(stack_model));
    publish(m, slot_replace(m->self, shelf, slot, value_of(made)));
}

static void step(mutator *m) {
    size_t slot = below(m, SHELF_SLOTS);
    record *found = slot_get(m->self, shelf, slot).target;
    if (!found || one_in(m, 64))
        replace_stack(m, slot);
    else
        use(m, found);
}

// A lost thread may have been between a store and its model's, so this checks only the values on which both agree.
static void check_in_child(mutator *m) {
    (void)m;
    for (size_t slot = 0; slot < SHELF_SLOTS; slot++) {
        const record *found = shelf->edges[slot].target;
        if (!found || shelf->slots[slot] != (uintptr_t)found->object) continue;
        const stack *lost = found->object;
        const stack_model *model = found->extra;
        for (size_t i = 0; i < lost->depth && i < model->depth; i++) {
            const record *target = model->values[i].target;
            if (target && lost->slots[i] == (uintptr_t)target->object) check_intact(target);
        }
    }
}

static void begin_run(mutator *main) {
    stack_type = define_type((lull_layout){.name = "value stack", .flags = LULL_VALUE_STACK, .trace = trace_stack});
    shelf = new_root_array(main, SHELF_SLOTS, &shelf_handle);
}

static void end_run(mutator *main) {
    shelf->is_root = false;
    lull_handle_free(main->self, shelf_handle);
}

SCENARIO(.name = "stacks", .summary = "value stacks that pass between threads, grow, and take plain stores",
         .step = step, .period = 8,
         .at = {[RUN_BEGINS] = begin_run, [RUN_ENDS] = end_run, [CHILD_HAS_COLLECTED] = check_in_child})
