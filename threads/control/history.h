// The totals of the finished cycles.
#ifndef LULL_THREADS_CONTROL_HISTORY_H
#define LULL_THREADS_CONTROL_HISTORY_H

#include <lull/stats.h>
#include <string.h>

#include "core/memory/sweep.h"

// What a cycle found, beside its lull_cycle_info.
typedef struct {
    int64_t allocated_bytes;                   // the heap's total at the flip
    int64_t root_bytes, pause_root_bytes;      // the roots that it read; those of them that every cycle reads
    int64_t remembered_bytes, crowded_stop_ns; // see lull_cycle_measure
    lull_sweep_totals swept;
    int64_t sweep_ns;
} lull_cycle_outcome;

// Guard: its owner's lock.
typedef struct {
    lull_cycle_info last;
    uint64_t full_runs, collected, runs_by_cause[LULL_BY_LIMIT + 1];
    int64_t cycle_ns, sweep_ns;
} lull_history;

// Also fills in the cycle's counts of objects.
static inline void lull_history_add(lull_history *history, lull_cycle_info *info, const lull_cycle_outcome *outcome) {
    info->swept_count = (uint64_t)outcome->swept.swept_count;
    info->kept_count = history->last.kept_count + (uint64_t)outcome->swept.old_count;
    info->marked_count = info->full ? info->kept_count : (uint64_t)outcome->swept.old_count;
    history->last = *info;
    history->full_runs += info->full;
    history->runs_by_cause[info->cause]++;
    history->collected += info->swept_count;
    history->cycle_ns += info->end_ns - info->start_ns;
    history->sweep_ns += outcome->sweep_ns;
}

static inline void lull_history_read(const lull_history *history, lull_stats *out) {
    out->full_runs = history->full_runs;
    out->collected = history->collected;
    out->collector_ns = history->cycle_ns;
    out->free_ns = history->sweep_ns;
    memcpy(out->runs_by_cause, history->runs_by_cause, sizeof out->runs_by_cause);
}

#endif
