// An allocator's table of sources, by type and size class. It grows only for what the thread uses.
#include <stdlib.h>

#include "core/memory/allocator.h"

// Stands in for the rows of unused types. Nothing writes it, since all its runs are empty.
static const lull_row no_row;

void lull_allocator_destroy(lull_allocator *allocator) {
    for (uint32_t id = 0; id < allocator->row_count; id++) {
        lull_row *row = (lull_row *)allocator->rows[id];
        if (row == &no_row) continue;
        for (unsigned i = 0; i < row->source_count; i++) free(row->sources[i]);
        free(row->sources);
        free(row);
    }
    free(allocator->rows);
    lull_counter_add(&allocator->memory->ledger.departed_bytes, lull_counter(&allocator->used_bytes));
    if (allocator->record_bytes) lull_ledger_add_record(&allocator->memory->ledger, -allocator->record_bytes);
}

static void *resize(lull_allocator *allocator, void *old, size_t old_bytes, size_t bytes) {
    void *resized = realloc(old, bytes);
    int64_t more_bytes = resized ? (int64_t)(bytes - old_bytes) : 0;
    allocator->record_bytes += more_bytes;
    lull_ledger_add_record(&allocator->memory->ledger, more_bytes);
    return resized;
}

static lull_row *add_row(lull_allocator *allocator, uint32_t id) {
    if (id >= allocator->row_count) {
        uint32_t count = id + id / 2 + 8;
        lull_run **rows =
            resize(allocator, allocator->rows, allocator->row_count * sizeof(lull_run *), count * sizeof(lull_run *));
        if (!rows) return NULL;
        while (allocator->row_count < count) rows[allocator->row_count++] = (lull_run *)(uintptr_t)no_row.runs;
        allocator->rows = rows;
    }
    if (allocator->rows[id] != no_row.runs) return (lull_row *)allocator->rows[id];
    lull_row *row = resize(allocator, NULL, 0, sizeof *row);
    if (!row) return NULL;
    *row = no_row;
    allocator->rows[id] = row->runs;
    return row;
}

lull_source *lull_allocator_add_source(lull_allocator *allocator, lull_type_info *type, unsigned size_class) {
    lull_row *row = add_row(allocator, type->id);
    if (!row) return NULL;
    if (size_class >= row->source_count) {
        lull_source **sources = resize(allocator, row->sources, row->source_count * sizeof(lull_source *),
                                       (size_class + 1) * sizeof(lull_source *));
        if (!sources) return NULL;
        while (row->source_count <= size_class) sources[row->source_count++] = NULL;
        row->sources = sources;
    }
    if (row->sources[size_class]) return row->sources[size_class];
    lull_shape *shape = lull_types_shape(&allocator->memory->types, type, size_class);
    lull_source *source = shape ? resize(allocator, NULL, 0, sizeof *source) : NULL;
    if (!source) return NULL;
    lull_run *run = size_class < LULL_LINEAR_CLASSES ? &row->runs[size_class] : &source->own_run;
    *source = (lull_source){.run = run, .shape = shape, .block = LULL_NO_BLOCK, .queued = LULL_NO_BLOCK};
    return row->sources[size_class] = source;
}
