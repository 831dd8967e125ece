// The events of a trace, as Chrome trace-event JSON. Each call adds whole lines to the text.
#ifndef LULL_STATS_TRACE_EVENTS_H
#define LULL_STATS_TRACE_EVENTS_H

#include <lull/events.h>

#include "stats/text.h"

// 2 added kinds of delay, causes, waits for a core, the system's thread ids, the settings, the clock and the types.
enum { LULL_TRACE_VERSION = 2 };

// What a reader needs to know of the settings to give advice.
typedef struct {
    bool stop_the_world, generational, pacing;
    int64_t workers;
    bool is_boehm; // the program uses Boehm's interface, so it can make none of Lull's calls
} lull_trace_setup;

typedef struct {
    uint32_t id;
    const char *name;
    int64_t bytes;
} lull_type_bytes;

typedef struct {
    lull_text text;
    int pid;
    int64_t target_bytes, trigger_bytes; // as last written
} lull_trace_text;

// Opens the array. With is_partial, events from before start_ns are missing.
void lull_trace_add_head(lull_trace_text *to, int64_t start_ns, bool is_partial);
void lull_trace_add_clock(lull_trace_text *to, int64_t ns, int64_t unix_ns);
void lull_trace_add_setup(lull_trace_text *to, const lull_trace_setup *setup);
void lull_trace_add_settings(lull_trace_text *to, int64_t ns, const char *json);
void lull_trace_add_thread(lull_trace_text *to, const lull_event *of);
void lull_trace_add_event(lull_trace_text *to, const lull_event *event);
void lull_trace_add_heap(lull_trace_text *to, int64_t ns, const lull_stats *stats);
void lull_trace_add_type(lull_trace_text *to, int64_t ns, const lull_type_bytes *type);
void lull_trace_add_dropped(lull_trace_text *to, int64_t ns, uint64_t dropped);
void lull_trace_add_end(lull_trace_text *to, int64_t ns);

#endif
