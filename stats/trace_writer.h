// The trace setting: Chrome trace-event JSON, as an array with one event on each line.
// One thread at a time uses a writer.
//
// TRACE-WHOLE: after every flush a regular file is complete JSON. Each flush ends with the closing bracket,
// and the next one writes over it. A pipe gets its bracket at the close; Perfetto does not need it.
#ifndef LULL_STATS_TRACE_WRITER_H
#define LULL_STATS_TRACE_WRITER_H

#include <lull/events.h>

enum { LULL_TRACE_VERSION = 1 };

typedef struct lull_trace_writer lull_trace_writer;

// What a reader needs to know of the settings to give advice.
typedef struct {
    bool stop_the_world, generational, pacing;
    int64_t workers;
} lull_trace_setup;

// Replaces the file. If another heap is writing it, takes path.2, path.3 and so on, with a warning.
lull_result lull_trace_writer_open(const char *path, lull_trace_writer **out);
void lull_trace_writer_close(lull_trace_writer *trace);
// For a child of fork: closes it with no write, whatever the parent's writer was in the middle of.
void lull_trace_writer_abandon(lull_trace_writer *trace);
bool lull_trace_writer_is_regular(const lull_trace_writer *trace); // and no pipe or device

void lull_trace_writer_setup(lull_trace_writer *trace, const lull_trace_setup *setup);
void lull_trace_writer_thread(lull_trace_writer *trace, uint64_t id, const char *name);
void lull_trace_writer_event(lull_trace_writer *trace, const lull_event *event);
void lull_trace_writer_heap(lull_trace_writer *trace, int64_t now_ns, const lull_stats *stats);
// Says that the run ended in good order. A trace without it was cut short.
void lull_trace_writer_end(lull_trace_writer *trace);
// A write that fails is reported once on standard error, and ends the trace.
void lull_trace_writer_flush(lull_trace_writer *trace, uint64_t dropped);

#endif
