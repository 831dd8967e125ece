#include "core/inspect/snapshot.h"

#include <errno.h>
#include <string.h>

#include "base/pages.h"
#include "stats/text.h"

enum {
    NODE_FIELDS = 7,
    OBJECT_NODE = 3, // these five are places in the lists of types in HEAD
    SYNTHETIC_NODE = 9,
    ELEMENT_EDGE = 1,
    INTERNAL_EDGE = 3,
    WEAK_EDGE = 6,
    BUFFER_BYTES = 256 << 10,
    MOST_NAME_BYTES = 1000,
    MOST_ITEM_BYTES = 8 << 10, // a name with every byte escaped, and what goes around it
    OWNER_BYTES = 64,
};

static const char HEAD[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"trace_node_id\",\"detachedness\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\",\"native\","
    "\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\",\"bigint\"],"
    "\"string\",\"number\",\"number\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\"],"
    "\"string_or_number\",\"node\"],"
    "\"trace_function_info_fields\":[\"function_id\",\"name\",\"script_name\",\"script_id\",\"line\",\"column\"],"
    "\"trace_node_fields\":[\"id\",\"function_info_index\",\"count\",\"size\",\"children\"],"
    "\"sample_fields\":[\"timestamp_us\",\"last_assigned_id\"],"
    "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]},"
    "\"lull_snapshot\":1,\"trace_function_count\":0";

// The strings are these, then the types' names by id, then the groups'.
enum { NO_NAME, TARGET_NAME, KEY_NAME, VALUE_NAME, OUTSIDE_NAME, FIRST_TYPE_NAME };
static const char FIRST_STRINGS[] = "\"\",\"target\",\"key\",\"value\",\"outside slot\"";

static const char *const ROOT_NAMES[] = {
    [LULL_ROOT_STACK] = "stack",  [LULL_ROOT_FRAME] = "frames",   [LULL_ROOT_CALLBACK] = "trace_roots",
    [LULL_ROOT_RANGE] = "ranges", [LULL_ROOT_HANDLE] = "handles", [LULL_ROOT_FINALIZER] = "finalizers",
};

typedef struct {
    lull_root_kind kind;
    const lull_thread *thread;
    size_t count;
    char owner[OWNER_BYTES];
} group;

// ---- Roots ----

static size_t group_count(const lull_heap_snapshot *snapshot) { return snapshot->groups.bytes / sizeof(group); }

// A group is made at its first root, so that none is empty. Parked fibers share a name, and so a group.
static group *group_for(lull_heap_snapshot *snapshot) {
    const lull_root_origin *origin = &snapshot->origin;
    group *last = group_count(snapshot) ? (group *)snapshot->groups.items + group_count(snapshot) - 1 : NULL;
    if (last && last->kind == origin->kind && last->thread == origin->thread &&
        strncmp(last->owner, origin->owner, OWNER_BYTES - 1) == 0)
        return last;
    group added = {.kind = origin->kind, .thread = origin->thread};
    memcpy(added.owner, origin->owner, strnlen(origin->owner, OWNER_BYTES - 1));
    if (!lull_page_list_add(&snapshot->groups, &added, sizeof added)) return NULL;
    return (group *)snapshot->groups.items + group_count(snapshot) - 1;
}

static void keep_roots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_heap_snapshot *snapshot = caa_container_of(tracer, lull_heap_snapshot, tracer);
    for (size_t i = 0; i < count && !snapshot->reach.failed; i++) {
        size_t object = lull_arena_resolve(snapshot->visitor.arena, lull_slot_read(&slots[i]));
        if (object == LULL_NO_OBJECT) continue;
        group *of = group_for(snapshot);
        if (of && lull_page_list_add(&snapshot->roots, &object, sizeof object))
            of->count++;
        else
            snapshot->reach.failed = true;
        lull_reach_add_root(&snapshot->reach, object);
    }
}

static lull_tracer *tracer_for(lull_root_visitor *visitor, lull_root_origin origin) {
    lull_heap_snapshot *snapshot = (lull_heap_snapshot *)visitor;
    snapshot->origin = origin;
    return &snapshot->tracer;
}

void lull_heap_snapshot_begin(lull_heap_snapshot *snapshot, lull_memory *memory) {
    *snapshot =
        (lull_heap_snapshot){.visitor = {.tracer_for = tracer_for, .arena = &memory->arena}, .tracer = {keep_roots}};
    lull_reach_begin(&snapshot->reach, memory, false);
}

// ---- The file ----

typedef struct {
    lull_tracer tracer;
    const lull_heap_snapshot *snapshot;
    const lull_arena *arena;
    size_t *places; // for each word of the bits of seen objects, the place of its first
    size_t type_count;
    lull_text text;
    int fd, error;
    bool is_first; // in its array
    // The object whose edges are being counted, or written too.
    size_t holder, holder_bytes, edge_count;
    bool writes_edges;
} writer;

static void drain_if_full(writer *out) {
    if (out->text.length < BUFFER_BYTES - MOST_ITEM_BYTES) return;
    if (!out->error) out->error = lull_text_write(&out->text, out->fd);
    out->text.length = 0;
}

static void add_row(writer *out, const size_t *numbers, size_t count) {
    char row[NODE_FIELDS * sizeof "18446744073709551615," + 1], *end = row + sizeof row, *first = end;
    *--first = '\n';
    while (count--) {
        size_t rest = numbers[count];
        do *--first = (char)('0' + rest % 10);
        while (rest /= 10);
        if (count || !out->is_first) *--first = ',';
    }
    out->is_first = false;
    lull_text_bytes(&out->text, first, (size_t)(end - first));
    drain_if_full(out);
}

static void begin_array(writer *out, const char *opening) {
    lull_text_add(&out->text, opening);
    out->is_first = true;
}

static void add_node(writer *out, size_t type, size_t name, size_t id, size_t bytes, size_t edge_count) {
    // Readers keep a size in 32 bits.
    add_row(out, (size_t[]){type, name, id, lull_least(bytes, (size_t)UINT32_MAX), edge_count, 0, 0}, NODE_FIELDS);
}

static void add_edge(writer *out, size_t type, size_t name, size_t object) {
    if (object == LULL_NO_OBJECT || object == LULL_CLEARED || !lull_reach_has_seen(&out->snapshot->reach, object))
        return;
    out->edge_count++;
    if (!out->writes_edges) return;
    size_t granule = object / LULL_GRANULE_BYTES;
    uint64_t below = out->snapshot->reach.seen[granule / 64] & ((UINT64_C(1) << granule % 64) - 1);
    add_row(out,
            (size_t[]){type, name, NODE_FIELDS * (out->places[granule / 64] + (size_t)__builtin_popcountll(below))}, 3);
}

static void add_slots(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    writer *out = (writer *)tracer;
    for (const lull_slot *slot = slots; slot < slots + count; slot++) {
        size_t offset = lull_address_offset(out->arena, slot) - out->holder;
        bool is_inside = offset < out->holder_bytes;
        add_edge(out, is_inside ? ELEMENT_EDGE : INTERNAL_EDGE, is_inside ? offset / sizeof *slot : OUTSIDE_NAME,
                 lull_reach_resolve(&out->snapshot->reach, slot));
    }
}

// An ephemeron holds its value only while its key is alive.
static void add_ephemeron(writer *out, const lull_ephemeron *ephemeron) {
    size_t key = lull_weak_referent(&ephemeron->key);
    add_edge(out, WEAK_EDGE, KEY_NAME, key);
    if (key == LULL_NO_OBJECT || (key != LULL_CLEARED && lull_reach_has_seen(&out->snapshot->reach, key)))
        add_edge(out, INTERNAL_EDGE, VALUE_NAME, lull_reach_resolve(&out->snapshot->reach, &ephemeron->value));
}

static bool add_weak_slots(lull_weak_tracer *tracer, const lull_slot *slot, const lull_slot *value, unsigned flags) {
    (void)flags;
    writer *out = (writer *)tracer->strong;
    uintptr_t word = lull_slot_read(slot);
    size_t target = lull_arena_resolve(out->arena, word);
    if (value)
        add_ephemeron(out,
                      &(lull_ephemeron){.key.referent = word ? target : LULL_CLEARED, .value = lull_slot_read(value)});
    else
        add_edge(out, WEAK_EDGE, TARGET_NAME, target);
    return false;
}

static void visit_edges(writer *out, size_t object) {
    lull_weak_tracer weak = lull_weak_tracer_over(&out->tracer, add_weak_slots);
    const lull_type_info *type = lull_type_of(out->arena, object);
    const void *start = out->arena->base + object;
    out->holder = object;
    out->holder_bytes = lull_object_bytes(out->arena, object);
    if (type->id == LULL_EPHEMERON_TYPE)
        add_ephemeron(out, start);
    else if (type->id == LULL_WEAK_TYPE)
        add_edge(out, WEAK_EDGE, TARGET_NAME, lull_weak_referent(start));
    else
        lull_layout_visit_weakly(&type->layout, start, out->holder_bytes / sizeof(lull_slot), &weak);
}

// An id comes from the address, so that two snapshots can be compared. Those of objects are odd, as in V8.
static void add_object(writer *out, size_t object) {
    size_t before = out->edge_count;
    visit_edges(out, object);
    add_node(out, OBJECT_NODE, FIRST_TYPE_NAME + lull_type_of(out->arena, object)->id,
             object / LULL_GRANULE_BYTES * 2 + 3, out->holder_bytes, out->edge_count - before);
}

// Returns how many edges the objects have.
static size_t each_object(writer *out, void (*visit)(writer *, size_t)) {
    const lull_reach *reach = &out->snapshot->reach;
    out->edge_count = 0;
    for (size_t word = 0; word < reach->seen_bytes / sizeof(uint64_t) && !out->error; word++)
        for (uint64_t bits = reach->seen[word]; bits; bits &= bits - 1)
            visit(out, (64 * word + (size_t)__builtin_ctzll(bits)) * LULL_GRANULE_BYTES);
    return out->edge_count;
}

// Returns how many nodes there are.
static size_t number_objects(writer *out) {
    const lull_reach *reach = &out->snapshot->reach;
    size_t place = 1 + group_count(out->snapshot);
    for (size_t word = 0; word < reach->seen_bytes / sizeof(uint64_t); word++) {
        if (!reach->seen[word]) continue;
        out->places[word] = place;
        place += (size_t)__builtin_popcountll(reach->seen[word]);
    }
    return place;
}

// DevTools counts distances only from roots that are not synthetic, so a group passes for an object of no size.
static size_t add_nodes(writer *out) {
    const group *groups = out->snapshot->groups.items;
    begin_array(out, "},\n\"nodes\":[");
    add_node(out, SYNTHETIC_NODE, NO_NAME, 1, 0, group_count(out->snapshot));
    for (size_t i = 0; i < group_count(out->snapshot); i++)
        add_node(out, OBJECT_NODE, FIRST_TYPE_NAME + out->type_count + i, 2 * i + 2, 0, groups[i].count);
    return each_object(out, add_object);
}

static size_t add_edges(writer *out) {
    const group *groups = out->snapshot->groups.items;
    const size_t *root = out->snapshot->roots.items;
    begin_array(out, "],\n\"edges\":[");
    out->writes_edges = true;
    for (size_t i = 1; i <= group_count(out->snapshot); i++)
        add_row(out, (size_t[]){ELEMENT_EDGE, i, NODE_FIELDS * i}, 3);
    for (size_t i = 0; i < group_count(out->snapshot); i++)
        for (size_t index = 0; index < groups[i].count; index++) add_edge(out, ELEMENT_EDGE, index, *root++);
    return each_object(out, visit_edges);
}

static void add_string(writer *out, const char *const *parts, size_t count) {
    char bytes[MOST_NAME_BYTES + 1];
    lull_text joined = lull_text_in(bytes, sizeof bytes);
    for (size_t i = 0; i < count; i++)
        lull_text_bytes(&joined, parts[i], lull_text_fit(parts[i], MOST_NAME_BYTES - joined.length));
    lull_text_add(&out->text, ",\n");
    lull_text_quote(&out->text, bytes, LULL_QUOTE_JSON);
    drain_if_full(out);
}

static void add_strings(writer *out) {
    lull_text_add(
        &out->text,
        "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n\"locations\":[],\n\"strings\":[");
    lull_text_add(&out->text, FIRST_STRINGS);
    for (lull_type id = {0}; id.id < out->type_count; id.id++) {
        const lull_type_info *type = lull_types_find(&out->snapshot->reach.memory->types, id);
        add_string(out, (const char *[]){type ? type->name : ""}, 1);
    }
    for (size_t i = 0; i < group_count(out->snapshot); i++) {
        const group *of = (const group *)out->snapshot->groups.items + i;
        const char *joint = of->thread ? " of thread " : of->owner[0] ? " of " : "";
        add_string(out, (const char *[]){"(root) ", ROOT_NAMES[of->kind], joint, of->owner}, 4);
    }
    lull_text_add(&out->text, "]}\n");
}

static void add_count(writer *out, const char *before, size_t count) {
    lull_text_add(&out->text, before);
    lull_text_fixed(&out->text, (int64_t)count, 0);
}

static int write_file(writer *out) {
    const lull_heap_snapshot *snapshot = out->snapshot;
    size_t edge_count = each_object(out, visit_edges);
    lull_text_add(&out->text, HEAD);
    add_count(out, ",\"lull_base\":", (uintptr_t)out->arena->base);
    add_count(out, ",\"node_count\":", number_objects(out));
    add_count(out, ",\"edge_count\":", group_count(snapshot) + snapshot->roots.bytes / sizeof(size_t) + edge_count);
    bool is_steady = add_nodes(out) == edge_count && add_edges(out) == edge_count;
    if (out->error || !is_steady) return out->error ? out->error : ESTALE;
    add_strings(out);
    return out->error ? out->error : lull_text_write(&out->text, out->fd);
}

int lull_heap_snapshot_finish(lull_heap_snapshot *snapshot, int fd) {
    lull_reach *reach = &snapshot->reach;
    while (lull_reach_next(reach) != LULL_NO_OBJECT) continue;
    lull_object_set_free(&reach->pending);
    size_t mapped_bytes = BUFFER_BYTES + reach->seen_bytes;
    char *mapped = reach->failed ? NULL : lull_pages_map(mapped_bytes, 1);
    int error = ENOMEM;
    if (mapped)
        error = write_file(&(writer){.tracer = {add_slots},
                                     .snapshot = snapshot,
                                     .arena = &reach->memory->arena,
                                     .places = (size_t *)(mapped + BUFFER_BYTES),
                                     .type_count = lull_types_count(&reach->memory->types),
                                     .text = lull_text_in(mapped, BUFFER_BYTES),
                                     .fd = fd});
    lull_pages_unmap(mapped, mapped_bytes);
    lull_page_list_free(&snapshot->groups);
    lull_page_list_free(&snapshot->roots);
    lull_reach_end(reach);
    return error;
}
