// The state that a heap's barriers and markers share.
//
// A weak read keeps its result for the running cycle, so a target that is read in every cycle would never die. A cycle
// that follows weak reads is therefore watchful. It holds the threads' logs back, and has the barrier remember stores
// of condemned objects. If something that was read is still unmarked when all else is done, it takes a second snapshot,
// which owes nothing to those logs. Otherwise it lets them go, and ends as any other.
#ifndef LULL_CORE_MARKING_MARKING_H
#define LULL_CORE_MARKING_MARKING_H

#include <lull/inspect.h>

#include "core/marking/grey.h"
#include "core/marking/remset.h"
#include "core/marking/waiting_keys.h"
#include "core/memory/memory.h"

enum { LULL_ROOT_KINDS = LULL_ROOT_FINALIZER + 1 };
enum { LULL_READ_SINCE_FLIP = 1, LULL_READ_SINCE_FULL_FLIP = 2 };

typedef struct {
    lull_memory *memory;            // these three are fixed at creation
    struct lull_verifier *verifier; // NULL unless verify=on
    bool concurrent;

    // Of the latest snapshot. Guard: written in the pause.
    bool from_scratch; // it owes nothing to the remembered set, so it reads every root
    bool watchful;
    bool logs_were_lost;             // to a fork, so LULL_SIDE_LOGGED means nothing
    const uint8_t *condemned_filter; // by lull_filter_index; 0 where no object is condemned

    // Relaxed, these three: they only choose between ways that are all safe.
    _Atomic bool has_weak;      // one was ever made; a flip comes before it matters
    _Atomic uint8_t weak_reads; // LULL_READ_*
    _Atomic bool has_revived;   // a weak read has met a condemned object in this cycle

    _Atomic bool callbacks_are_serial; // no worker calls one; relaxed: it changes between cycles

    // Relaxed, these two: a flip or the grey pool's lock comes before they matter.
    _Atomic bool has_late;          // a late reference was ever made, or a late slot ever flagged
    _Atomic bool has_flagged_pages; // with LULL_WATCH_WEAK
    _Atomic uint32_t verdict;       // see weak_slots.h

    LULL_OWN_LINE lull_chunks chunks;
    lull_grey grey;
    LULL_OWN_LINE lull_remset remset;
    lull_waiting_keys waiting_keys;
    lull_mutex pairs_lock;
    lull_chunk *pairs; // of ephemerons that stand for the program's own pairs; these two: guard: pairs_lock
    size_t pair_count;
    // The roots of this cycle that refer to an object, by kind. Relaxed: the grey pool's lock orders them.
    _Atomic int64_t references[LULL_ROOT_KINDS];
} lull_marking;

extern const uint8_t lull_pass_all[LULL_FILTER_BYTES];

// marking starts zeroed.
void lull_marking_init(lull_marking *marking, lull_memory *memory, bool concurrent);
void lull_marking_destroy(lull_marking *marking);

// Inside the pause: starts a cycle. The last sweep must have ended. A young cycle becomes full if the remembered
// set is incomplete.
void lull_marking_flip(lull_marking *marking, uint64_t epoch, bool full);

// Once every thread has joined the snapshot: hands the sealed remembered set to the markers, or drops it
// if the snapshot is from scratch.
void lull_marking_consume_remset(lull_marking *marking);

// Past this size a full cycle is cheaper. Cards alone take under half of it.
int64_t lull_marking_remset_cap_bytes(const lull_marking *marking);

// These two are for a thread that is joining a snapshot, and need no memory.
void lull_marking_publish_remembered(lull_marking *marking, const uintptr_t *entries, size_t count);
void lull_marking_keep_words(lull_marking *marking, const lull_slot *words, size_t count);

// Records that a marked or condemned object is marked but in no stack, which needs no memory. The
// caller is an active marker or holds the grey pool's lock.
void lull_leave_unscanned(lull_marking *marking, size_t object);

// The first marked object from that offset on that lies at least partly in the same card, or LULL_NO_OBJECT.
static inline size_t lull_next_in_card(const lull_memory *memory, size_t card, size_t from) {
    if (from == card && !lull_object_side(&memory->arena, card)) {
        size_t covering = lull_arena_find_cell(&memory->arena, card);
        if (lull_is_old(memory, covering)) return covering;
    }
    for (; from < card + LULL_CARD_BYTES; from += LULL_GRANULE_BYTES)
        if (lull_is_old(memory, from)) return from;
    return LULL_NO_OBJECT;
}

#endif
