#include "counted/shapes.h"

#include <string.h>

enum { SPARSE_SHARE = 16 }; // a table that is used less than this shrinks to a quarter, and is then half way to growing

static size_t capacity_of(const lull_rc_shapes *shapes) { return (size_t)1 << shapes->bits; }

void lull_rc_shapes_init(lull_rc_shapes *shapes, lull_rc_budget *budget) {
    *shapes = (lull_rc_shapes){.budget = budget, .entries = shapes->least, .bits = LULL_RC_LEAST_SHAPE_BITS};
}

static bool resize(lull_rc_shapes *shapes, unsigned bits) {
    size_t old_capacity = capacity_of(shapes), bytes = sizeof(lull_rc_shape) << bits;
    lull_rc_shape *old = shapes->entries;
    lull_rc_shape *fresh = bytes > sizeof shapes->least ? lull_rc_budget_take(shapes->budget, bytes) : shapes->least;
    if (!fresh) return false;
    shapes->entries = memset(fresh, 0, bytes);
    shapes->bits = bits;
    for (const lull_rc_shape *each = old; each < old + old_capacity; each++)
        if (each->cell_bytes) *lull_rc_shapes_find(shapes, each->of, each->cell_bytes) = *each;
    if (old != shapes->least) lull_rc_budget_return(shapes->budget, old, old_capacity * sizeof *old);
    return true;
}

lull_rc_shape *lull_rc_shapes_add(lull_rc_shapes *shapes, const lull_rc_class *of, size_t cell_bytes) {
    if (shapes->count == capacity_of(shapes) / 2 && !resize(shapes, shapes->bits + 1)) return NULL;
    lull_rc_shape *shape = lull_rc_shapes_find(shapes, of, cell_bytes);
    *shape = (lull_rc_shape){.of = of, .cell_bytes = (uint32_t)cell_bytes};
    shapes->count++;
    return shape;
}

static void shrink(lull_rc_shapes *shapes) {
    if (shapes->bits == LULL_RC_LEAST_SHAPE_BITS || shapes->count >= capacity_of(shapes) / SPARSE_SHARE) return;
    bool fits_least = shapes->count <= (1 << LULL_RC_LEAST_SHAPE_BITS) / 4;
    resize(shapes, fits_least ? LULL_RC_LEAST_SHAPE_BITS : shapes->bits - 2);
}

// Each later entry that a search would reach only across the gap moves into it.
void lull_rc_shapes_remove(lull_rc_shapes *shapes, lull_rc_shape *shape) {
    lull_rc_shape *entries = shapes->entries;
    size_t mask = capacity_of(shapes) - 1, gap = (size_t)(shape - entries);
    for (size_t i = (gap + 1) & mask; entries[i].cell_bytes; i = (i + 1) & mask) {
        size_t home = lull_rc_shape_home(shapes, entries[i].of, entries[i].cell_bytes);
        if (((i - home) & mask) < ((i - gap) & mask)) continue;
        entries[gap] = entries[i];
        gap = i;
    }
    entries[gap] = (lull_rc_shape){0};
    shapes->count--;
    shrink(shapes);
}
