// The sweeper: frees what is still condemned, from the side bytes alone, and splits the empty pages off a block.
//
// Threads: the collector opens and closes a sweep, and any thread may take batches of blocks in between.
// A block that a thread owns is swept in place, a byte at a time, and sorted in the next cycle.
#ifndef LULL_CORE_MEMORY_SWEEP_H
#define LULL_CORE_MEMORY_SWEEP_H

#include "core/memory/memory.h"

typedef struct {
    int64_t swept_count, swept_bytes;
    int64_t old_count, old_bytes, old_leaf_bytes; // the change in those that are marked; the last have no slots
    int64_t kept_blocks;
} lull_sweep_totals;

typedef struct {
    lull_memory *memory;                                      // these three are fixed before the first sweep
    void (*freeing)(void *data, size_t object, size_t bytes); // if set, sees each object before it is freed
    void *data;
    lull_mutex lock;
    lull_condition finished;
    _Atomic uint32_t next, end; // written under the lock; relaxed reads are estimates
    unsigned active;            // guard: lock
    bool thorough;              // list even the blocks that are nearly full; guard: lock
    lull_sweep_totals totals;   // guard: lock
    lull_sweep_totals early;    // of what was freed since the last sweep; guard: lock
} lull_sweep;

void lull_sweep_init(lull_sweep *sweep, lull_memory *memory);
void lull_sweep_open(lull_sweep *sweep, bool thorough);

// Sweeps a few blocks. False if none was left to take.
bool lull_sweep_batch(lull_sweep *sweep);

// Frees a large object at once, and first ends the sweep's work. No cycle may be marking, and nothing may remember it.
void lull_sweep_free_large(lull_sweep *sweep, size_t object);

// Waits for the batches that others have taken.
lull_sweep_totals lull_sweep_close(lull_sweep *sweep);

static inline uint32_t lull_sweep_pages_left(const lull_sweep *sweep) {
    uint32_t next = atomic_load_explicit(&sweep->next, memory_order_relaxed);
    uint32_t end = atomic_load_explicit(&sweep->end, memory_order_relaxed);
    return next < end ? end - next : 0;
}

#endif
