#include "core/inspect/reach.h"

#include <stdlib.h>

#include "base/pages.h"

static uint64_t *seen_word(const lull_reach *reach, size_t object) {
    return &reach->seen[object / LULL_GRANULE_BYTES / 64];
}

static uint64_t seen_bit(size_t object) { return UINT64_C(1) << object / LULL_GRANULE_BYTES % 64; }

static bool is_seen(const lull_reach *reach, size_t object) { return *seen_word(reach, object) & seen_bit(object); }

void lull_reach_begin(lull_reach *reach, lull_memory *memory, bool keeps_paths) {
    *reach = (lull_reach){.memory = memory,
                          .keeps_paths = keeps_paths,
                          .seen_bytes = lull_arena_bytes(&memory->arena) / LULL_GRANULE_BYTES / 8};
    reach->seen = lull_pages_map(reach->seen_bytes, 1);
    reach->failed = !reach->seen;
    lull_waiting_keys_init(&reach->waiting, &memory->ledger);
}

static bool make_room(lull_reach *reach) {
    if (reach->count < reach->capacity) return true;
    size_t capacity = 2 * reach->capacity + 1024;
    lull_finding *findings = reallocarray(reach->findings, capacity, sizeof *findings);
    reach->failed = !findings;
    if (!findings) return false;
    reach->findings = findings;
    reach->capacity = capacity;
    return true;
}

static void follow(lull_reach *reach, lull_finding from, const lull_slot *slot) {
    size_t object = lull_arena_resolve(&reach->memory->arena, lull_slot_read(slot));
    if (reach->failed || object == LULL_NO_OBJECT || is_seen(reach, object) || !make_room(reach)) return;
    *seen_word(reach, object) |= seen_bit(object);
    from.object = object;
    from.slot = slot;
    reach->findings[reach->count++] = from;
}

static void visit(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_reach_source *source = (lull_reach_source *)tracer;
    for (size_t i = 0; i < count; i++) follow(source->reach, source->from, &slots[i]);
}

lull_reach_source lull_reach_roots(lull_reach *reach, lull_root_origin origin) {
    return (lull_reach_source){{visit}, reach, {.root = origin.kind, .thread = origin.owner}};
}

static void follow_value(lull_reach *reach, const lull_ephemeron *ephemeron) {
    follow(reach, (lull_finding){.holder = lull_offset_of(reach->memory, ephemeron)}, &ephemeron->value);
}

// The value waits for the key, so that a value which holds its own key explains neither.
static void scan_ephemeron(lull_reach *reach, lull_ephemeron *ephemeron) {
    size_t key = lull_weak_referent(&ephemeron->key);
    if (key == LULL_CLEARED) return;
    if (key == LULL_NO_OBJECT || is_seen(reach, key))
        follow_value(reach, ephemeron);
    else
        lull_waiting_keys_add(&reach->waiting, ephemeron);
}

static void scan(lull_reach *reach, size_t object) {
    const lull_arena *arena = &reach->memory->arena;
    const lull_type_info *type = lull_type_of(arena, object);
    lull_reach_source source = {{visit}, reach, {.holder = object}};
    if (type->id == LULL_EPHEMERON_TYPE)
        scan_ephemeron(reach, (lull_ephemeron *)(arena->base + object));
    else
        lull_layout_visit(&type->layout, arena->base + object, lull_object_bytes(arena, object) / sizeof(lull_slot),
                          &source.tracer);
    if (!reach->waiting.count) return;
    for (lull_ephemeron *each = lull_waiting_keys_bucket(&reach->waiting, object); each;
         each = lull_ephemeron_next(each))
        if (lull_weak_referent(&each->key) == object) follow_value(reach, each);
}

size_t lull_reach_next(lull_reach *reach) {
    if (reach->failed || reach->next == reach->count) return LULL_NO_OBJECT;
    size_t object = reach->findings[reach->keeps_paths ? reach->next++ : --reach->count].object;
    scan(reach, object);
    return object;
}

// To the marker, an ephemeron with a link is one that it has already set aside.
static void unlink_waiting(lull_waiting_keys *table) {
    for (size_t i = 0; i < (size_t)1 << table->bucket_bits; i++) {
        for (lull_ephemeron *each = table->buckets[i], *next; each; each = next) {
            next = lull_ephemeron_next(each);
            atomic_store_explicit(&each->link, NULL, memory_order_relaxed); // the stop orders it
        }
    }
    lull_waiting_keys_reset(table);
}

void lull_reach_end(lull_reach *reach) {
    unlink_waiting(&reach->waiting);
    free(reach->findings);
    lull_pages_unmap(reach->seen, reach->seen_bytes);
}
