// The state that a heap's barriers and markers share.
#ifndef LULL_CORE_MARKING_MARKING_H
#define LULL_CORE_MARKING_MARKING_H

#include "core/marking/grey.h"
#include "core/marking/remset.h"
#include "core/marking/waiting_keys.h"
#include "core/memory/memory.h"

typedef struct {
    lull_memory *memory;            // fixed at creation
    struct lull_verifier *verifier; // likewise; NULL unless verify=on

    // The latest snapshot owes nothing to the remembered set, so it reads every root. Guard: written in the pause.
    bool from_scratch;

    LULL_OWN_LINE lull_chunks chunks;
    lull_grey grey;
    LULL_OWN_LINE lull_remset remset;
    lull_waiting_keys waiting_keys;
    _Atomic bool has_weak; // one was ever made; relaxed: a flip comes before it matters
} lull_marking;

// marking starts zeroed.
void lull_marking_init(lull_marking *marking, lull_memory *memory);
void lull_marking_destroy(lull_marking *marking);

// Inside the pause: starts a cycle. The last sweep must have ended. A young cycle becomes full if the remembered
// set is incomplete.
void lull_marking_flip(lull_marking *marking, uint64_t epoch, bool full);

// Once every thread has joined the cycle: hands the sealed remembered set to the markers, or drops it
// if the snapshot is from scratch.
void lull_marking_consume_remset(lull_marking *marking);

// Records that a marked or condemned object is marked but in no stack, which needs no memory. The
// caller is an active marker or holds the grey pool's lock.
void lull_leave_unscanned(lull_marking *marking, size_t object);

#endif
