// A set of objects with a bit for each granule, and above those a bit for each word that has any. So it takes 0.8% of
// the heap whatever it holds, and finds its lowest member in a few steps.
#ifndef LULL_CORE_INSPECT_OBJECT_SET_H
#define LULL_CORE_INSPECT_OBJECT_SET_H

#include "core/memory/arena.h"

enum { LULL_SET_LEVELS = 8 }; // for 2^48 granules

typedef struct {
    uint64_t *levels[LULL_SET_LEVELS]; // the last in use is one word
    size_t level_count, mapped_bytes;
} lull_object_set;

// False if there is no memory. It may be freed either way, and more than once.
bool lull_object_set_init(lull_object_set *set, size_t heap_bytes);
void lull_object_set_free(lull_object_set *set);
void lull_object_set_add(lull_object_set *set, size_t object);
size_t lull_object_set_take(lull_object_set *set); // the lowest, or LULL_NO_OBJECT

#endif
