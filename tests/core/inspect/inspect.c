// The census and "why is this alive?", on heaps of known shape.
#include <stdatomic.h>
#include <string.h>

#include "tests/support/collectors.h"

typedef struct node {
    uint64_t value;
    struct node *next, *other;
    uint64_t spare;
} node;

static lull_type define(lull_heap *heap, lull_layout layout) {
    lull_type type;
    CHECK(lull_type_define(heap, &layout, &type) == LULL_OK);
    return type;
}

static lull_type define_node(lull_heap *heap) {
    return define(heap, (lull_layout){.name = "node", .ref_words = LULL_REF(node, next) | LULL_REF(node, other)});
}

// *head is a root. Returns the node that was added first.
static node *push_nodes(lull_thread *self, lull_type type, node **head, size_t count) {
    node *first = NULL;
    for (size_t i = 0; i < count; i++) {
        node *added = lull_alloc(self, type, sizeof *added);
        added->next = *head;
        *head = added;
        if (!first) first = added;
    }
    return first;
}

static lull_path *why(lull_thread *self, const void *address, lull_root_kind root, size_t length) {
    lull_path *path;
    cr_assert_eq(lull_why_alive(self, address, &path), LULL_OK, "%s", lull_last_error());
    cr_assert(path->root == root && path->length == length, "root %d, length %zu", path->root, path->length);
    return path;
}

static uint64_t live_objects(lull_thread *self) {
    lull_census *census;
    CHECK(lull_census_take(self, &census) == LULL_OK);
    uint64_t objects = census->objects;
    lull_census_free(census);
    return objects;
}

PRECISE_TEST(inspect, counts_what_is_reachable_by_type, "") {
    lull_type nodes = define_node(heap), bytes = define(heap, (lull_layout){.name = "bytes"});
    define(heap, (lull_layout){.name = "unused"});
    node *roots[2] = {0};
    lull_frame frame;
    lull_frame_push(self, &frame, roots, 2);
    node *last = push_nodes(self, nodes, &roots[0], 1000);
    LULL_SET(self, last, next, roots[0]); // a ring
    lull_collect(self);
    LULL_SET(self, last, other, lull_alloc(self, bytes, 1 << 20));
    push_nodes(self, nodes, &roots[1], 500);
    roots[1] = NULL;

    lull_census *census;
    cr_assert_eq(lull_census_take(self, &census), LULL_OK);
    cr_assert(census->count == 2 && census->objects == 1001 && census->bytes == (1 << 20) + 32000);
    const lull_census_entry *types = census->types;
    cr_assert(strcmp(types[0].name, "bytes") == 0 && types[0].objects == 1 && types[0].bytes == 1 << 20);
    cr_assert(types[1].type.id == nodes.id && types[1].objects == 1000 && types[1].bytes == 32000);
    cr_assert(types[0].samples[0] == last->other && !types[0].samples[1]);
    for (size_t i = 0; i < LULL_CENSUS_SAMPLES; i++) {
        lull_path *path;
        cr_assert_eq(lull_why_alive(self, types[1].samples[i], &path), LULL_OK);
        cr_assert(path->root == LULL_ROOT_FRAME && strcmp(path->steps[path->length - 1].type_name, "node") == 0);
        cr_assert(!i || types[1].samples[i] != types[1].samples[i - 1]);
        lull_path_free(path);
    }
    lull_census_free(census);
    lull_frame_pop(self, &frame);
    lull_summary before, after;
    lull_time_to_safepoint(heap, &before);
    cr_assert_eq(live_objects(self), 0);
    lull_time_to_safepoint(heap, &after);
    cr_assert_gt(after.count, before.count, "its stop is recorded like any other");
}

PRECISE_TEST(inspect, finds_the_shortest_path_with_its_offsets, "") {
    enum { LENGTH = SCALED(1000000, 20000) };
    lull_type nodes = define_node(heap), arrays = define(heap, (lull_layout){.name = "array", .flags = LULL_ALL_REFS});
    node *head = NULL;
    cr_assert_eq(lull_roots_add(heap, &head, 1), LULL_OK);
    node *last = push_nodes(self, nodes, &head, LENGTH);
    lull_path_free(why(self, last, LULL_ROOT_RANGE, LENGTH));

    void **array = lull_alloc(self, arrays, 80000);
    array[9000] = &last->spare; // an interior pointer
    lull_store(self, head->next, &head->next->other, array);
    lull_path *path = why(self, &last->other, LULL_ROOT_RANGE, 4);
    const lull_path_step *steps = path->steps;
    cr_assert(path->root_slot == &head && steps[0].object == head && steps[2].object == array &&
              steps[3].object == last);
    cr_assert(steps[0].offset == -1 && steps[1].offset == 8 && steps[2].offset == 16 && steps[3].offset == 72000);
    cr_assert(strcmp(steps[2].type_name, "array") == 0 && steps[3].size == sizeof(node));
    lull_path_free(path);
    lull_roots_remove(heap, &head);

    cr_assert_eq(lull_why_alive(self, &head, &path), LULL_INVALID);
    cr_assert(strstr(lull_last_error(), "no object"));
}

static void *outside_slot;
static void trace_outside(const void *object, lull_tracer *tracer) {
    (void)object, lull_trace_slot(tracer, &outside_slot);
}
static void trace_root(void *slot, lull_tracer *tracer) { lull_trace_slot(tracer, slot); }
static void do_nothing(lull_thread *self, void *object, void *data) { (void)self, (void)object, (void)data; }

Test(inspect, names_each_kind_of_root) {
    lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){0});
    lull_thread *self;
    void *root = NULL;
    lull_thread_options options = {.name = "vm", .flags = LULL_PRECISE_ROOTS, .trace_roots = trace_root, .data = &root};
    cr_assert_eq(lull_attach(heap, &options, &self), LULL_OK);
    void *object = root = lull_alloc(self, define(heap, (lull_layout){.trace = trace_outside}), 16);
    lull_path *path = why(self, object, LULL_ROOT_CALLBACK, 1);
    cr_assert(strcmp(path->thread, "vm") == 0 && path->root_slot == &root);
    lull_path_free(path);

    lull_handle *handle = lull_handle_new(self, object);
    root = NULL;
    lull_store(self, object, &outside_slot, lull_alloc(self, define_node(heap), sizeof(node)));
    path = why(self, outside_slot, LULL_ROOT_HANDLE, 2);
    cr_assert(path->root_slot == handle && path->steps[1].offset == -1);
    lull_path_free(path);

    cr_assert_eq(lull_finalizer_add(self, outside_slot, do_nothing, object, LULL_FINALIZE_TRACE_DATA), LULL_OK);
    lull_handle_free(self, handle);
    lull_path_free(why(self, object, LULL_ROOT_FINALIZER, 1));
    lull_finalizer_cancel(self, outside_slot);
    lull_path_free(why(self, object, LULL_ROOT_NONE, 0));
    lull_detach(self);
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK);
}

COLLECTOR_TEST(inspect, blames_the_callers_stack_last, "") {
    node *head = NULL;
    node *last = push_nodes(self, define_node(heap), &head, 5);
    lull_handle *handle = lull_handle_new(self, head);
    lull_path_free(why(self, last, LULL_ROOT_HANDLE, 5));
    lull_handle_free(self, handle);
    lull_path *path = why(self, last, LULL_ROOT_STACK, 1);
    cr_assert_str_eq(path->thread, "test");
    lull_path_free(path);
    lull_keep_alive(last);
}

PRECISE_TEST(inspect, follows_an_ephemeron_only_while_its_key_lives, "") {
    enum { EPHEMERON, WEAK, CHAIN, VALUE, SLOTS };
    lull_type nodes = define_node(heap);
    node *roots[SLOTS] = {0};
    lull_frame frame;
    lull_frame_push(self, &frame, roots, SLOTS);
    node *key = push_nodes(self, nodes, &roots[CHAIN], 6), *value = push_nodes(self, nodes, &roots[VALUE], 1);
    LULL_SET(self, value, other, key);
    roots[EPHEMERON] = (node *)lull_ephemeron_new(self, key, value);
    roots[WEAK] = (node *)lull_weak_new(self, key);
    roots[VALUE] = NULL;

    lull_path_free(why(self, key, LULL_ROOT_FRAME, 6)); // not 3, through its own value
    lull_path *path = why(self, value, LULL_ROOT_FRAME, 2);
    cr_assert(path->steps[0].object == roots[EPHEMERON] && path->steps[1].key == key);
    lull_path_free(path);
    cr_assert_eq(live_objects(self), 9);
    lull_collect(self); // the walks have left the ephemeron as the marker expects it
    lull_path_free(why(self, value, LULL_ROOT_FRAME, 2));

    roots[CHAIN] = NULL;
    cr_assert_eq(live_objects(self), 2);
    lull_path_free(why(self, value, LULL_ROOT_NONE, 0));
    lull_frame_pop(self, &frame);
}

static atomic_bool churning = true;

static void *churn(void *heap) {
    lull_thread *self;
    CHECK(lull_attach(heap, &(lull_thread_options){.name = "churn", .flags = LULL_PRECISE_ROOTS}, &self) == LULL_OK);
    lull_type nodes = define_node(heap);
    node *head = NULL;
    lull_frame frame;
    lull_frame_push(self, &frame, &head, 1);
    for (; churning; head = NULL) push_nodes(self, nodes, &head, 100);
    lull_frame_pop(self, &frame);
    lull_detach(self);
    return NULL;
}

PRECISE_TEST(inspect, runs_beside_mutators_and_cycles, "verify=on stress=1000") {
    node *head = NULL;
    cr_assert_eq(lull_roots_add(heap, &head, 1), LULL_OK);
    push_nodes(self, define_node(heap), &head, 500);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, churn, heap), 0);
    for (int i = 0; i < 30; i++) {
        lull_schedule(heap);
        uint64_t objects = live_objects(self);
        cr_assert(objects >= 500 && objects <= 600, "%d", (int)objects);
    }
    churning = false;
    lull_join(self, thread, NULL);
    lull_roots_remove(heap, &head);
}

// A stale word may hold one sample or its neighbour, but not all of them.
COLLECTOR_TEST(inspect, leads_from_a_sample_to_the_list_that_the_callers_stack_holds, "") {
    node *head = NULL;
    push_nodes(self, define_node(heap), &head, 10000);
    lull_census *census;
    cr_assert_eq(lull_census_take(self, &census), LULL_OK);
    size_t steps = 0;
    for (size_t i = 0; i < LULL_CENSUS_SAMPLES; i++) {
        lull_path *path;
        CHECK(lull_why_alive(self, census->types[0].samples[i], &path) == LULL_OK && path->root == LULL_ROOT_STACK);
        steps += path->length;
        lull_path_free(path);
    }
    // ThreadSanitizer's call at each function's entry leaves the argument in a saved register.
    cr_assert_geq(steps, UNDER_TSAN ? LULL_CENSUS_SAMPLES : 3 * LULL_CENSUS_SAMPLES);
    lull_census_free(census);
    lull_keep_alive(head);
}
