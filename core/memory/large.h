// Large objects, which take whole pages. One is made in steps, so that a long zeroing can be done in the native state.
#ifndef LULL_CORE_MEMORY_LARGE_H
#define LULL_CORE_MEMORY_LARGE_H

#include "core/memory/allocator.h"

typedef struct {
    const lull_arena *arena;
    const lull_shape *shape;
    lull_page_grant grant; // its extent is empty unless pages are reserved
    size_t bytes;
} lull_large;

// One byte more is kept free, so that by STACK-ENDS no pointer to the next block keeps the object.
static inline uint32_t lull_large_pages(size_t size) {
    return (uint32_t)(lull_round_up(size, LULL_GRANULE_BYTES) / LULL_PAGE_BYTES + 1);
}

bool lull_large_reserve(lull_allocator *allocator, lull_type_info *type, size_t size, lull_large *out);
void lull_large_zero(const lull_large *large);
void *lull_large_publish(lull_allocator *allocator, lull_large *large);

// Adds zeroed pages to an object that no marker or sweeper is reading. False if those after it cannot be had.
bool lull_large_extend(lull_allocator *allocator, size_t object, size_t more_bytes);
// Gives back the pages, if any are reserved.
void lull_large_give_up(lull_allocator *allocator, lull_large *large);

#endif
