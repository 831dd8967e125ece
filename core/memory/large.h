// Large objects, which take whole blocks. One is made in steps, so that a long zeroing can be done in the native state.
#ifndef LULL_CORE_MEMORY_LARGE_H
#define LULL_CORE_MEMORY_LARGE_H

#include "core/memory/allocator.h"

typedef struct {
    const lull_arena *arena;
    uint32_t first;
    size_t bytes; // 0 unless blocks are reserved
} lull_large;

bool lull_large_reserve(lull_allocator *allocator, size_t size, lull_large *out);
void lull_large_zero(const lull_large *large);
void *lull_large_publish(lull_allocator *allocator, lull_large *large, lull_type_info *type);
// Gives back the blocks, if any are reserved.
void lull_large_give_up(lull_allocator *allocator, lull_large *large);

#endif
