// The remembered set: the ways in which an older object or a root may reach a newborn one. In a watchful cycle it also
// has the new ways to a condemned one.
//
// REM-COMPLETE: at a flip every such reference is here or in a thread's log, unless lost is set.
// Duplicates and slots since overwritten are allowed. The very next snapshot consumes them all.
//
// A store into an object is remembered by its card. The card then holds the stamp of the current snapshot, so that the
// inline barrier lets further stores to it pass. Cards are relaxed, and a zero or a stale stamp costs only a duplicate.
#ifndef LULL_CORE_MARKING_REMSET_H
#define LULL_CORE_MARKING_REMSET_H

#include "core/marking/chunks.h"
#include "core/memory/arena.h"

typedef struct {
    // Pushed by managed threads and popped inside the pause, which orders them.
    struct __cds_lfs_stack chunks;
    _Atomic int64_t bytes; // relaxed, both: the pause orders them
    _Atomic bool lost;     // entries were dropped, so the next cycle must be full
    uint64_t seals;        // one for each snapshot; guard: written in the pause
    // Guard: the collector.
    struct cds_lfs_node *sealed; // from before the last snapshot
    int64_t sealed_bytes;
    uint64_t wiped_at_seals;
} lull_remset;

// An entry has its kind in its low bits.
enum {
    LULL_REMEMBERED_SLOT,   // the address of a slot that outlasts the next cycle
    LULL_REMEMBERED_OBJECT, // the offset of a value whose slot may be gone by then
    LULL_REMEMBERED_CARD,   // an offset
    LULL_REMEMBERED_HOLDER, // the offset of a value stack that has run, to be scanned again if it is marked
    LULL_REMEMBERED_KINDS,
};

static inline uint8_t lull_card_stamp(const lull_remset *remset) { return (uint8_t)(remset->seals % UINT8_MAX + 1); }

// The word that an entry of the first two kinds stands for now.
static inline uintptr_t lull_remembered_word(const lull_arena *arena, uintptr_t entry) {
    if (entry % LULL_REMEMBERED_KINDS == LULL_REMEMBERED_SLOT) return lull_slot_read((const void *)entry);
    return (uintptr_t)arena->base + entry - LULL_REMEMBERED_OBJECT;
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

// Once in each cycle: zeroes the cards often enough that no stamp comes round again.
void lull_remset_wipe_cards(lull_remset *remset, const lull_arena *arena);

static inline void lull_remset_lose(lull_remset *remset) { lull_flag_set(&remset->lost, true); }

#endif
