#include "core/inspect/census.h"

#include <stdlib.h>

static int by_bytes_then_id(const void *a, const void *b) {
    const lull_census_entry *left = a, *right = b;
    if (left->bytes != right->bytes) return left->bytes > right->bytes ? -1 : 1;
    return left->type.id < right->type.id ? -1 : 1;
}

lull_census *lull_reach_census(lull_reach *reach) {
    const lull_memory *memory = reach->memory;
    uint32_t type_count = lull_types_count(&memory->types);
    lull_census *census = calloc(1, sizeof *census + type_count * sizeof(lull_census_entry));
    if (!census) {
        reach->failed = true;
        return NULL;
    }
    lull_census_entry *types = (lull_census_entry *)(census + 1);
    for (size_t object; (object = lull_reach_next(reach)) != LULL_NO_OBJECT;) {
        lull_census_entry *entry = &types[lull_type_of(&memory->arena, object)->id];
        entry->objects++;
        entry->bytes += (int64_t)lull_object_bytes(&memory->arena, object);
    }
    for (lull_type type = {0}; type.id < type_count; type.id++) {
        lull_census_entry entry = types[type.id];
        if (!entry.objects) continue;
        entry.type = type;
        entry.name = lull_types_find(&memory->types, type)->name;
        types[census->count++] = entry;
        census->objects += entry.objects;
        census->bytes += entry.bytes;
    }
    qsort(types, census->count, sizeof *types, by_bytes_then_id);
    census->types = types;
    if (!reach->failed) return census;
    free(census);
    return NULL;
}

void lull_census_free(lull_census *census) { free(census); }
