// Snapshots of heaps of known shape, read back by the field lists in their own heads.
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "core/inspect/object_set.h"
#include "tests/support/mutators.h"
#include "tests/support/scratch.h"

TestSuite(snapshot, .init = scratch_enter, .fini = scratch_leave, .timeout = TEST_TIMEOUT_S);

static json_t *file, *head;

static size_t count_in_head(const char *key) { return (size_t)json_integer_value(json_object_get(head, key)); }

// kind is "node" or "edge".
static json_t *meta_of(const char *kind, const char *what) {
    char key[32];
    snprintf(key, sizeof key, "%s_%s", kind, what);
    return json_object_get(json_object_get(head, "meta"), key);
}

static size_t field(const char *kind, size_t row, const char *name) {
    json_t *names = meta_of(kind, "fields");
    size_t i = 0;
    while (strcmp(json_string_value(json_array_get(names, i)), name) != 0) i++;
    json_t *value =
        json_array_get(json_object_get(file, *kind == 'n' ? "nodes" : "edges"), row * json_array_size(names) + i);
    CHECK(json_is_integer(value));
    return (size_t)json_integer_value(value);
}

static const char *string_at(size_t index) {
    return json_string_value(json_array_get(json_object_get(file, "strings"), index));
}
static const char *name_of(size_t row) { return string_at(field("node", row, "name")); }
static size_t target_of(size_t edge) {
    return field("edge", edge, "to_node") / json_array_size(meta_of("node", "fields"));
}
static void *address_of(size_t row) {
    return (void *)(count_in_head("lull_base") + 8 * (field("node", row, "id") - 3));
}

static const char *type_of(size_t edge) {
    return json_string_value(json_array_get(json_array_get(meta_of("edge", "types"), 0), field("edge", edge, "type")));
}

static void load(const char *path) {
    json_error_t error;
    file = json_load_file(path, 0, &error);
    cr_assert(file, "%s", error.text);
    head = json_object_get(file, "snapshot");
    size_t edges = 0, nodes = count_in_head("node_count");
    for (size_t row = 0; row < nodes; row++) edges += field("node", row, "edge_count");
    cr_assert_eq(edges, count_in_head("edge_count"));
    cr_assert_eq(json_array_size(json_object_get(file, "nodes")), nodes * json_array_size(meta_of("node", "fields")));
    cr_assert_eq(json_array_size(json_object_get(file, "edges")), edges * json_array_size(meta_of("edge", "fields")));
}

// A line for each edge, such as "node -element 1-> bytes".
static char *edges_as_text(void) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (size_t row = 0, edge = 0; row < count_in_head("node_count"); row++) {
        for (size_t end = edge + field("node", row, "edge_count"); edge < end; edge++) {
            size_t name = field("edge", edge, "name_or_index");
            fprintf(out, "%s -%s ", name_of(row), type_of(edge));
            strcmp(type_of(edge), "element") == 0 ? fprintf(out, "%zu", name) : fputs(string_at(name), out);
            fprintf(out, "-> %s\n", name_of(target_of(edge)));
        }
    }
    fclose(out);
    return text;
}

PRECISE_TEST(snapshot, has_exactly_the_reachable_objects_of_a_random_graph_with_their_references, "") {
    enum { NODES = 2000 };
    lull_type type = node_type(heap);
    ROOTS(self, node *, all, NODES);
    uint64_t random = random_seed();
    for (size_t i = 0; i < NODES; i++) all[i] = lull_alloc(self, type, sizeof(node) + 16 * random_below(&random, 40));
    for (size_t i = 0; i < NODES; i++) {
        LULL_SET(self, all[i], next, all[random_below(&random, NODES)]);
        if (i % 2) LULL_SET(self, all[i], other, (node *)&all[random_below(&random, NODES)]->id); // an interior pointer
    }
    memset(all + 10, 0, (NODES - 10) * sizeof *all);
    cr_assert_eq(lull_snapshot_write(self, "a.heapsnapshot"), LULL_OK, "%s", lull_last_error());
    lull_collect(self);
    load("a.heapsnapshot");
    cr_assert_eq(count_in_head("node_count"), 2 + last_cycle(heap).kept_count);
    cr_assert_str_eq(name_of(1), "(root) frames of thread test");
    for (size_t row = 2, edge = 1 + 10; row < count_in_head("node_count"); row++) {
        const node *object = address_of(row);
        CHECK(lull_object_start(heap, object) == object &&
              lull_object_size(heap, object) == field("node", row, "self_size"));
        CHECK(field("node", row, "edge_count") == (object->other ? 2 : 1) &&
              address_of(target_of(edge++)) == object->next);
        if (object->other) CHECK(address_of(target_of(edge++)) == lull_object_start(heap, object->other));
    }
    json_decref(file);
}

static void *outside;

static void trace_outside(const void *object, lull_tracer *tracer) {
    (void)object;
    lull_trace_slot(tracer, &outside);
}

static void *named(lull_heap *heap, lull_thread *self, const char *name) {
    return lull_alloc(self, define(heap, (lull_layout){.name = name, .flags = LULL_ALL_REFS}), 32);
}

PRECISE_TEST(snapshot, names_its_roots_and_tells_weak_references_from_strong, "") {
    void *range[3] = {0};
    cr_assert_eq(lull_roots_add(heap, range, 3), LULL_OK);
    ROOTS(self, void *, frame, 4);
    lull_handle *handle = lull_handle_new(self, named(heap, self, "k\"ey\n"));
    void *key = lull_handle_get(self, handle);
    range[0] = lull_weak_new(self, key);
    range[1] = lull_ephemeron_new(self, key, named(heap, self, "kept value"));
    frame[1] = named(heap, self, "lost key");
    range[2] = lull_ephemeron_new(self, frame[1], named(heap, self, "lost value"));
    frame[1] = named(heap, self, "owned");
    frame[0] = lull_alloc(self, define(heap, (lull_layout){.name = "owner", .trace = trace_outside}), 16);
    lull_store(self, frame[0], &outside, frame[1]);
    frame[1] = NULL;
    cr_assert_eq(lull_snapshot_write(self, "a.heapsnapshot"), LULL_OK);
    load("a.heapsnapshot");
    char *text = edges_as_text();
    const char *const wanted[] = {"(root) handles -element 0-> k\"ey\n",
                                  "(root) ranges -element 2-> ",
                                  "(root) frames of thread test -element 0-> owner",
                                  "-weak target-> k\"ey",
                                  "-weak key-> k\"ey",
                                  "-internal value-> kept value",
                                  "owner -internal outside slot-> owned"};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) ASSERT_HAS(text, wanted[i]);
    cr_assert_null(strstr(text, "lost"), "%s", text);
    free(text);
    json_decref(file);
    lull_handle_free(self, handle);
    cr_assert_eq(lull_roots_remove(heap, range), LULL_OK);
}

static void fill_up(lull_thread *self, mutator *own) {
    lull_type type = *(lull_type *)own->data;
    ROOTS(self, node *, list, 1);
    for (node *added; (added = lull_alloc(self, type, 8 * KIB)); list[0] = added) added->next = list[0];
    CHECK(strstr(lull_last_error(), "no room"));
}

PRECISE_TEST(snapshot, is_written_once_when_allocation_fails_at_the_limit,
             "heap_limit_bytes=8M heap_snapshot=full.heapsnapshot") {
    lull_type type = node_type(heap);
    mutator other = {.heap = heap, .body = fill_up, .data = &type, .options.flags = LULL_PRECISE_ROOTS};
    cr_assert_neq(access("full.heapsnapshot", F_OK), 0);
    mutator_start(&other);
    fill_up(self, &other);
    load("full.heapsnapshot"); // whichever thread wrote it
    mutator_join(self, &other);
    cr_assert_gt(count_in_head("node_count"), 6 * MIB / (8 * KIB));
    json_decref(file);
    cr_assert_eq(unlink("full.heapsnapshot"), 0);
    fill_up(self, &other);
    cr_assert_neq(access("full.heapsnapshot", F_OK), 0);
}

static void trace_less_each_time(const void *object, lull_tracer *tracer) {
    static _Atomic int calls;
    if (calls++ < 2) lull_trace_slot(tracer, object);
}

PRECISE_TEST(snapshot, names_the_cause_of_a_failure_and_leaves_no_half_file, "") {
    lull_heap *other;
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "heap_snapshot=no/a"}, &other), LULL_SYSTEM);
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "heap_snapshot=."}, &other), LULL_SYSTEM);
    cr_assert_eq(lull_snapshot_write(self, NULL), LULL_INVALID);
    cr_assert_eq(lull_snapshot_write(self, "/dev/full"), LULL_SYSTEM);
    ASSERT_HAS(lull_last_error(), "No space left");
    ROOTS(self, void **, kept, 1);
    kept[0] = lull_alloc(self, define(heap, (lull_layout){.trace = trace_less_each_time}), 16);
    *kept[0] = kept[0];
    cr_assert_eq(lull_snapshot_write(self, "a"), LULL_SYSTEM);
    ASSERT_HAS(lull_last_error(), "trace callback");
    cr_assert_neq(access("a", F_OK), 0);
}

Test(snapshot, a_set_gives_back_each_member_once_and_the_lowest_first) {
    enum { GRANULES = 300000 }; // four levels
    static bool members[GRANULES];
    lull_object_set set;
    cr_assert(lull_object_set_init(&set, GRANULES * LULL_GRANULE_BYTES));
    uint64_t random = random_seed();
    for (int i = 0; i < 3000; i++) {
        size_t granule = i ? random_below(&random, i % 2 ? GRANULES : 500) : GRANULES - 1;
        members[granule] = true;
        lull_object_set_add(&set, granule * LULL_GRANULE_BYTES);
    }
    for (size_t granule = 0; granule < GRANULES; granule++)
        if (members[granule]) CHECK(lull_object_set_take(&set) == granule * LULL_GRANULE_BYTES);
    cr_assert_eq(lull_object_set_take(&set), LULL_NO_OBJECT);
    lull_object_set_free(&set);
}
