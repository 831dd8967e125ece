#include "core/inspect/census.h"

#include <stdlib.h>

#include "base/hash.h"

static int by_bytes_then_id(const void *a, const void *b) {
    const lull_census_entry *left = a, *right = b;
    if (left->bytes != right->bytes) return left->bytes > right->bytes ? -1 : 1;
    return left->type.id < right->type.id ? -1 : 1;
}

// The samples are the objects with the lowest hashes: a fair draw, which the next census repeats for those that stay.
static void offer_sample(lull_census_entry *entry, const void *object) {
    uint64_t hash = lull_hash((uintptr_t)object);
    size_t place = lull_least((size_t)entry->objects, (size_t)LULL_CENSUS_SAMPLES);
    for (; place && lull_hash((uintptr_t)entry->samples[place - 1]) > hash; place--)
        if (place < LULL_CENSUS_SAMPLES) entry->samples[place] = entry->samples[place - 1];
    if (place < LULL_CENSUS_SAMPLES) entry->samples[place] = object;
}

// The draft has an entry for each type, by id.
void lull_census_draft(lull_reach *reach, lull_page_list *draft) {
    const lull_arena *arena = &reach->memory->arena;
    size_t bytes = lull_types_count(&reach->memory->types) * sizeof(lull_census_entry);
    if (!lull_page_list_reserve(draft, bytes)) return;
    for (size_t object; (object = lull_reach_next(reach)) != LULL_NO_OBJECT;) {
        lull_census_entry *entry = (lull_census_entry *)draft->items + lull_type_of(arena, object)->id;
        offer_sample(entry, arena->base + object);
        entry->objects++;
        entry->bytes += (int64_t)lull_object_bytes(arena, object);
    }
    if (!reach->failed) draft->bytes = bytes;
}

lull_census *lull_census_finish(lull_page_list *draft, const lull_types *types) {
    lull_census *census = draft->bytes ? calloc(1, sizeof *census + draft->bytes) : NULL;
    if (!census) {
        lull_page_list_free(draft);
        return NULL;
    }
    lull_census_entry *entries = (lull_census_entry *)(census + 1);
    for (lull_type type = {0}; type.id < draft->bytes / sizeof *entries; type.id++) {
        lull_census_entry entry = ((const lull_census_entry *)draft->items)[type.id];
        if (!entry.objects) continue;
        entry.type = type;
        entry.name = lull_types_find(types, type)->name;
        entries[census->count++] = entry;
        census->objects += entry.objects;
        census->bytes += entry.bytes;
    }
    qsort(entries, census->count, sizeof *entries, by_bytes_then_id);
    census->types = entries;
    lull_page_list_free(draft);
    return census;
}

void lull_census_free(lull_census *census) { free(census); }
