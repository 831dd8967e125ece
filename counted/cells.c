#include "counted/cells.h"

#include "base/arithmetic.h"
#include "base/error.h"

enum {
    DOUBLINGS = 9, // a shape's first block has one cell, and its second 256 bytes or one cell
    // Several times what a run at the least threshold frees, which the program is about to allocate again.
    MAX_SPARE_BLOCKS = 64,
    // Holds back the last few hundred thousand small objects, and is small beside what a sanitizer itself takes.
    QUARANTINE_BYTES = 16 << 20,
};

static bool is_large(size_t cell_bytes) { return cell_bytes > LULL_RC_SMALL_MAX_BYTES + sizeof(lull_rc_head); }

static size_t block_bytes(const lull_rc_block *block) {
    return block->is_full_size ? LULL_RC_BLOCK_BYTES : (size_t)(block->end - (const char *)block);
}

static size_t weak_table_bytes(const lull_rc_block *block) { return block->cell_count * sizeof(void *); }

void lull_rc_cells_init(lull_rc_cells *cells, lull_rc_budget *budget) {
    *cells = (lull_rc_cells){.budget = budget};
    CDS_INIT_LIST_HEAD(&cells->blocks);
    CDS_INIT_LIST_HEAD(&cells->spare);
    lull_rc_shapes_init(&cells->shapes, budget);
}

// ---- A shape's ring of blocks with room ----

static lull_rc_shape *shape_of(lull_rc_cells *cells, const lull_rc_block *block) {
    return lull_rc_shapes_find(&cells->shapes, block->of, block->cell_bytes);
}

static void open_block(lull_rc_shape *shape, lull_rc_block *block) {
    if (shape->first)
        cds_list_add_tail(&block->open, &shape->first->open);
    else
        shape->first = block;
}

// Does nothing to a block that is not in the ring.
static void close_block(lull_rc_shape *shape, lull_rc_block *block) {
    if (shape->first == block)
        shape->first = cds_list_empty(&block->open) ? NULL : cds_list_entry(block->open.next, lull_rc_block, open);
    cds_list_del_init(&block->open);
}

void lull_rc_shape_close_first(lull_rc_shape *shape) { close_block(shape, shape->first); }

// ---- Giving back ----

static void return_block(lull_rc_cells *cells, lull_rc_block *block) {
    cds_list_del(&block->all);
    if (cells->kept[block->kept_at] == block) cells->kept[block->kept_at] = NULL;
    if (block->weak) lull_rc_budget_return(cells->budget, block->weak, weak_table_bytes(block));
    if (!block->is_full_size || cells->spare_count == MAX_SPARE_BLOCKS) {
        lull_rc_budget_return(cells->budget, block, block_bytes(block));
        return;
    }
    cds_list_add(&block->all, &cells->spare);
    cells->spare_count++;
}

static void retire_block(lull_rc_cells *cells, lull_rc_block *block) {
    if (!is_large(block->cell_bytes)) {
        lull_rc_shape *shape = shape_of(cells, block);
        close_block(shape, block);
        if (--shape->blocks == 0) lull_rc_shapes_remove(&cells->shapes, shape);
    }
    return_block(cells, block);
}

static void stop_keeping(lull_rc_cells *cells, size_t index) {
    lull_rc_block *block = cells->kept[index];
    cells->kept[index] = NULL;
    if (block && !block->used) retire_block(cells, block);
}

// An object that is made and freed by turns must not take and return a block each time.
static void keep_empty(lull_rc_cells *cells, lull_rc_block *block) {
    // Start over, so that objects made together lie together again.
    block->free = NULL;
    block->fresh = (char *)(block + 1);
    if (cells->kept[block->kept_at] == block) return;
    block->kept_at = cells->next_kept;
    cells->next_kept = (cells->next_kept + 1) % LULL_RC_KEPT_BLOCKS;
    stop_keeping(cells, block->kept_at);
    cells->kept[block->kept_at] = block;
}

void lull_rc_cells_refile(lull_rc_cells *cells, lull_rc_block *block) {
    if (is_large(block->cell_bytes)) {
        return_block(cells, block);
        return;
    }
    lull_rc_shape *shape = shape_of(cells, block);
    if (shape->first != block && cds_list_empty(&block->open)) open_block(shape, block);
    if (block->used) return;
    if (shape->first == block)
        keep_empty(cells, block);
    else
        retire_block(cells, block);
}

static void shorten_quarantine(lull_rc_cells *cells, size_t to_bytes) {
    while (cells->quarantine.bytes > to_bytes) {
        lull_rc_head *head = cells->quarantine.oldest;
        lull_rc_block *block = lull_rc_block_of(head);
        cells->quarantine.oldest = head->next;
        cells->quarantine.bytes -= block->cell_bytes;
        lull_rc_cells_recycle(cells, block, head);
    }
}

void lull_rc_cells_quarantine(lull_rc_cells *cells, lull_rc_head *head) {
    size_t cell_bytes = lull_rc_block_of(head)->cell_bytes;
    ASAN_POISON_MEMORY_REGION(lull_rc_object(head), cell_bytes - sizeof *head);
    shorten_quarantine(cells, QUARANTINE_BYTES);
    if (cells->quarantine.bytes)
        cells->quarantine.newest->next = head;
    else
        cells->quarantine.oldest = head;
    cells->quarantine.newest = head;
    cells->quarantine.bytes += cell_bytes;
}

static void return_spare_blocks(lull_rc_cells *cells) {
    lull_rc_block *block, *next;
    cds_list_for_each_entry_safe (block, next, &cells->spare, all)
        lull_rc_budget_return(cells->budget, block, LULL_RC_BLOCK_BYTES);
    CDS_INIT_LIST_HEAD(&cells->spare);
    cells->spare_count = 0;
}

// Returns all memory that holds no object.
static void trim(lull_rc_cells *cells) {
    shorten_quarantine(cells, 0);
    for (size_t i = 0; i < LULL_RC_KEPT_BLOCKS; i++) stop_keeping(cells, i);
    return_spare_blocks(cells);
}

void lull_rc_cells_destroy(lull_rc_cells *cells) {
    lull_rc_block *block, *next;
    cds_list_for_each_entry_safe (block, next, &cells->blocks, all) retire_block(cells, block);
    return_spare_blocks(cells);
}

// ---- Handing out ----

// It has as many cells as fit in most_bytes, and at least one.
static lull_rc_block *new_block(lull_rc_cells *cells, const lull_rc_class *of, size_t cell_bytes, size_t most_bytes) {
    lull_rc_block *block;
    bool is_full_size = most_bytes == LULL_RC_BLOCK_BYTES;
    size_t count = most_bytes > sizeof *block + cell_bytes ? (most_bytes - sizeof *block) / cell_bytes : 1;
    if (is_full_size && cells->spare_count) {
        block = cds_list_first_entry(&cells->spare, lull_rc_block, all);
        cds_list_del(&block->all);
        cells->spare_count--;
    } else {
        block = lull_rc_budget_take(cells->budget, is_full_size ? most_bytes : sizeof *block + count * cell_bytes);
        if (!block) return NULL;
    }
    char *first = (char *)(block + 1);
    *block = (lull_rc_block){.of = of,
                             .cell_bytes = cell_bytes,
                             .cell_count = (uint32_t)count,
                             .is_full_size = is_full_size,
                             .fresh = first,
                             .end = first + count * cell_bytes};
    CDS_INIT_LIST_HEAD(&block->open);
    cds_list_add_tail(&block->all, &cells->blocks);
    return block;
}

static void *allocate_large(lull_rc_cells *cells, const lull_rc_class *of, size_t size) {
    if (size > LULL_RC_MAX_OBJECT_BYTES) return NULL;
    lull_rc_block *block = new_block(cells, of, sizeof(lull_rc_head) + lull_round_up(size, LULL_GRANULE_BYTES), 0);
    return block ? lull_rc_cells_take_from(cells, NULL, block) : NULL;
}

static void *allocate_small(lull_rc_cells *cells, const lull_rc_class *of, size_t size) {
    size_t cell_bytes = lull_rc_small_cell_bytes(size);
    lull_rc_shape *shape = lull_rc_shapes_find(&cells->shapes, of, cell_bytes);
    if (shape->first) return lull_rc_cells_take_from(cells, shape, shape->first);
    unsigned halvings = shape->blocks < DOUBLINGS ? DOUBLINGS - shape->blocks : 0;
    lull_rc_block *block = new_block(cells, of, cell_bytes, (size_t)LULL_RC_BLOCK_BYTES >> halvings);
    if (!block) return NULL;
    if (!shape->blocks) shape = lull_rc_shapes_add(&cells->shapes, of, cell_bytes);
    if (!shape) {
        return_block(cells, block);
        return NULL;
    }
    shape->blocks++;
    open_block(shape, block);
    return lull_rc_cells_take_from(cells, shape, block);
}

static void *try_allocating(lull_rc_cells *cells, const lull_rc_class *of, size_t size) {
    return size > LULL_RC_SMALL_MAX_BYTES ? allocate_large(cells, of, size) : allocate_small(cells, of, size);
}

void *lull_rc_cells_allocate(lull_rc_cells *cells, const lull_rc_class *of, size_t size) {
    void *object = try_allocating(cells, of, size);
    if (object) return object;
    trim(cells);
    object = try_allocating(cells, of, size);
    if (!object)
        lull_fail(LULL_NO_MEMORY,
                  "no memory for %zu bytes of class %s: the space holds %zu bytes, with limit %zu (0 is none)", size,
                  lull_rc_class_name(of), cells->budget->bytes, cells->budget->limit_bytes);
    return object;
}

bool lull_rc_cells_add_weak_table(lull_rc_cells *cells, lull_rc_block *block) {
    // Left unset: an entry is read only while its object has LULL_RC_HAS_WEAK.
    if (!block->weak) block->weak = lull_rc_budget_take(cells->budget, weak_table_bytes(block));
    if (block->weak) return true;
    trim(cells);
    block->weak = lull_rc_budget_take(cells->budget, weak_table_bytes(block));
    return block->weak != NULL;
}

void lull_rc_block_each(lull_rc_block *block, unsigned flag, lull_rc_visitor *visit, void *state) {
    for (char *cell = (char *)(block + 1); cell < block->fresh; cell += block->cell_bytes) {
        lull_rc_head *head = (lull_rc_head *)cell;
        if (head->flags & flag) visit(state, head);
    }
}
