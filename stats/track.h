// One thread's events. One thread at a time records on a track. Recording takes no lock and allocates nothing.
//
// DELAYS-APART: a thread's delays never overlap. One that may hold others must be a stall, which sees to that.
#ifndef LULL_STATS_TRACK_H
#define LULL_STATS_TRACK_H

#include <lull/events.h>

typedef struct lull_recorder lull_recorder;
typedef struct lull_track lull_track;

// NULL when out of memory. name is copied.
lull_track *lull_track_open(lull_recorder *recorder, const char *name);
// Makes it the calling thread's own, until that thread closes it or adopts another.
void lull_track_adopt(lull_track *track);
void lull_track_close(lull_track *track);
bool lull_track_is_heard(const lull_track *track); // whether its events go anywhere

// The time, for the start of a delay. It also notes how long a thread that marks spans has waited for a core.
int64_t lull_track_now(lull_track *track);
// For a delay that holds no other.
void lull_record_delay(lull_track *track, lull_delay_kind kind, uint64_t epoch, int64_t start_ns, int64_t end_ns);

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

void lull_record_phase(lull_track *track, lull_phase phase, uint64_t epoch, int64_t start_ns, int64_t end_ns);
// last_thread is the name of the last to arrive, or "" if none was running. It is copied.
// Stops are recorded one at a time.
void lull_record_stop(lull_track *track, uint64_t epoch, int64_t request_ns, int64_t start_ns, int64_t end_ns,
                      const char *last_thread);
// The target and trigger are those in force after the cycle.
void lull_record_cycle(lull_track *track, const lull_cycle_info *cycle, int64_t target_bytes, int64_t trigger_bytes);

lull_span lull_track_begin_span(lull_track *track, const char *name);
void lull_track_end_span(lull_track *track, lull_span span);
// core_wait_ns is -1 if it is not known.
void lull_record_span(lull_track *track, const char *name, int64_t start_ns, int64_t end_ns, int64_t core_wait_ns);

#endif
