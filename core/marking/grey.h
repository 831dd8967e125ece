// The marking work that threads share, and the decision that marking has ended.
//
// Only markers mark, and only between lull_grey_take and lull_grey_leave. The barrier merely logs, so a
// stray integer logged after the end cannot bring a dead object back.
//
// GREY-END: an attempt to end begins when no marker is active and no work is left. Every thread's log is
// then flushed. If that published nothing and no weak read met a condemned object, nothing was grey when
// the attempt began, and no mutator can hold a condemned object.
#ifndef LULL_CORE_MARKING_GREY_H
#define LULL_CORE_MARKING_GREY_H

#include <lull/weak.h>

#include "core/marking/chunks.h"
#include "core/marking/offers.h"

typedef enum {
    LULL_STAGE_ROOTS, // logs are taken, but no marker starts until every run is retired
    LULL_STAGE_MARKING,
    LULL_STAGE_ENDING,  // marking, with an attempt to end under way
    LULL_STAGE_DECIDED, // what is condemned is dead, or is kept only for a finalizer
    LULL_STAGE_IDLE,    // between cycles, or sweeping
} lull_stage;

// A watchful cycle holds back the first two.
typedef enum { LULL_LOG_OF_STORES, LULL_LOG_OF_READS, LULL_LOG_OF_ROOTS } lull_log_kind;

typedef struct {
    // Stores release and loads acquire, so whoever sees marking ended sees its marks. Changed under the
    // lock, but for lull_grey_admits_revival.
    LULL_OWN_LINE _Atomic lull_stage stage;

    LULL_OWN_LINE lull_mutex lock;
    lull_condition changed;               // work arrived, or the last marker left
    lull_chunk *shared, *callbacks;       // guard: lock
    lull_chunk *held[LULL_LOG_OF_ROOTS];  // guard: lock
    _Atomic bool holding;                 // written under the lock or in the pause; a relaxed read is a hint
    unsigned sleepers;                    // guard: lock
    bool resting;                         // the collector is in lull_grey_rest; guard: lock
    bool exclusive;                       // no marker but the collector may start; guard: lock
    _Atomic unsigned chunk_count, active; // written under the lock; a relaxed read is an estimate

    // Work that only the collector does. Relaxed: set by active markers or under the lock.
    _Atomic bool has_unscanned;
    _Atomic(lull_ephemeron *) undecided; // marked ephemerons whose key was not
    lull_offer offers[LULL_OFFERS];
} lull_grey;

void lull_grey_init(lull_grey *grey);
// To the next stage, in the order above. Only an attempt to end leads from marking to decided.
void lull_grey_move(lull_grey *grey, lull_stage from, lull_stage to);

// With no marker active, and marking not yet ended: back to reading roots.
void lull_grey_restart(lull_grey *grey);
// In a child of fork: forgets the markers that were active, and keeps others out until the collector restarts.
void lull_grey_after_fork(lull_grey *grey);

static inline lull_stage lull_grey_stage(const lull_grey *grey) {
    return atomic_load_explicit(&grey->stage, memory_order_acquire);
}

static inline bool lull_grey_takes_logs(const lull_grey *grey) { return lull_grey_stage(grey) < LULL_STAGE_DECIDED; }

static inline unsigned lull_grey_chunk_count(const lull_grey *grey) {
    return atomic_load_explicit(&grey->chunk_count, memory_order_relaxed);
}

static inline bool lull_grey_has_active_marker(const lull_grey *grey) {
    return atomic_load_explicit(&grey->active, memory_order_relaxed);
}

// For a weak read of a condemned object. If true, the caller logs it before its next safepoint.
bool lull_grey_admits_revival(lull_grey *grey);

// For a log. If true, the caller holds the lock, adds its work and calls lull_grey_close.
bool lull_grey_open_for_log(lull_grey *grey);
bool lull_grey_add_log(lull_grey *grey, lull_chunks *chunks, lull_log_kind kind, const uintptr_t *objects,
                       size_t count); // false with no memory
void lull_grey_close(lull_grey *grey);

// For the collector. The first shows the held logs of reads to a test, until an object passes it. The others end the
// holding: the logs go to the markers, or are freed.
bool lull_grey_holds_a_read(lull_grey *grey, bool (*test)(void *data, size_t object), void *data);
void lull_grey_release_held(lull_grey *grey);
void lull_grey_drop_held(lull_grey *grey, lull_chunks *chunks);

// For markers. *active says whether the caller counts as one; taking a chunk makes it so.
void lull_grey_publish(lull_grey *grey, lull_chunk *chunk);
lull_chunk *lull_grey_take(lull_grey *grey, bool may_call_back, bool *active);
void lull_grey_leave(lull_grey *grey, bool *active);

// Waits until there is a chunk (true), or neither a chunk nor an active marker (false).
bool lull_grey_await_work(lull_grey *grey);
// For the collector: waits until the deadline, or until assists have done all that they can. False in that case.
bool lull_grey_rest(lull_grey *grey, int64_t deadline_ns);
// Waits until no marker is active.
void lull_grey_await_quiet(lull_grey *grey);

// For the collector: becomes active without a chunk. Alone, it fails if another marker is active, and
// otherwise keeps them all out until it leaves or enters again.
bool lull_grey_enter(lull_grey *grey, bool alone, bool *active);

// The two ends of an attempt, as in GREY-END. Each is false if marking must go on.
bool lull_grey_begin_ending(lull_grey *grey);
bool lull_grey_finish_ending(lull_grey *grey);

#endif
