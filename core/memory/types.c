#include "core/memory/types.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/pages.h"
#include "core/memory/arena.h"

#define TABLE_BYTES (LULL_MAX_TYPES * sizeof(lull_type_info *))

enum { SLAB_SHAPES = 1023 }; // 64 KiB, with its head

// Mapped, since a page's entry has no room for the tag that malloc may put on a pointer.
typedef struct lull_shape_slab {
    struct lull_shape_slab *next;
    size_t count;
    lull_shape shapes[SLAB_SHAPES];
} slab;

lull_result lull_types_init(lull_types *types, lull_ledger *ledger) {
    // Not mapped: a leak checker would miss the types of a heap that is never destroyed.
    *types =
        (lull_types){.ledger = ledger, .lock = LULL_MUTEX, .by_id = calloc(TABLE_BYTES, 1), .count = LULL_WEAK_TYPE};
    if (!types->by_id) return lull_fail(LULL_NO_MEMORY, "no memory for the type table");
    lull_type id;
    lull_result result = lull_types_add(types, &(lull_layout){.name = "lull_weak"}, &id);
    return result != LULL_OK ? result : lull_types_add(types, &(lull_layout){.name = "lull_ephemeron"}, &id);
}

void lull_types_destroy(lull_types *types) {
    for (uint32_t id = LULL_WEAK_TYPE; id < lull_types_count(types); id++) free(types->by_id[id]);
    free(types->by_id);
    for (slab *each = types->slabs, *next; each; each = next) {
        next = each->next;
        lull_pages_unmap(each, sizeof *each);
    }
}

lull_result lull_types_add(lull_types *types, const lull_layout *layout, lull_type *out) {
    lull_result result = lull_layout_check_traced(layout);
    if (result != LULL_OK) return result;
    const char *name = layout->name ? layout->name : "unnamed";
    size_t name_bytes = strlen(name) + 1;
    lull_type_info *type = malloc(sizeof *type + name_bytes);
    if (!type) return lull_fail(LULL_NO_MEMORY, "no memory for the type \"%s\"", name);
    *type = (lull_type_info){.layout = *layout, .reports_roots = layout->flags & LULL_VALUE_STACK};
    type->layout.name = memcpy(type->name, name, name_bytes);

    lull_lock(&types->lock);
    uint32_t id = type->id = lull_types_count(types);
    if (id < LULL_MAX_TYPES) {
        types->by_id[id] = type;
        if (lull_layout_may_share(layout)) lull_flag_set(&types->may_share, true);
        atomic_store_explicit(&types->count, id + 1, memory_order_release);
    }
    lull_unlock(&types->lock);
    if (id >= LULL_MAX_TYPES) {
        free(type);
        return lull_fail(LULL_NO_MEMORY, "type \"%s\": a heap holds at most %d type ids", name, LULL_MAX_TYPES);
    }
    lull_ledger_add_record(types->ledger, (int64_t)(sizeof *type + name_bytes + sizeof(lull_type_info *)));
    out->id = id;
    return LULL_OK;
}

static uint64_t slot_mask(const lull_layout *layout, size_t words) {
    size_t tail = lull_layout_tail(layout, words);
    if (lull_layout_calls_back(layout) || (tail < words && words > 64)) return 0;
    return lull_layout_mask(layout, words) | (tail < words ? UINT64_MAX >> (64 - words) >> tail << tail : 0);
}

static lull_shape *add_shape(lull_types *types, lull_type_info *type, unsigned size_class) {
    if (!types->slabs || types->slabs->count == SLAB_SHAPES) {
        slab *fresh = lull_pages_map(sizeof *fresh, 1);
        if (!fresh) return NULL;
        fresh->next = types->slabs;
        types->slabs = fresh;
    }
    uint32_t cell_bytes = size_class < LULL_SIZE_CLASSES ? (uint32_t)lull_class_bytes(size_class) : 0;
    lull_shape *shape = &types->slabs->shapes[types->slabs->count++];
    *shape = (lull_shape){.slot_mask = slot_mask(&type->layout, cell_bytes ? cell_bytes / sizeof(lull_slot) : SIZE_MAX),
                          .type = type,
                          .cell_bytes = cell_bytes,
                          .reciprocal = cell_bytes ? UINT32_MAX / cell_bytes + 1 : 0,
                          .size_class = (uint8_t)size_class,
                          .traits = (lull_type_is_leaf(type) ? LULL_SIDE_LEAF : 0) |
                                    (type->layout.trace ? LULL_SIDE_CALLBACK : 0),
                          .next = lull_first_shape(type)};
    for (size_t bin = 0; bin < LULL_BINS; bin++) atomic_init(&shape->bins[bin], LULL_NO_BLOCK);
    lull_ledger_add_record(types->ledger, sizeof *shape);
    atomic_store_explicit(&type->shapes, shape, memory_order_release);
    return shape;
}

static lull_shape *find_shape(const lull_type_info *type, unsigned size_class) {
    lull_shape *shape = lull_first_shape(type);
    while (shape && shape->size_class != size_class) shape = shape->next;
    return shape;
}

lull_shape *lull_types_shape(lull_types *types, lull_type_info *type, unsigned size_class) {
    lull_shape *shape = find_shape(type, size_class);
    if (shape) return shape;
    lull_lock(&types->lock);
    shape = find_shape(type, size_class);
    if (!shape) shape = add_shape(types, type, size_class);
    lull_unlock(&types->lock);
    return shape;
}
