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

enum { LULL_SPARE_BLOCKS = 8 }; // for one hold of the pool's lock: 512 KiB, which a busy thread soon fills

// Where one type and size class gets its runs.
typedef struct lull_source {
    lull_run *run;
    struct lull_source *next_active;
    uint32_t block;      // owned, or LULL_NO_BLOCK
    uint32_t queued;     // more that it owns, linked by next, or LULL_NO_BLOCK
    uint32_t next_byte;  // in the block: where the search for free cells goes on
    uint32_t used_bytes; // the block has never had an object from here on
    uint32_t cell_bytes;
    uint32_t run_bytes; // doubles with use, so that a type seldom used touches little
    bool active;        // in the allocator's list
    uint8_t side;       // what its cells are stamped with
} lull_source;

typedef struct {
    lull_memory *memory;
    lull_run **rows;
    uint32_t row_count;
    lull_source *active;
    uint32_t spare[LULL_SPARE_BLOCKS]; // free blocks, from spare_next to spare_end
    unsigned spare_next, spare_end, spare_batch;
    int64_t credit_bytes;             // charged to the footprint and not yet used
    _Atomic int64_t unreported_bytes; // allocated, but not in the ledger; relaxed: others only estimate
    int64_t taken_bytes;              // allocated, ever
    bool has_waited;                  // see lull_ledger_charge
} lull_allocator;

void lull_allocator_destroy(lull_allocator *allocator);

// The run for a type and size class; NULL when out of memory. It may move allocator->rows.
lull_run *lull_allocator_add_row(lull_allocator *allocator, const lull_type_info *type);

// Refills an empty run from a hole in the block that it has, if there is one. type is below row_count.
bool lull_allocator_next_hole(lull_allocator *allocator, lull_type type, unsigned size_class);

// Refills an empty run. Without may_grow it fails rather than touch new memory.
bool lull_allocator_refill(lull_allocator *allocator, lull_type_info *type, unsigned size_class, bool may_grow);

// Gives back the unused ends of all runs, and all blocks.
void lull_allocator_retire(lull_allocator *allocator);

// Moves the unreported bytes to the ledger.
void lull_allocator_report(lull_allocator *allocator);

static inline void lull_allocator_count(lull_allocator *allocator, int64_t bytes) {
    allocator->taken_bytes += bytes;
    lull_counter_set(&allocator->unreported_bytes, lull_counter(&allocator->unreported_bytes) + bytes);
}

#endif
