// Each kind of root keeps its object, and stops doing so when it goes.
#include "tests/support/mutators.h"

#include <setjmp.h>

// Each level keeps its node in a local whose address escapes, which ASan may move to a fake stack.
__attribute__((noinline)) static void descend(lull_thread *self, lull_type type, uint64_t depth) {
    node *local[1] = {node_new(self, type, depth)};
    lull_keep_alive(local);
    if (depth > 0) {
        descend(self, type, depth - 1);
    } else {
        lull_collect_young(self);
        lull_collect(self);
        litter(self, type, 10000);
    }
    CHECK(node_intact(local[0], depth));
}

COLLECTOR_TEST(roots, the_whole_stack_is_scanned, "verify=on") {
    descend(self, node_type(heap), 3000);
    cr_assert_geq(stats_of(heap).live_bytes, 3001 * NODE_BYTES);
}

typedef struct {
    lull_type type;
    atomic_bool holding, collected;
} register_test;

// Addresses that a test keeps where the collector does not look.
enum { HELD = 12 };
static node *volatile hidden[HELD];

// More values than either architecture has callee-saved registers, so each of those holds one.
__attribute__((noinline)) static void hold_in_registers(lull_thread *self, register_test *test, bool native) {
    node *a = hidden[0], *b = hidden[1], *c = hidden[2], *d = hidden[3], *e = hidden[4], *f = hidden[5];
    node *g = hidden[6], *h = hidden[7], *i = hidden[8], *j = hidden[9], *k = hidden[10], *l = hidden[11];
    test->holding = true;
    while (!test->collected) native ? lull_sleep_ns(self, LULL_MS) : lull_safepoint(self);
    CHECK(node_intact(a, 0) && node_intact(b, 1) && node_intact(c, 2) && node_intact(d, 3));
    CHECK(node_intact(e, 4) && node_intact(f, 5) && node_intact(g, 6) && node_intact(h, 7));
    CHECK(node_intact(i, 8) && node_intact(j, 9) && node_intact(k, 10) && node_intact(l, 11));
}

static void hold_and_poll(lull_thread *self, mutator *own) { hold_in_registers(self, own->data, false); }
static void hold_and_sleep(lull_thread *self, mutator *own) { hold_in_registers(self, own->data, true); }

// Another thread makes the nodes, so no stale copy on the holder's stack can stand in for a register.
static void check_registers(lull_heap *heap, lull_thread *self, void (*hold)(lull_thread *, mutator *)) {
    register_test test = {.type = node_type(heap)};
    lull_disable(self);
    for (uint64_t id = 0; id < HELD; id++) hidden[id] = node_new(self, test.type, id);
    mutator holder = {.heap = heap, .body = hold, .data = &test};
    mutator_start(&holder);
    AWAIT(self, test.holding);
    cr_assert_eq(live_bytes(heap, self), HELD * NODE_BYTES);
    test.collected = true;
    mutator_join(self, &holder);
    cr_assert_eq(live_bytes(heap, self), 0);
}

PRECISE_TEST(roots, the_registers_of_a_polling_thread, "verify=on") { check_registers(heap, self, hold_and_poll); }
PRECISE_TEST(roots, the_registers_of_a_native_thread, "verify=on") { check_registers(heap, self, hold_and_sleep); }

PRECISE_TEST(roots, precise_roots_leave_the_stack_unscanned, "") {
    node *volatile local = node_new(self, node_type(heap), 0);
    cr_assert_eq(live_bytes(heap, self), 0);
    lull_keep_alive(local);
}

PRECISE_TEST(roots, frames_nest, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, outer, 2);
    outer[1] = list_new(self, type, 1);
    {
        ROOTS(self, node *, inner, 1);
        inner[0] = list_new(self, type, 2);
        cr_assert_eq(live_bytes(heap, self), 3 * NODE_BYTES);
        cr_assert(list_intact(inner[0], 2));
    }
    cr_assert_eq(live_bytes(heap, self), NODE_BYTES);
    cr_assert(list_intact(outer[1], 1));
}

__attribute__((noinline, noreturn)) static void push_and_throw(lull_thread *self, lull_type type, jmp_buf handler) {
    node *slot = node_new(self, type, 0);
    lull_frame frame;
    lull_frame_push(self, &frame, &slot, 1);
    longjmp(handler, 1);
}

PRECISE_TEST(roots, popping_a_frame_repairs_a_longjmp, "verify=on") {
    lull_frame frame;
    lull_frame_push(self, &frame, NULL, 0);
    jmp_buf handler;
    if (!setjmp(handler)) push_and_throw(self, node_type(heap), handler);
    lull_frame_pop(self, &frame);
    cr_assert_eq(live_bytes(heap, self), 0);
}

PRECISE_TEST(roots, a_range_counts_from_add_to_remove, "verify=on") {
    static node *globals[4];
    lull_type type = node_type(heap);
    cr_assert_eq(lull_roots_add(heap, globals, 3), LULL_OK);
    for (size_t round = 1; round <= 2; round++) {
        for (size_t i = 0; i < 4; i++) globals[i] = list_new(self, type, round);
        lull_collect_young(self);
        cr_assert_eq(live_bytes(heap, self), 3 * (int64_t)round * NODE_BYTES);
        for (size_t i = 0; i < 3; i++) cr_assert(list_intact(globals[i], round));
    }
    cr_assert_eq(lull_roots_remove(heap, globals), LULL_OK);
    cr_assert_eq(live_bytes(heap, self), 0);
    cr_assert_eq(lull_roots_remove(heap, globals), LULL_INVALID);
    cr_assert_eq(lull_roots_add(heap, NULL, 1), LULL_INVALID);
    cr_assert_eq(lull_roots_add(heap, globals, SIZE_MAX), LULL_INVALID);
}

PRECISE_TEST(roots, a_range_may_be_removed_and_freed_during_marking, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, void *, roots, 2);
    gate *at = roots[0] = gate_new(heap, self);
    node **range = calloc(1000, sizeof *range);
    cr_assert_eq(lull_roots_add(heap, range, 1000), LULL_OK);
    range[999] = list_new(self, type, 5);
    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    roots[1] = range[999];
    cr_assert_eq(lull_roots_remove(heap, range), LULL_OK);
    free(range);
    gate_open(at);
    lull_wait(self, epoch);
    cr_assert(list_intact(roots[1], 5));
}

typedef struct {
    node *values[8];
    size_t depth;
    atomic_bool filled, finished;
} interpreter;

static void trace_values(void *data, lull_tracer *tracer) {
    interpreter *state = data;
    lull_trace_slots(tracer, state->values, state->depth);
}

static void fill_values_and_rest(lull_thread *self, mutator *own) {
    interpreter *state = own->data;
    lull_type type = node_type(own->heap);
    for (; state->depth < 8; state->depth++) state->values[state->depth] = node_new(self, type, state->depth);
    state->depth = 5;
    CHECK(live_bytes(own->heap, self) == 5 * NODE_BYTES);
    state->filled = true;
    AWAIT(self, state->finished);
    CHECK(list_intact(state->values[0], 1) && list_intact(state->values[1], 3) && node_intact(state->values[4], 4));
}

PRECISE_TEST(roots, a_root_callback_counts_while_its_thread_is_attached, "verify=on") {
    interpreter state = {0};
    mutator other = {.heap = heap, .body = fill_values_and_rest, .data = &state};
    other.options = (lull_thread_options){.flags = LULL_PRECISE_ROOTS, .trace_roots = trace_values, .data = &state};
    mutator_start(&other);
    AWAIT(self, state.filled);
    lull_store(self, NULL, &state.values[1], list_new(self, node_type(heap), 3));
    lull_collect_young(self);
    cr_assert_eq(live_bytes(heap, self), 7 * NODE_BYTES);
    state.finished = true;
    mutator_join(self, &other);
    cr_assert_eq(live_bytes(heap, self), 0);
}

PRECISE_TEST(roots, a_handle_keeps_what_it_holds_now, "verify=on") {
    lull_type type = node_type(heap);
    lull_handle *handle = lull_handle_new(self, list_new(self, type, 1));
    for (size_t length = 1; length <= 3; length++) {
        lull_collect_young(self);
        cr_assert_eq(live_bytes(heap, self), (int64_t)length * NODE_BYTES);
        cr_assert(list_intact(lull_handle_get(self, handle), length));
        lull_handle_set(self, handle, list_new(self, type, length + 1));
    }
    lull_handle_free(self, handle);
    cr_assert_eq(live_bytes(heap, self), 0);
}

PRECISE_TEST(roots, many_handles_may_be_set_and_freed_during_cycles, "verify=on") {
    enum { HANDLES = SCALED(1000000, 30000) };
    lull_type type = node_type(heap);
    lull_handle **handles = calloc(HANDLES, sizeof *handles);
    for (size_t i = 0; i < HANDLES; i++) handles[i] = lull_handle_new(self, node_new(self, type, i));
    // Each node moves to another handle while the marker may be reading either.
    uint64_t epoch = lull_schedule(heap);
    for (size_t i = 0, j = HANDLES - 1; i < j; i++, j--) {
        void *low = lull_handle_get(self, handles[i]), *high = lull_handle_get(self, handles[j]);
        lull_handle_free(self, handles[j]);
        lull_handle_set(self, handles[i], high);
        handles[j] = lull_handle_new(self, low);
        lull_safepoint(self);
    }
    lull_wait(self, epoch);
    cr_assert_eq(live_bytes(heap, self), HANDLES * NODE_BYTES);
    for (size_t i = 0; i < HANDLES; i++) {
        CHECK(node_intact(lull_handle_get(self, handles[i]), HANDLES - 1 - i));
        lull_handle_free(self, handles[i]);
    }
    cr_assert_eq(live_bytes(heap, self), 0);
    free(handles);
}
