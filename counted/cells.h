// The memory of counted objects: blocks of one class and size class, with a free list each. A shape's blocks
// double in size, so that a rare class takes little. A large object has a block to itself.
#ifndef LULL_COUNTED_CELLS_H
#define LULL_COUNTED_CELLS_H

#include <sanitizer/asan_interface.h>
#include <string.h>

#include "core/memory/size_class.h"
#include "counted/shapes.h"

// The checking builds hold freed cells back, so that a stale pointer finds a dead head and not a new object.
#if defined(LULL_DEBUG) || defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define LULL_RC_CHECKING 1
#else
#define LULL_RC_CHECKING 0
#endif

enum {
    LULL_RC_BLOCK_BYTES = 64 << 10,
    LULL_RC_SMALL_MAX_BYTES = LULL_RC_BLOCK_BYTES / 8, // so that a block's unused end is small beside its cells
    LULL_RC_KEPT_BLOCKS = 256, // more than the shapes in a hot loop, and few enough to stay in the cache
};

// Larger than any address space, and small enough that adding headers cannot wrap.
#define LULL_RC_MAX_OBJECT_BYTES (SIZE_MAX / 4)

typedef struct {
    lull_rc_budget *budget;
    size_t used_bytes, peak_bytes;
    struct cds_list_head blocks; // all but the spare ones
    struct cds_list_head spare;  // empty, of the full size, and kept for any class
    size_t spare_count;
    // The blocks that were last left empty, or NULL. No other is empty, so classes that come and go leave little.
    lull_rc_block *kept[LULL_RC_KEPT_BLOCKS];
    uint16_t next_kept;
    struct {
        lull_rc_head *oldest, *newest;
        size_t bytes;
    } quarantine;
    lull_rc_shapes shapes;
} lull_rc_cells;

void lull_rc_cells_init(lull_rc_cells *cells, lull_rc_budget *budget);
void lull_rc_cells_destroy(lull_rc_cells *cells);

// For when lull_rc_cells_take finds no block. NULL and a last error if memory is out.
void *lull_rc_cells_allocate(lull_rc_cells *cells, const lull_rc_class *of, size_t size);

// Makes sure that the block has its table of weak references. False if memory is out.
bool lull_rc_cells_add_weak_table(lull_rc_cells *cells, lull_rc_block *block);

// Visits the objects of a block that have the flag. The visitor allocates and frees nothing.
void lull_rc_block_each(lull_rc_block *block, unsigned flag, lull_rc_visitor *visit, void *state);

// Lists or retires a block that has just become empty, or may have been full.
void lull_rc_cells_refile(lull_rc_cells *cells, lull_rc_block *block);
// Holds a freed cell back, and recycles the oldest of those held.
void lull_rc_cells_quarantine(lull_rc_cells *cells, lull_rc_head *head);

// Takes the shape's first block, which is full, out of its ring.
void lull_rc_shape_close_first(lull_rc_shape *shape);

static inline size_t lull_rc_small_cell_bytes(size_t size) {
    return sizeof(lull_rc_head) + lull_class_bytes(lull_size_class(size));
}

// shape is NULL for a large object.
static inline void *lull_rc_cells_take_from(lull_rc_cells *cells, lull_rc_shape *shape, lull_rc_block *block) {
    size_t cell_bytes = block->cell_bytes;
    lull_rc_head *head = block->free;
    if (head) {
        block->free = head->next;
    } else {
        head = (lull_rc_head *)block->fresh;
        block->fresh += cell_bytes;
    }
    block->used++;
    if (LULL_RARELY(!block->free && block->fresh == block->end) && shape) lull_rc_shape_close_first(shape);
    cells->used_bytes += cell_bytes;
    if (cells->used_bytes > cells->peak_bytes) cells->peak_bytes = cells->used_bytes;

    ASAN_UNPOISON_MEMORY_REGION(head, cell_bytes);
    *head = (lull_rc_head){.count = 1, .block_granules = (uint16_t)(head - (lull_rc_head *)block)};
    if (block->of->not_collectable) lull_rc_set_flags(head, LULL_RC_NOT_COLLECTABLE);
    if (block->of->destructor) lull_rc_set_flags(head, LULL_RC_OWES_DESTRUCTOR);
    return memset(lull_rc_object(head), 0, cell_bytes - sizeof *head);
}

// A zeroed object with count 1, or NULL if no block has room for it.
__attribute__((always_inline)) static inline void *lull_rc_cells_take(lull_rc_cells *cells, const lull_rc_class *of,
                                                                      size_t size) {
    if (LULL_RARELY(size > LULL_RC_SMALL_MAX_BYTES)) return NULL;
    // Among many classes, the class and its shape are both cache misses, which these make overlap.
    __builtin_prefetch(of);
    __builtin_prefetch((const void *)((uintptr_t)of + offsetof(lull_rc_class, destructor)));
    lull_rc_shape *shape = lull_rc_shapes_find(&cells->shapes, of, lull_rc_small_cell_bytes(size));
    if (LULL_RARELY(!shape->first)) return NULL;
    return lull_rc_cells_take_from(cells, shape, shape->first);
}

static inline void lull_rc_cells_recycle(lull_rc_cells *cells, lull_rc_block *block, lull_rc_head *head) {
    head->next = block->free;
    block->free = head;
    if (LULL_RARELY(--block->used == 0 || !head->next)) lull_rc_cells_refile(cells, block);
}

static inline void lull_rc_cells_free(lull_rc_cells *cells, lull_rc_head *head) {
    lull_rc_block *block = lull_rc_block_of(head);
    cells->used_bytes -= block->cell_bytes;
    head->count = 0;
    head->flags = LULL_RC_DEAD;
    if (LULL_RC_CHECKING)
        lull_rc_cells_quarantine(cells, head);
    else
        lull_rc_cells_recycle(cells, block, head);
}

#endif
