// Value stacks: written with no barrier while they run, and ordinary objects while they are parked.
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/mistakes.h"
#include "tests/support/weakly.h"

typedef struct {
    uint64_t lulls;
    void **values; // plain bytes in the heap
    size_t depth, capacity;
} stack;

static atomic_int traces;

static void trace_stack(const void *object, lull_tracer *tracer) {
    const stack *traced = object;
    traces++;
    lull_trace_slot(tracer, &traced->values);
    lull_trace_slots(tracer, traced->values, traced->depth);
}

static lull_type stack_type, values_type, nodes;

static void define_types(lull_heap *heap) {
    stack_type = define(heap, (lull_layout){.name = "stack", .flags = LULL_VALUE_STACK, .trace = trace_stack});
    values_type = bytes_type(heap);
    nodes = node_type(heap);
}

static stack *stack_new(lull_thread *self) {
    stack *made = lull_alloc(self, stack_type, sizeof *made);
    CHECK(made);
    return made;
}

// On the running stack. Each value is a list of two.
static void push(lull_thread *self, stack *to) {
    if (to->depth == to->capacity) {
        size_t bytes = (2 * to->capacity + 1) * sizeof(void *);
        to->values = to->values ? lull_realloc(self, to->values, bytes) : lull_alloc(self, values_type, bytes);
        to->capacity = bytes / sizeof(void *);
        CHECK(to->values);
    }
    node *list = list_new(self, nodes, 2);
    to->values[to->depth++] = list;
}

static bool is_intact(const stack *checked) {
    for (size_t i = 0; i < checked->depth; i++)
        if (!list_intact(checked->values[i], 2)) return false;
    return true;
}

static void push_on(lull_thread *self, stack *to, size_t count) {
    void *before = lull_value_stack_switch(self, to);
    while (count--) push(self, to);
    CHECK(lull_value_stack_switch(self, before) == to);
}

PRECISE_TEST(value_stacks, a_running_one_is_a_root_and_a_parked_one_dies_with_its_owner, "verify=on") {
    define_types(heap);
    stack *running = stack_new(self);
    cr_assert_null(lull_value_stack_switch(self, running));
    for (int i = 0; i < 5000; i++) push(self, running);
    lull_collect(self);
    cr_assert(is_intact(running));
    lull_path *path;
    cr_assert(!lull_why_alive(self, running->values[7], &path) && path->root == LULL_ROOT_CALLBACK);
    lull_path_free(path);

    lull_handle *owner = lull_handle_new(self, lull_value_stack_switch(self, NULL));
    cr_assert(!lull_why_alive(self, running->values[7], &path) && path->steps[0].object == running);
    lull_path_free(path);
    lull_collect(self);
    cr_assert(is_intact(running));
    lull_handle_free(self, owner);
    cr_assert_eq(live_bytes(heap, self), 0);
}

PRECISE_TEST(value_stacks, a_young_cycle_reads_only_those_that_have_run, "") {
    if (!collector.generational) return;
    define_types(heap);
    lull_disable(self);
    void **all = rooted_array(heap, 100);
    for (size_t i = 0; i < 100; i++) push_on(self, array_set(self, all, i, stack_new(self)), 3);
    lull_collect(self);
    for (int round = 0; round < 2; round++) {
        traces = 0;
        for (int turn = 0; turn < 10; turn++) push_on(self, all[7], 1);
        lull_collect_young(self);
        litter(self, nodes, 1000);
        cr_assert(traces == 1 && is_intact(all[7]));
    }
    traces = 0;
    lull_collect_young(self);
    cr_assert_eq(traces, 0);
}

PRECISE_TEST(value_stacks, one_that_no_marker_has_reached_is_read_before_it_runs, "verify=on") {
    define_types(heap);
    gate *at = rooted(self, gate_new(heap, self));
    LULL_SET(self, at, behind, stack_new(self));
    stack *hidden = at->behind;
    push_on(self, hidden, 2);
    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    ROOTS(self, node *, held, 2);
    held[0] = hidden->values[0];
    lull_store(self, hidden, &hidden->values[0], list_new(self, nodes, 2)); // as through an open upvalue
    lull_value_stack_switch(self, hidden);
    held[1] = hidden->values[--hidden->depth];
    lull_value_stack_switch(self, NULL);
    gate_open(at);
    lull_wait(self, epoch);
    lull_collect_young(self);
    cr_assert(list_intact(held[0], 2) && list_intact(held[1], 2) && is_intact(hidden));
}

PRECISE_TEST(value_stacks, one_of_several_steps_keeps_its_values_while_it_moves, "verify=on stress=2") {
    define_types(heap);
    stack *running = stack_new(self);
    lull_value_stack_switch(self, running);
    running->values = lull_alloc(self, values_type, 5 * MIB);
    running->capacity = 5 * MIB / sizeof(void *);
    for (int i = 0; i < 3; i++) push(self, running);
    lull_schedule(heap);
    running->values = lull_realloc(self, running->values, 6 * MIB);
    lull_collect(self);
    cr_assert(is_intact(running));
}

enum { SHARED = 8 };

typedef struct {
    lull_heap *heap;
    void **stacks; // a thread takes one out to run it
} shelf;

static void run_stacks(lull_thread *self, size_t thread, void *data) {
    const shelf *shared = data;
    uint64_t random = random_seed() + thread;
    ROOTS(self, node *, carried, 1);
    for (size_t step = 0; keeps_going(shared->heap, step); step++) {
        void **place = &shared->stacks[random_below(&random, SHARED)];
        stack *taken = lull_exchange(self, shared->stacks, place, NULL);
        lull_value_stack_switch(self, taken);
        lull_safepoint(self);
        if (!taken) continue;
        CHECK(is_intact(taken));
        if (taken->depth > 20) taken->depth = 1;
        push(self, taken);
        node *swapped = taken->values[0]; // so that values pass between stacks with no barrier
        if (carried[0]) taken->values[0] = carried[0];
        carried[0] = swapped;
        lull_value_stack_switch(self, NULL);
        lull_store(self, shared->stacks, place, taken);
    }
}

PRECISE_TEST(value_stacks, they_move_between_threads_beside_cycles, "verify=on") {
    define_types(heap);
    shelf shared = {heap, rooted_array(heap, SHARED)};
    for (size_t i = 0; i < SHARED; i++) push_on(self, array_set(self, shared.stacks, i, stack_new(self)), 1);
    run_beside_cycles(heap, 3, run_stacks, &shared);
    lull_collect(self);
    for (size_t i = 0; i < SHARED; i++) CHECK(is_intact(shared.stacks[i]));
}

typedef struct {
    stack *own;
    atomic_bool has_pushed, may_end;
} runner;

static void push_and_wait(lull_thread *self, mutator *own) {
    runner *state = own->data;
    lull_value_stack_switch(self, state->own);
    push(self, state->own);
    state->has_pushed = true;
    while (!state->may_end) lull_sleep_ns(self, 20 * LULL_MS);
}

PRECISE_TEST(value_stacks, a_thread_that_detaches_parks_its_own, "verify=on") {
    define_types(heap);
    runner state = {.own = rooted(self, stack_new(self)), .may_end = true};
    lull_collect(self);
    mutator other = {heap, push_and_wait, &state, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    mutator_join(self, &other);
    lull_collect_young(self);
    push_on(self, state.own, 1);
    cr_assert(state.own->depth == 2 && is_intact(state.own));
}

#if CHILD_CAN_GO_ON

// The child checks the stack after each kind of cycle, and runs it.
static void check_in_child(lull_thread *self, stack *lost) {
    pid_t child = fork();
    if (!child) {
        lull_collect_young(self);
        litter(self, nodes, 1000);
        CHECK(lost->depth && is_intact(lost));
        push_on(self, lost, 1);
        lull_collect(self);
        litter(self, nodes, 1000);
        CHECK(is_intact(lost));
        _exit(0);
    }
    int status = -1;
    AWAIT(self, status != -1 || waitpid(child, &status, WNOHANG));
    cr_assert_eq(status, 0);
}

// It never rests, and a fork often finds it in the middle of a switch.
static void switch_and_renew(lull_thread *self, mutator *own) {
    runner *state = own->data;
    push_on(self, state->own, 4);
    state->has_pushed = true;
    for (size_t step = 0; !state->may_end; step++) {
        lull_value_stack_switch(self, state->own);
        if (step % 16 == 0)
            __atomic_store_n(&state->own->values[step / 16 % 4], list_new(self, nodes, 2), __ATOMIC_RELEASE);
        lull_value_stack_switch(self, NULL);
    }
}

static void fork_beside(lull_heap *heap, lull_thread *self, void (*run)(lull_thread *, mutator *), int forks) {
    define_types(heap);
    runner state = {.own = rooted(self, stack_new(self))};
    lull_collect(self);
    mutator other = {heap, run, &state, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    AWAIT(self, state.has_pushed);
    while (forks--) {
        if (forks % 2) lull_schedule(heap);
        check_in_child(self, state.own);
    }
    state.may_end = true;
    mutator_join(self, &other);
}

PRECISE_TEST(value_stacks, a_child_of_fork_keeps_that_of_a_thread_at_rest, "verify=on") {
    fork_beside(heap, self, push_and_wait, 2);
}

PRECISE_TEST(value_stacks, a_child_of_fork_keeps_that_of_a_managed_thread, "") {
    fork_beside(heap, self, switch_and_renew, SCALED(40, 10));
}

PRECISE_TEST(value_stacks, the_verifier_accepts_one_that_a_fork_has_parked, "verify=on") {
    fork_beside(heap, self, switch_and_renew, 10);
}

#endif

MISTAKE_TEST(value_stacks, a_plain_store_into_a_parked_one, "verify=on") {
    define_types(heap);
    stack *parked = rooted(self, stack_new(self));
    push_on(self, parked, 2);
    parked->values[0] = parked->values[1];
    if (collector.concurrent || collector.generational) expect_abort("gained or lost a reference while it was parked");
    lull_value_stack_switch(self, parked);
}

MISTAKE_TEST(value_stacks, an_object_that_is_none, "") {
    expect_abort("is not the start of an object whose layout has LULL_VALUE_STACK");
    lull_value_stack_switch(self, node_new(self, node_type(heap), 0));
}

MISTAKE_TEST(value_stacks, one_that_another_thread_runs, "") {
    define_types(heap);
    static runner state;
    state.own = rooted(self, stack_new(self));
    mutator other = {heap, push_and_wait, &state, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    AWAIT(self, state.has_pushed);
    expect_abort("another thread is running the stack");
    lull_value_stack_switch(self, state.own);
}

static void stay(void *data) { (void)data; }

MISTAKE_TEST(value_stacks, a_fiber_that_has_no_machine_stack_is_sent_here, "") {
    lull_fiber *fiber;
    CHECK(!lull_fiber_new(self, &(lull_fiber_options){.flags = LULL_PRECISE_ROOTS}, &fiber));
    expect_abort("swap returned without switching stacks");
    lull_fiber_switch(self, fiber, stay, NULL);
}
