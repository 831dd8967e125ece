// A thread's allocator: the runs that the inline path bumps through, and how they are refilled.
//
// RUN-NEWBORN: every cell of a run is zeroed and stamped newborn before the run is handed out. Runs are
// retired at each flip before the thread runs on, and before any marker starts.
//
// No fence publishes a stamp. A marker that reads a stale side byte reads it as free, and it has no
// business with a newborn object anyway.
//
// Threads: used by its own thread, or for it while it is at rest.
#ifndef LULL_CORE_MEMORY_ALLOCATOR_H
#define LULL_CORE_MEMORY_ALLOCATOR_H

#include "base/counter.h"
#include "core/memory/memory.h"
#include "core/memory/sampler.h"

// Where a thread gets the runs of one shape.
typedef struct lull_source {
    lull_run *run;
    lull_run own_run; // for a size that the inline path does not serve
    lull_shape *shape;
    struct lull_source *next_active;
    size_t next, end;   // in the block: where the search for free cells goes on, and stops
    size_t open_bytes;  // the whole of its run
    uint32_t block;     // owned, or LULL_NO_BLOCK
    uint32_t queued;    // more that it owns, linked by next, or LULL_NO_BLOCK
    uint16_t run_bytes; // these two double with use, so that a shape seldom used takes little
    uint8_t block_pages;
    bool fresh;  // the block has no object from next on
    bool active; // in the allocator's list
    lull_sample_stream samples;
} lull_source;

// What a thread has for one type.
typedef struct {
    lull_run runs[LULL_LINEAR_CLASSES];
    lull_source **sources; // by size class; NULL for one not yet used
    unsigned source_count;
} lull_row;

typedef struct {
    lull_memory *memory;
    lull_run **rows; // each is a lull_row
    uint32_t row_count;
    lull_source *active;
    lull_extent spare; // free pages
    unsigned spare_blocks;
    int64_t record_bytes;             // of its rows and sources
    _Atomic int64_t unreported_bytes; // allocated, but not in the ledger; relaxed: others only estimate
    int64_t taken_bytes;              // allocated, ever
    int64_t open_bytes;               // the part of that in runs, whose unused ends will be given back
    _Atomic int64_t used_bytes;       // the rest, which never falls; relaxed: others only estimate
    bool has_waited;                  // see lull_ledger_room_bytes
    bool takes_raw; // a large object is zeroed only on its first page, and may be barely touched; in a led heap only
    lull_sampler sampler;
} lull_allocator;

void lull_allocator_destroy(lull_allocator *allocator);

// NULL if it has none yet. type is below row_count.
static inline lull_source *lull_allocator_source(const lull_allocator *allocator, lull_type type, unsigned size_class) {
    const lull_row *row = (const lull_row *)allocator->rows[type.id];
    return size_class < row->source_count ? row->sources[size_class] : NULL;
}

// The same, made if need be; NULL when out of memory. It may move allocator->rows.
lull_source *lull_allocator_add_source(lull_allocator *allocator, lull_type_info *type, unsigned size_class);

// Refills an empty run from the block that it has, if that has a free cell.
bool lull_allocator_next_run(lull_allocator *allocator, lull_source *source);

// For a source whose run is empty: makes objects of the next free cells of a block that has holes, and links them by
// their first words from *link on. Returns the last one's link, or NULL if the block has no more. No profile may be
// running.
void **lull_allocator_link_cells(lull_allocator *allocator, lull_source *source, void **link);

// Refills an empty run. Without may_grow it fails rather than touch new memory.
bool lull_allocator_refill(lull_allocator *allocator, lull_source *source, bool may_grow);

// Gives back the unused ends of all runs, and all blocks.
void lull_allocator_retire(lull_allocator *allocator);

// Moves the unreported bytes to the ledger.
void lull_allocator_report(lull_allocator *allocator);

static inline void lull_allocator_count(lull_allocator *allocator, int64_t bytes) {
    allocator->taken_bytes += bytes;
    lull_counter_set(&allocator->unreported_bytes, lull_counter(&allocator->unreported_bytes) + bytes);
    lull_counter_set(&allocator->used_bytes, allocator->taken_bytes - allocator->open_bytes);
}

// What it has allocated from its open runs.
int64_t lull_allocator_bytes_in_runs(const lull_allocator *allocator);

static inline void *lull_source_bump(lull_source *source) {
    char *object = source->run->cursor;
    source->run->cursor += source->shape->cell_bytes;
    return object;
}

#endif
