#include "core/inspect/reach.h"

#include "base/pages.h"

enum { SLAB_PAIRS = 4096 };

// A pair of the program's slots waits for its key as an ephemeron does.
typedef struct {
    lull_ephemeron stand_in;
    size_t holder;
    const lull_slot *value;
} waiting_pair;

typedef struct lull_pair_slab {
    struct lull_pair_slab *next;
    size_t count;
    waiting_pair pairs[SLAB_PAIRS];
} pair_slab;

void lull_reach_begin(lull_reach *reach, lull_memory *memory, bool keeps_paths) {
    *reach = (lull_reach){.memory = memory,
                          .keeps_paths = keeps_paths,
                          .seen_bytes = lull_arena_bytes(&memory->arena) / LULL_GRANULE_BYTES / 8 + sizeof(uint64_t)};
    reach->seen = lull_pages_map(reach->seen_bytes, 1);
    reach->failed =
        !reach->seen || (!keeps_paths && !lull_object_set_init(&reach->pending, lull_arena_bytes(&memory->arena)));
    lull_waiting_keys_init(&reach->waiting, &memory->ledger);
}

static void find(lull_reach *reach, const lull_finding *found) {
    size_t granule = found->object / LULL_GRANULE_BYTES;
    reach->seen[granule / 64] |= UINT64_C(1) << granule % 64;
    if (reach->keeps_paths)
        reach->failed = !lull_page_list_add(&reach->findings, found, sizeof *found);
    else
        lull_object_set_add(&reach->pending, found->object);
}

void lull_reach_add_root(lull_reach *reach, size_t object) {
    if (!reach->failed && !lull_reach_has_seen(reach, object)) find(reach, &(lull_finding){.object = object});
}

static void follow(lull_reach *reach, lull_finding from, const lull_slot *slot) {
    size_t object = reach->failed ? LULL_NO_OBJECT : lull_reach_resolve(reach, slot);
    if (object == LULL_NO_OBJECT || lull_reach_has_seen(reach, object)) return;
    from.object = object;
    from.slot = slot;
    find(reach, &from);
}

static void visit(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_reach_source *source = (lull_reach_source *)tracer;
    for (size_t i = 0; i < count; i++) follow(source->reach, source->from, &slots[i]);
}

lull_reach_source lull_reach_roots(lull_reach *reach, lull_root_origin origin) {
    return (lull_reach_source){{visit}, reach, {.root = origin.kind, .thread = origin.owner}};
}

static void follow_value(lull_reach *reach, const lull_ephemeron *ephemeron) {
    size_t holder = lull_offset_of(reach->memory, ephemeron);
    const waiting_pair *pair = (const waiting_pair *)ephemeron;
    if (holder < lull_arena_bytes(&reach->memory->arena))
        follow(reach, (lull_finding){.holder = holder}, &ephemeron->value);
    else
        follow(reach, (lull_finding){.holder = pair->holder}, pair->value);
}

static waiting_pair *new_pair(lull_reach *reach) {
    if (!reach->pairs || reach->pairs->count == SLAB_PAIRS) {
        pair_slab *fresh = lull_pages_map(sizeof *fresh, 1);
        reach->failed |= !fresh;
        if (!fresh) return NULL;
        fresh->next = reach->pairs;
        reach->pairs = fresh;
    }
    return &reach->pairs->pairs[reach->pairs->count++];
}

static bool visit_weak(lull_weak_tracer *tracer, const lull_slot *slot, const lull_slot *value, unsigned flags) {
    (void)flags;
    const lull_reach_source *source = (lull_reach_source *)tracer->strong;
    lull_reach *reach = source->reach;
    if (!value || !lull_slot_read(slot) || reach->failed) return false;
    size_t key = lull_arena_resolve(&reach->memory->arena, lull_slot_read(slot));
    if (key == LULL_NO_OBJECT || lull_reach_has_seen(reach, key)) {
        follow(reach, source->from, value);
        return false;
    }
    waiting_pair *pair = new_pair(reach);
    if (!pair) return false;
    *pair = (waiting_pair){.stand_in.key.referent = key, .holder = source->from.holder, .value = value};
    lull_waiting_keys_add(&reach->waiting, &pair->stand_in);
    return false;
}

// The value waits for the key, so that a value which holds its own key explains neither.
static void scan_ephemeron(lull_reach *reach, lull_ephemeron *ephemeron) {
    size_t key = lull_weak_referent(&ephemeron->key);
    if (key == LULL_CLEARED) return;
    if (key == LULL_NO_OBJECT || lull_reach_has_seen(reach, key))
        follow_value(reach, ephemeron);
    else
        lull_waiting_keys_add(&reach->waiting, ephemeron);
}

static void scan(lull_reach *reach, size_t object) {
    const lull_arena *arena = &reach->memory->arena;
    const lull_type_info *type = lull_type_of(arena, object);
    lull_reach_source source = {{visit}, reach, {.holder = object}};
    lull_weak_tracer weak = lull_weak_tracer_over(&source.tracer, visit_weak);
    if (type->id == LULL_EPHEMERON_TYPE)
        scan_ephemeron(reach, (lull_ephemeron *)(arena->base + object));
    else
        lull_layout_visit_weakly(&type->layout, arena->base + object,
                                 lull_object_bytes(arena, object) / sizeof(lull_slot), &weak);
    if (!reach->waiting.count) return;
    for (lull_ephemeron *each = lull_waiting_keys_bucket(&reach->waiting, object); each;
         each = lull_ephemeron_next(each))
        if (lull_weak_referent(&each->key) == object) follow_value(reach, each);
}

size_t lull_reach_next(lull_reach *reach) {
    if (reach->failed || (reach->keeps_paths && reach->next == lull_reach_finding_count(reach))) return LULL_NO_OBJECT;
    const lull_finding *findings = reach->findings.items;
    size_t object = reach->keeps_paths ? findings[reach->next++].object : lull_object_set_take(&reach->pending);
    if (object != LULL_NO_OBJECT) scan(reach, object);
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
    for (pair_slab *slab; (slab = reach->pairs); lull_pages_unmap(slab, sizeof *slab)) reach->pairs = slab->next;
    lull_page_list_free(&reach->findings);
    lull_object_set_free(&reach->pending);
    lull_pages_unmap(reach->seen, reach->seen_bytes);
}
