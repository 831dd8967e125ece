// The shapes of a counted space: an open table of each class and cell size that has a block.
#ifndef LULL_COUNTED_SHAPES_H
#define LULL_COUNTED_SHAPES_H

#include "base/hash.h"
#include "counted/budget.h"
#include "counted/object.h"

enum { LULL_RC_LEAST_SHAPE_BITS = 6 }; // a small program's shapes fit in the space itself

typedef struct {
    const lull_rc_class *of;
    lull_rc_block *first; // in the ring of its blocks that have room, or NULL; no other of them is empty
    uint32_t cell_bytes;  // 0 for an unused entry
    uint32_t blocks;
} lull_rc_shape;

// It must not move. Adding or removing a shape moves the others.
typedef struct {
    lull_rc_budget *budget;
    lull_rc_shape *entries; // at most half are used
    unsigned bits;
    size_t count;
    lull_rc_shape least[1 << LULL_RC_LEAST_SHAPE_BITS];
} lull_rc_shapes;

void lull_rc_shapes_init(lull_rc_shapes *shapes, lull_rc_budget *budget);

// For one that is absent. NULL if memory is out.
lull_rc_shape *lull_rc_shapes_add(lull_rc_shapes *shapes, const lull_rc_class *of, size_t cell_bytes);
// Removing the last one returns all the table's memory.
void lull_rc_shapes_remove(lull_rc_shapes *shapes, lull_rc_shape *shape);

static inline size_t lull_rc_shape_home(const lull_rc_shapes *shapes, const lull_rc_class *of, size_t cell_bytes) {
    return lull_hash((uintptr_t)of ^ (uint64_t)cell_bytes << 48) >> (64 - shapes->bits);
}

// The shape, or else the zeroed entry where it would go.
static inline lull_rc_shape *lull_rc_shapes_find(lull_rc_shapes *shapes, const lull_rc_class *of, size_t cell_bytes) {
    for (size_t i = lull_rc_shape_home(shapes, of, cell_bytes);; i = (i + 1) & (((size_t)1 << shapes->bits) - 1)) {
        lull_rc_shape *shape = &shapes->entries[i];
        if ((shape->of == of && shape->cell_bytes == cell_bytes) || !shape->cell_bytes) return shape;
    }
}

#endif
