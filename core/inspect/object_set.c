#include "core/inspect/object_set.h"

#include "base/pages.h"

bool lull_object_set_init(lull_object_set *set, size_t heap_bytes) {
    size_t starts[LULL_SET_LEVELS], words = 0, bits = heap_bytes / LULL_GRANULE_BYTES + 1;
    *set = (lull_object_set){0};
    do {
        starts[set->level_count++] = words;
        words += bits = (bits + 63) / 64;
    } while (bits > 1);
    set->mapped_bytes = words * sizeof(uint64_t);
    uint64_t *all = lull_pages_map(set->mapped_bytes, 1);
    for (size_t i = 0; all && i < set->level_count; i++) set->levels[i] = all + starts[i];
    return all;
}

void lull_object_set_free(lull_object_set *set) {
    lull_pages_unmap(set->levels[0], set->mapped_bytes);
    *set = (lull_object_set){0};
}

void lull_object_set_add(lull_object_set *set, size_t object) {
    for (size_t level = 0, bit = object / LULL_GRANULE_BYTES; level < set->level_count; level++, bit /= 64) {
        uint64_t *word = &set->levels[level][bit / 64], before = *word;
        *word |= UINT64_C(1) << bit % 64;
        if (before) return;
    }
}

size_t lull_object_set_take(lull_object_set *set) {
    if (!*set->levels[set->level_count - 1]) return LULL_NO_OBJECT;
    size_t lowest = 0;
    for (size_t level = set->level_count; level--;)
        lowest = 64 * lowest + (size_t)__builtin_ctzll(set->levels[level][lowest]);
    for (size_t level = 0, bit = lowest; level < set->level_count; level++, bit /= 64)
        if ((set->levels[level][bit / 64] &= ~(UINT64_C(1) << bit % 64))) break;
    return lowest * LULL_GRANULE_BYTES;
}
