// A shape: one type in one size class. Objects need no header, because each page names the shape of its cells.
#ifndef LULL_CORE_MEMORY_SHAPE_H
#define LULL_CORE_MEMORY_SHAPE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/memory/size_class.h"

enum { LULL_BINS = 4 }; // by quarters of a block that are free; finer ones would order blocks that differ little

typedef struct lull_type_info lull_type_info;

// Fixed once a page or its type leads to it, but for the bins.
typedef struct lull_shape {
    _Alignas(64) uint64_t slot_mask; // every slot of an object, if a mask can say that; else 0
    lull_type_info *type;
    uint32_t cell_bytes;              // 0 for large objects
    uint32_t reciprocal;              // 2^32 / cell_bytes, rounded up
    uint8_t size_class;               // LULL_SIZE_CLASSES for large objects
    uint8_t traits;                   // for side bytes
    struct lull_shape *next;          // of the same type
    _Atomic uint32_t bins[LULL_BINS]; // see bins.h
} lull_shape;

static inline bool lull_shape_is_large(const lull_shape *shape) { return !shape->cell_bytes; }

#endif
