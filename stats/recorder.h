// Where a heap's delays, stops, phases and cycles are recorded. Recording never blocks.
#ifndef LULL_STATS_RECORDER_H
#define LULL_STATS_RECORDER_H

#include <lull/stats.h>

typedef struct lull_recorder lull_recorder;

// One thread's events. One thread at a time records on it.
typedef struct lull_track lull_track;

typedef enum {
    LULL_PHASE_ROOTS, // from the stop's request until every thread's roots are read
    LULL_PHASE_MARK,
    LULL_PHASE_WEAK, // clearing weak references and choosing finalizers
    LULL_PHASE_VERIFY,
    LULL_PHASE_SWEEP,
    LULL_PHASE_PREFAULT, // paging memory in ahead of the mutators
    LULL_PHASE_RELEASE,  // giving memory back
} lull_phase;

// log and trace are the settings of those names; empty means none.
lull_result lull_recorder_create(const char *log, const char *trace, lull_recorder **out);
void lull_recorder_destroy(lull_recorder *recorder);

// NULL when out of memory. name is copied.
lull_track *lull_track_open(lull_recorder *recorder, const char *name);
void lull_track_close(lull_track *track);

void lull_record_delay(lull_track *track, lull_delay_kind kind, uint64_t epoch, int64_t start_ns, int64_t end_ns);
void lull_record_phase(lull_track *track, lull_phase phase, uint64_t epoch, int64_t start_ns, int64_t end_ns);
// last_thread is the name of the last to arrive, or "" if none was running. It is copied.
void lull_record_stop(lull_track *track, uint64_t epoch, int64_t request_ns, int64_t start_ns, int64_t end_ns,
                      const char *last_thread);
// The target and trigger are those in force after the cycle.
void lull_record_cycle(lull_track *track, const lull_cycle_info *cycle, int64_t target_bytes, int64_t trigger_bytes);

void lull_recorder_delays(const lull_recorder *recorder, lull_delay_kind kind, lull_summary *out);
void lull_recorder_time_to_safepoint(const lull_recorder *recorder, lull_summary *out);

#endif
