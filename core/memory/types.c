#include "core/memory/types.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define TABLE_BYTES (LULL_MAX_TYPES * sizeof(lull_kind *))

lull_result lull_kinds_init(lull_kinds *kinds) {
    // Not mapped: a leak checker would miss the kinds of a heap that is never destroyed.
    *kinds = (lull_kinds){.lock = LULL_MUTEX, .by_id = calloc(TABLE_BYTES, 1), .count = LULL_WEAK_TYPE};
    if (!kinds->by_id) return lull_fail(LULL_NO_MEMORY, "no memory for the type table");
    lull_type type;
    lull_result result = lull_kinds_add(kinds, &(lull_layout){.name = "lull_weak"}, &type);
    return result != LULL_OK ? result : lull_kinds_add(kinds, &(lull_layout){.name = "lull_ephemeron"}, &type);
}

void lull_kinds_destroy(lull_kinds *kinds) {
    for (uint32_t id = LULL_WEAK_TYPE; id < lull_kinds_count(kinds); id++) free(kinds->by_id[id]);
    free(kinds->by_id);
}

lull_result lull_kinds_add(lull_kinds *kinds, const lull_layout *layout, lull_type *out) {
    lull_result result = lull_layout_check(layout);
    if (result != LULL_OK) return result;
    const char *name = layout->name ? layout->name : "unnamed";
    size_t name_bytes = strlen(name) + 1;
    lull_kind *kind = malloc(sizeof *kind + name_bytes);
    if (!kind) return lull_fail(LULL_NO_MEMORY, "no memory for the type \"%s\"", name);
    *kind = (lull_kind){.layout = *layout};
    kind->layout.name = memcpy(kind->name, name, name_bytes);
    for (unsigned i = 0; i < LULL_SIZE_CLASSES; i++) atomic_init(&kind->bins[i], LULL_NO_BLOCK);

    pthread_mutex_lock(&kinds->lock);
    uint32_t id = kind->id = lull_kinds_count(kinds);
    if (id < LULL_MAX_TYPES) {
        kinds->by_id[id] = kind;
        atomic_store_explicit(&kinds->count, id + 1, memory_order_release);
    }
    pthread_mutex_unlock(&kinds->lock);
    if (id >= LULL_MAX_TYPES) {
        free(kind);
        return lull_fail(LULL_NO_MEMORY, "type \"%s\": a heap holds at most %d type ids", name, LULL_MAX_TYPES);
    }
    out->id = id;
    return LULL_OK;
}
