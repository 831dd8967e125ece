// The trace setting: a JSON array with one event on each line, that goes to a file as it grows or is kept in a ring.
// One thread at a time uses a writer.
//
// A trace is a series of parts, each of which names its threads again. A file at half the limit is renamed and a new
// part starts another, and a ring forgets its oldest part. What is left says from when on it is complete.
#ifndef LULL_STATS_TRACE_WRITER_H
#define LULL_STATS_TRACE_WRITER_H

#include "stats/trace_events.h"

enum { LULL_TRACED_TYPES = 12 }; // the largest; more would not be told apart in a chart

typedef struct lull_trace_writer lull_trace_writer;

// Replaces the file. If another heap is writing it, takes path.2, path.3 and so on, with a warning.
lull_result lull_trace_writer_open(const char *path, bool from_creation, lull_trace_writer **out);
lull_result lull_trace_writer_close(lull_trace_writer *trace); // fails if any write did
// For a child of fork: closes it with no write, whatever the parent's writer was in the middle of.
void lull_trace_writer_abandon(lull_trace_writer *trace);
const char *lull_trace_writer_path(const lull_trace_writer *trace); // NULL unless it is a regular file

// Before the first event: keeps the latest events in that much memory, and writes the file only at the end.
lull_result lull_trace_writer_make_ring(lull_trace_writer *trace, int64_t ring_bytes);
// How much its files may take in all, and the length of delay that has a ring written out, or 0.
void lull_trace_writer_limit(lull_trace_writer *trace, int64_t limit_bytes, int64_t threshold_ns);
// json is written only if it differs from the last.
void lull_trace_writer_settings(lull_trace_writer *trace, const lull_trace_setup *setup, const char *json);

// named_in is the writer's note on the event's thread, and starts at 0.
void lull_trace_writer_event(lull_trace_writer *trace, const lull_event *event, uint64_t *named_in);
void lull_trace_writer_heap(lull_trace_writer *trace, int64_t now_ns, const lull_stats *stats);
void lull_trace_writer_types(lull_trace_writer *trace, int64_t now_ns, const lull_type_bytes *types, size_t count);
bool lull_trace_writer_wants_types(const lull_trace_writer *trace); // a cycle has ended since they were written

// A write that fails is reported once on standard error, and ends the trace.
void lull_trace_writer_flush(lull_trace_writer *trace, uint64_t dropped);
int64_t lull_trace_writer_due_ns(const lull_trace_writer *trace); // when a flush would write the ring out
// Flushes, and says that the run ended in good order. A trace without that was cut short.
void lull_trace_writer_end(lull_trace_writer *trace, uint64_t dropped);
// Writes the ring to a file, or for NULL to the next of its numbered ones.
lull_result lull_trace_writer_dump(lull_trace_writer *trace, const char *path);

#endif
