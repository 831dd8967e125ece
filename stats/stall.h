// Delays that last through a call, and may hold others. They are recorded by track.c.
#ifndef LULL_STATS_STALL_H
#define LULL_STATS_STALL_H

#include <lull/stats.h>

typedef struct lull_track lull_track;

// A stall is a delay of the calling thread, on its own track if it has one, that lasts from begin to end. A wait takes
// in whatever else delays the thread meanwhile. Work is recorded as the pieces around that.
typedef struct {
    lull_track *track;    // NULL if there is nothing to end
    lull_delay_kind kind; // the rest describe the stall around it; LULL_DELAY_ANY if there is none
    const char *cause;
    uint64_t epoch;
} lull_stall;

// cause is a constant string.
lull_stall lull_stall_begin(lull_delay_kind kind, const char *cause, uint64_t epoch);
void lull_stall_note_epoch(uint64_t epoch); // for one that learns its cycle late
void lull_stall_end(const lull_stall *stall);

static inline void lull_stall_end_scope(const lull_stall *stall) {
    if (stall->track) lull_stall_end(stall);
}

// Makes the rest of the enclosing block a stall.
#define LULL_STALL(kind, cause, epoch) LULL_STALL_IF(true, kind, cause, epoch)
#define LULL_STALL_IF(condition, kind, cause, epoch)                                       \
    __attribute__((cleanup(lull_stall_end_scope), unused)) const lull_stall lull_stalled = \
        (condition) ? lull_stall_begin(kind, cause, epoch) : (lull_stall) {                \
        0                                                                                  \
    }

#endif
