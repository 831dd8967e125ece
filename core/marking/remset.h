// The remembered set: the ways in which an older object or a handle may reach a newborn one.
//
// REM-COMPLETE: at a flip every such reference is here or in a thread's log, unless lost is set.
// Duplicates and slots since overwritten are allowed. The very next cycle consumes them all, before any
// holder can be swept.
#ifndef LULL_CORE_MARKING_REMSET_H
#define LULL_CORE_MARKING_REMSET_H

#include "core/marking/chunks.h"
#include "core/memory/arena.h"

typedef struct {
    // Pushed by managed threads and popped inside the pause, which orders them.
    struct __cds_lfs_stack chunks;
    _Atomic int64_t bytes;       // relaxed, both: the pause orders them
    _Atomic bool lost;           // entries were dropped, so the next cycle must be full
    struct cds_lfs_node *sealed; // from before the last flip; guard: the collector
} lull_remset;

// An entry is the address of a slot or, if odd, twice an object's offset plus one.
static inline uintptr_t lull_remembered_object(size_t object) { return object * 2 + 1; }

// The slot that an entry names, or NULL if it names an object.
static inline const lull_slot *lull_remembered_slot(uintptr_t entry) { return entry % 2 ? NULL : (lull_slot *)entry; }

// The word that an entry stands for now.
static inline uintptr_t lull_remembered_word(const lull_arena *arena, uintptr_t entry) {
    const lull_slot *slot = lull_remembered_slot(entry);
    return slot ? lull_slot_read(slot) : (uintptr_t)arena->base + entry / 2;
}

void lull_remset_init(lull_remset *remset);

// Takes a thread's log, or drops it if the set would outgrow cap_bytes.
void lull_remset_add(lull_remset *remset, lull_chunks *chunks, const uintptr_t *entries, size_t count,
                     int64_t cap_bytes);

// Inside the pause. False if entries were lost.
bool lull_remset_seal(lull_remset *remset);

// The next sealed chunk, or NULL.
lull_chunk *lull_remset_next_sealed(lull_remset *remset);
void lull_remset_drop_sealed(lull_remset *remset, lull_chunks *chunks);

static inline void lull_remset_lose(lull_remset *remset) {
    atomic_store_explicit(&remset->lost, true, memory_order_relaxed);
}

#endif
