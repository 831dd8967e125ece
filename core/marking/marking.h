// The state that a heap's allocators, barriers, markers and sweepers share.
#ifndef LULL_CORE_MARKING_MARKING_H
#define LULL_CORE_MARKING_MARKING_H

#include "core/marking/grey.h"
#include "core/marking/remset.h"
#include "core/marking/waiting_keys.h"
#include "core/memory/bins.h"
#include "core/memory/block_pool.h"
#include "core/memory/ledger.h"

typedef struct {
    lull_arena arena;
    bool generational, verify;      // fixed at creation
    struct lull_verifier *verifier; // likewise; NULL unless verify, and if there was no memory for it

    // The latest cycle. Guard: written only inside the pause.
    lull_colours colours;
    bool full;
    uint64_t epoch;
    uint32_t flip_frontier; // every condemned object is in a block below this

    lull_types types;
    lull_ledger ledger;
    LULL_OWN_LINE lull_block_pool pool;
    lull_bins bins;
    lull_chunks chunks;
    lull_grey grey;
    LULL_OWN_LINE lull_remset remset;
    lull_waiting_keys waiting_keys;
    _Atomic bool has_weak; // one was ever made; relaxed: a flip comes before it matters
} lull_core;

// core starts zeroed. After a failure it must still be destroyed.
lull_result lull_core_init(lull_core *core, const lull_options *options, int64_t limit_bytes);
void lull_core_destroy(lull_core *core);

// Inside the pause: condemns the young objects, or all. The last sweep must have ended. A young cycle
// becomes full if the remembered set is incomplete.
void lull_core_flip(lull_core *core, uint64_t epoch, bool full);

// Once every thread has joined the cycle: hands the sealed remembered set to the markers, or drops it in a
// full cycle, and blanks the filter that it was gathered by.
void lull_core_consume_remset(lull_core *core);

// The first block from index up to end that may hold a condemned object, or end.
uint32_t lull_core_next_condemned_block(const lull_core *core, uint32_t index, uint32_t end);

// The barrier's filter while no marking goes on: non-zero for each block that has been allocated in since
// the flip, and for those a multiple of 4 GiB away. Relaxed, as side bytes are. With generational=off it is blank.
static inline uint8_t *lull_newborn_filter(const lull_core *core) {
    return core->arena.filters + (size_t)(core->colours.newborn - 1) * LULL_FILTER_BYTES;
}

static inline bool lull_is_condemned(const lull_core *core, size_t object) {
    return lull_object_side(&core->arena, object) & core->colours.condemned;
}

static inline bool lull_is_newborn(const lull_core *core, size_t object) {
    return lull_object_side(&core->arena, object) & core->colours.newborn;
}

static inline size_t lull_offset_of(const lull_core *core, const void *address) {
    return (uintptr_t)address - (uintptr_t)core->arena.base;
}

// Records that a marked or condemned object is marked but in no stack, which needs no memory. The
// caller is an active marker or holds the grey pool's lock.
void lull_core_leave_unscanned(lull_core *core, size_t object);

#endif
