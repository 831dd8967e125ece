// Where a heap's delays, stops, phases and cycles are recorded. Recording never blocks.
#ifndef LULL_STATS_RECORDER_H
#define LULL_STATS_RECORDER_H

#include "stats/queue.h"
#include "stats/trace_writer.h"
#include "stats/track.h"

// log and trace are the settings of those names; empty means none. reader delivers the events, or is NULL.
lull_result lull_recorder_create(const char *log, const char *trace, lull_service *reader, lull_recorder **out);
void lull_recorder_destroy(lull_recorder *recorder);

// In a child of fork: forgets the parent's events, and lets go of its trace. The log is shared. The delivering
// thread makes the second call before its first event, so a child that only calls exec leaves no file.
void lull_recorder_after_fork(lull_recorder *recorder);
bool lull_recorder_open_child_trace(lull_recorder *recorder); // whether it opened one

void lull_recorder_delays(const lull_recorder *recorder, lull_delay_kind kind, lull_summary *out);
void lull_recorder_time_to_safepoint(const lull_recorder *recorder, lull_summary *out);
// The last thread to arrive at the stop with the longest time to safepoint; "" if there is none.
void lull_recorder_slowest_thread(lull_recorder *recorder, char out[LULL_RECORD_NAME_BYTES]);
uint64_t lull_recorder_dropped(const lull_recorder *recorder);

// ---- For whoever delivers the events. Until there is a log, a trace or a listener, none is queued. ----

// Makes the queue if need be, and says whether listeners want events.
lull_result lull_recorder_listen(lull_recorder *recorder, bool wanted);
lull_queue *lull_recorder_queue(const lull_recorder *recorder);        // NULL until it is needed
lull_trace_writer *lull_recorder_trace(const lull_recorder *recorder); // NULL without a trace
// For a recorder that has no trace, and for one that has. The second fails if any write did.
lull_result lull_recorder_start_trace(lull_recorder *recorder, const char *path, bool from_creation);
lull_result lull_recorder_stop_trace(lull_recorder *recorder);
// Hands the events queued so far to the log, the trace and listener, which may be NULL. The caller flushes
// the trace. One thread at a time; returns how many there were.
size_t lull_recorder_deliver(lull_recorder *recorder, lull_listener listener, void *data);

#endif
