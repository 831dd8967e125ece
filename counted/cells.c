#include "counted/cells.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/pages.h"
#include "core/memory/size_class.h"

enum {
    BLOCK_BYTES = 64 << 10,
    SMALL_MAX_BYTES = BLOCK_BYTES / 8, // so that a block's unused end is small beside its cells
    // Several times what a run at the least threshold frees, which the program is about to allocate again.
    MAX_SPARE_BLOCKS = 64,
    // Holds back the last few hundred thousand small objects, and is small beside what a sanitizer itself takes.
    QUARANTINE_BYTES = 16 << 20,
};

// Larger than any address space, and small enough that adding headers cannot wrap.
#define MAX_OBJECT_BYTES (SIZE_MAX / 4)

static bool is_large(size_t cell_bytes) { return cell_bytes > SMALL_MAX_BYTES + sizeof(lull_rc_head); }

static size_t block_bytes(size_t cell_bytes) {
    return is_large(cell_bytes) ? sizeof(lull_rc_block) + cell_bytes : BLOCK_BYTES;
}

static size_t weak_table_bytes(const lull_rc_block *block) { return block->cell_count * sizeof(void *); }

// One multiplication, by 2^64 over the golden ratio, since every allocation comes here.
static struct cds_list_head *bucket_of(lull_rc_cells *cells, const lull_rc_class *of, size_t cell_bytes) {
    uint64_t key = (uintptr_t)of ^ (uint64_t)cell_bytes << 32;
    return &cells->buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LULL_RC_BUCKET_BITS)];
}

static lull_rc_block *first_block(struct cds_list_head *bucket) {
    return cds_list_empty(bucket) ? NULL : cds_list_first_entry(bucket, lull_rc_block, open);
}

void lull_rc_cells_init(lull_rc_cells *cells, lull_rc_budget *budget) {
    *cells = (lull_rc_cells){.budget = budget};
    CDS_INIT_LIST_HEAD(&cells->blocks);
    CDS_INIT_LIST_HEAD(&cells->spare);
    for (size_t i = 0; i < 1 << LULL_RC_BUCKET_BITS; i++) CDS_INIT_LIST_HEAD(&cells->buckets[i]);
}

// ---- Giving back ----

static void retire_block(lull_rc_cells *cells, lull_rc_block *block) {
    cds_list_del(&block->open);
    cds_list_del(&block->all);
    if (block->weak) lull_rc_budget_return(cells->budget, block->weak, weak_table_bytes(block));
    if (is_large(block->cell_bytes) || cells->spare_count == MAX_SPARE_BLOCKS) {
        lull_rc_budget_return(cells->budget, block, block_bytes(block->cell_bytes));
        return;
    }
    cds_list_add(&block->all, &cells->spare);
    cells->spare_count++;
}

static void put_first(lull_rc_cells *cells, struct cds_list_head *bucket, lull_rc_block *block) {
    lull_rc_block *displaced = first_block(bucket);
    cds_list_move(&block->open, bucket);
    if (displaced && displaced != block && !displaced->used) retire_block(cells, displaced);
}

void lull_rc_cells_refile(lull_rc_cells *cells, lull_rc_block *block) {
    struct cds_list_head *bucket = bucket_of(cells, block->of, block->cell_bytes);
    if (block->used) {
        if (cds_list_empty(&block->open)) cds_list_add_tail(&block->open, bucket);
    } else if (bucket->next != &block->open) {
        retire_block(cells, block);
    } else {
        // Start over, so that objects made together lie together again.
        block->free = NULL;
        block->fresh = (char *)(block + 1);
    }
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
        lull_rc_budget_return(cells->budget, block, BLOCK_BYTES);
    CDS_INIT_LIST_HEAD(&cells->spare);
    cells->spare_count = 0;
}

// Returns all memory that holds no object.
static void trim(lull_rc_cells *cells) {
    shorten_quarantine(cells, 0);
    for (size_t i = 0; i < 1 << LULL_RC_BUCKET_BITS; i++) {
        lull_rc_block *first = first_block(&cells->buckets[i]);
        if (first && !first->used) retire_block(cells, first);
    }
    return_spare_blocks(cells);
}

void lull_rc_cells_destroy(lull_rc_cells *cells) {
    lull_rc_block *block, *next;
    cds_list_for_each_entry_safe (block, next, &cells->blocks, all) retire_block(cells, block);
    return_spare_blocks(cells);
}

// ---- Handing out ----

static lull_rc_block *new_block(lull_rc_cells *cells, const lull_rc_class *of, size_t cell_bytes) {
    size_t bytes = block_bytes(cell_bytes);
    lull_rc_block *block;
    if (!is_large(cell_bytes) && cells->spare_count) {
        block = cds_list_first_entry(&cells->spare, lull_rc_block, all);
        cds_list_del(&block->all);
        cells->spare_count--;
    } else {
        block = lull_rc_budget_take(cells->budget, bytes);
        if (!block) return NULL;
    }
    char *first = (char *)(block + 1);
    size_t count = (bytes - sizeof *block) / cell_bytes;
    *block = (lull_rc_block){
        .of = of, .cell_bytes = cell_bytes, .cell_count = count, .fresh = first, .end = first + count * cell_bytes};
    CDS_INIT_LIST_HEAD(&block->open);
    cds_list_add_tail(&block->all, &cells->blocks);
    return block;
}

static lull_rc_block *find_block(lull_rc_cells *cells, const lull_rc_class *of, size_t cell_bytes) {
    if (is_large(cell_bytes)) return new_block(cells, of, cell_bytes);
    struct cds_list_head *bucket = bucket_of(cells, of, cell_bytes);
    lull_rc_block *block;
    cds_list_for_each_entry (block, bucket, open) {
        if (block->of != of || block->cell_bytes != cell_bytes) continue;
        put_first(cells, bucket, block);
        return block;
    }
    block = new_block(cells, of, cell_bytes);
    if (block) put_first(cells, bucket, block);
    return block;
}

static inline void *take_cell(lull_rc_cells *cells, lull_rc_block *block) {
    size_t cell_bytes = block->cell_bytes;
    lull_rc_head *head = block->free;
    if (head) {
        block->free = head->next;
    } else {
        head = (lull_rc_head *)block->fresh;
        block->fresh += cell_bytes;
    }
    block->used++;
    if (!block->free && block->fresh == block->end) cds_list_del_init(&block->open);
    cells->used_bytes += cell_bytes;
    if (cells->used_bytes > cells->peak_bytes) cells->peak_bytes = cells->used_bytes;

    ASAN_UNPOISON_MEMORY_REGION(head, cell_bytes);
    *head = (lull_rc_head){.count = 1, .block_granules = (uint16_t)(head - (lull_rc_head *)block)};
    if (block->of->not_collectable) lull_rc_set_flags(head, LULL_RC_NOT_COLLECTABLE);
    if (block->of->destructor) lull_rc_set_flags(head, LULL_RC_OWES_DESTRUCTOR);
    return memset(lull_rc_object(head), 0, cell_bytes - sizeof *head);
}

static inline size_t cell_bytes_for(size_t size) {
    if (size <= SMALL_MAX_BYTES) return sizeof(lull_rc_head) + lull_class_bytes(lull_size_class(size));
    return sizeof(lull_rc_head) + lull_round_up(size, LULL_GRANULE_BYTES);
}

__attribute__((noinline)) static void *allocate_slowly(lull_rc_cells *cells, const lull_rc_class *of, size_t size) {
    if (!of) {
        lull_fail(LULL_INVALID, "class is NULL");
        return NULL;
    }
    if (lull_layout_check(&of->layout) != LULL_OK) return NULL;
    lull_rc_block *block = NULL;
    if (size <= MAX_OBJECT_BYTES) {
        block = find_block(cells, of, cell_bytes_for(size));
        if (!block) {
            trim(cells);
            block = find_block(cells, of, cell_bytes_for(size));
        }
    }
    if (block) return take_cell(cells, block);
    lull_fail(LULL_NO_MEMORY,
              "no memory for %zu bytes of class %s: the space holds %zu bytes, with limit %zu (0 is none)", size,
              lull_rc_class_name(of), cells->budget->bytes, cells->budget->limit_bytes);
    return NULL;
}

void *lull_rc_cells_allocate(lull_rc_cells *cells, const lull_rc_class *of, size_t size) {
    if (LULL_RARELY(size > SMALL_MAX_BYTES)) return allocate_slowly(cells, of, size);
    size_t cell_bytes = cell_bytes_for(size);
    lull_rc_block *block = first_block(bucket_of(cells, of, cell_bytes));
    if (LULL_RARELY(!block || block->of != of || block->cell_bytes != cell_bytes))
        return allocate_slowly(cells, of, size);
    return take_cell(cells, block);
}

bool lull_rc_cells_add_weak_table(lull_rc_cells *cells, lull_rc_block *block) {
    // Left unset: an entry is read only while its object has LULL_RC_HAS_WEAK.
    if (!block->weak) block->weak = lull_rc_budget_take(cells->budget, weak_table_bytes(block));
    return block->weak != NULL;
}

void lull_rc_block_each(lull_rc_block *block, unsigned flag, lull_rc_visitor *visit, void *state) {
    for (char *cell = (char *)(block + 1); cell < block->fresh; cell += block->cell_bytes) {
        lull_rc_head *head = (lull_rc_head *)cell;
        if (head->flags & flag) visit(state, head);
    }
}
