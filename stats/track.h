// One thread's events. One thread at a time records on a track. Recording takes no lock and allocates nothing.
//
// DELAYS-APART: a thread's delays never overlap. One that may hold others must be a stall, which sees to that.
#ifndef LULL_STATS_TRACK_H
#define LULL_STATS_TRACK_H

#include <lull/events.h>

#include "stats/stall.h"

typedef struct lull_recorder lull_recorder;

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
