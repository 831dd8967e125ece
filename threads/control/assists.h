// Assists: short slices of marking or sweeping that a mutator does for the running cycle.
//
// Threads: every shared field is a relaxed hint. A stale one costs an assist too many or too few.
#ifndef LULL_THREADS_CONTROL_ASSISTS_H
#define LULL_THREADS_CONTROL_ASSISTS_H

#include "core/marking/marker.h"
#include "core/memory/sweep.h"
#include "policy/assist_plan.h"
#include "stats/recorder.h"

typedef struct {
    lull_marking *marking; // these two are fixed
    lull_sweep *sweep;
    _Atomic int64_t at_allocated_bytes, period_bytes, overflow_bytes; // the plan
    _Atomic bool threads_fill_cores;
    LULL_OWN_LINE _Atomic bool crowded; // mutators have every core
    _Atomic bool assisted;              // since the collector last looked
} lull_assists;

// One thread's part. Guard: that thread.
typedef struct {
    lull_assists *assists;
    lull_track *track;
    lull_marker *marker; // NULL until its first assist
    int64_t turn_at_bytes;
    int64_t rested_ns; // when it has run for as long as its last assist took
} lull_assistant;

void lull_assists_init(lull_assists *assists, lull_marking *marking, lull_sweep *sweep);
void lull_assists_follow(lull_assists *assists, lull_assist_plan plan);
void lull_assists_count_threads(lull_assists *assists, unsigned threads, unsigned cores);

// For the collector, after each slice of its work. True if it should rest: it is keeping a mutator off a core,
// and the mutators allocate enough to do the work in assists, which are far shorter than a scheduler slice.
bool lull_assists_take_over(lull_assists *assists, unsigned idle_cores);
void lull_assists_end_cycle(lull_assists *assists);

static inline bool lull_assists_are_planned(const lull_assists *assists) {
    return lull_counter(&assists->at_allocated_bytes) != INT64_MAX;
}

// Frees its marker. It may assist again.
void lull_assistant_destroy(lull_assistant *assistant);

// One slice of whatever the cycle is doing. False if there was none to take.
bool lull_assist(lull_assistant *assistant);

// For a thread that has allocated taken_bytes in all.
void lull_assist_if_due(lull_assistant *assistant, int64_t taken_bytes);

#endif
