// The memory of counted objects: blocks of one class and size class, with a free list each. A large object
// has a block to itself.
#ifndef LULL_COUNTED_CELLS_H
#define LULL_COUNTED_CELLS_H

#include <sanitizer/asan_interface.h>

#include "counted/budget.h"
#include "counted/object.h"

// The checking builds hold freed cells back, so that a stale pointer finds a dead head and not a new object.
#if defined(LULL_DEBUG) || defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define LULL_RC_CHECKING 1
#else
#define LULL_RC_CHECKING 0
#endif

// The buckets take 8 KiB, and a program with a hundred pairs of class and size seldom has two in one.
enum { LULL_RC_BUCKET_BITS = 9 };

typedef struct {
    lull_rc_budget *budget;
    size_t used_bytes, peak_bytes;
    struct cds_list_head blocks; // all but the spare ones
    struct cds_list_head spare;  // empty, and kept for any class
    size_t spare_count;
    struct {
        lull_rc_head *oldest, *newest;
        size_t bytes;
    } quarantine;
    // Blocks with room, by a hash of class and cell size. Only a bucket's first block may be empty.
    struct cds_list_head buckets[1 << LULL_RC_BUCKET_BITS];
} lull_rc_cells;

void lull_rc_cells_init(lull_rc_cells *cells, lull_rc_budget *budget);
void lull_rc_cells_destroy(lull_rc_cells *cells);

// A zeroed object with count 1, or NULL and a last error.
void *lull_rc_cells_allocate(lull_rc_cells *cells, const lull_rc_class *of, size_t size);

// Makes sure that the block has its table of weak references. False if memory is out.
bool lull_rc_cells_add_weak_table(lull_rc_cells *cells, lull_rc_block *block);

// Visits the objects of a block that have the flag. The visitor allocates and frees nothing.
void lull_rc_block_each(lull_rc_block *block, unsigned flag, lull_rc_visitor *visit, void *state);

// Lists or retires a block that has just become empty, or may have been full.
void lull_rc_cells_refile(lull_rc_cells *cells, lull_rc_block *block);
// Holds a freed cell back, and recycles the oldest of those held.
void lull_rc_cells_quarantine(lull_rc_cells *cells, lull_rc_head *head);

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
