#include "core/memory/types.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define TABLE_BYTES (LULL_MAX_TYPES * sizeof(lull_type_info *))

lull_result lull_types_init(lull_types *types) {
    // Not mapped: a leak checker would miss the types of a heap that is never destroyed.
    *types = (lull_types){.lock = LULL_MUTEX, .by_id = calloc(TABLE_BYTES, 1), .count = LULL_WEAK_TYPE};
    if (!types->by_id) return lull_fail(LULL_NO_MEMORY, "no memory for the type table");
    lull_type id;
    lull_result result = lull_types_add(types, &(lull_layout){.name = "lull_weak"}, &id);
    return result != LULL_OK ? result : lull_types_add(types, &(lull_layout){.name = "lull_ephemeron"}, &id);
}

void lull_types_destroy(lull_types *types) {
    for (uint32_t id = LULL_WEAK_TYPE; id < lull_types_count(types); id++) free(types->by_id[id]);
    free(types->by_id);
}

lull_result lull_types_add(lull_types *types, const lull_layout *layout, lull_type *out) {
    lull_result result = lull_layout_check(layout);
    if (result != LULL_OK) return result;
    const char *name = layout->name ? layout->name : "unnamed";
    size_t name_bytes = strlen(name) + 1;
    lull_type_info *type = malloc(sizeof *type + name_bytes);
    if (!type) return lull_fail(LULL_NO_MEMORY, "no memory for the type \"%s\"", name);
    *type = (lull_type_info){.layout = *layout};
    type->layout.name = memcpy(type->name, name, name_bytes);
    for (unsigned i = 0; i < LULL_SIZE_CLASSES; i++) atomic_init(&type->bins[i], LULL_NO_BLOCK);

    lull_lock(&types->lock);
    uint32_t id = type->id = lull_types_count(types);
    if (id < LULL_MAX_TYPES) {
        types->by_id[id] = type;
        atomic_store_explicit(&types->count, id + 1, memory_order_release);
    }
    lull_unlock(&types->lock);
    if (id >= LULL_MAX_TYPES) {
        free(type);
        return lull_fail(LULL_NO_MEMORY, "type \"%s\": a heap holds at most %d type ids", name, LULL_MAX_TYPES);
    }
    out->id = id;
    return LULL_OK;
}
