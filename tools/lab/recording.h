// One heap's run, as read from its trace. Times are nanoseconds on the trace's clock.
#ifndef LULL_TOOLS_LAB_RECORDING_H
#define LULL_TOOLS_LAB_RECORDING_H

#include <lull/events.h>

#include "util.h"

// A span of this name narrows a recording to itself, which leaves out set-up and warm-up.
#define MEASURED_SPAN "lull-lab: measure"

typedef struct {
    int64_t start_ns, end_ns;
    uint64_t epoch;
    const char *name;  // a span's, or the last thread of a stop
    const char *cause; // a delay's, or ""
    int64_t time_to_safepoint_ns;
    int64_t core_wait_ns; // of a span or a delay; -1 if it was not recorded
    int64_t reach_ns;     // of a delay: the latest end of it and those before
    int kind;             // a lull_delay_kind, a lull_phase or a cycle's lull_cause
    bool full;
} slice;
typedef LIST(slice) slices; // by start

typedef struct {
    const char *name;
    int64_t system_id; // 0 in format 1
    slices delays, phases, spans;
    int64_t delayed_ns;
} track;

typedef struct {
    int64_t ns, value;
} sample;
typedef LIST(sample) samples; // by time

typedef struct {
    const char *name;
    samples bytes;
    int64_t peak_bytes;
} type_history;

typedef enum { COUNTER_HEAP, COUNTER_TARGET, COUNTER_TRIGGER, COUNTER_LIVE, COUNTERS } counter;

typedef struct {
    char *title;
    int64_t start_ns, end_ns;
    bool stop_the_world, generational, pacing, is_boehm;
    LIST(track) tracks; // the most delayed first
    slices cycles, stops;
    samples counters[COUNTERS]; // not narrowed: a value holds until the next
    LIST(type_history) types;   // likewise; the highest peak first
    samples clock;              // the wall clock less the trace's, from each time on
    const char *settings;       // the last, as pairs; NULL in format 1
    int64_t whole_from_ns;      // events before this are missing; 0 if none is
    LIST(char *) warnings;
    LIST(char *) names; // owns the text that slices and tracks point to
} recording;

typedef LIST(recording *) recordings;

// Adds each trace in the file, which has several if they were joined. Dies if the file is unreadable, empty, foreign
// or too new. Lesser damage leaves a warning.
void recordings_read(recordings *into, const char *path, const char *title);
recording *recording_read(const char *path, const char *title); // only the first

// Sorts, narrows to the measured span and adds up. The reader's last step.
void recording_settle(recording *run);
void recording_free(recording *run);

static inline int64_t length_of(const slice *of) { return of->end_ns - of->start_ns; }

// How much of a slice lies between two times.
static inline int64_t overlap_of(const slice *of, int64_t from_ns, int64_t to_ns) {
    int64_t start_ns = of->start_ns > from_ns ? of->start_ns : from_ns;
    int64_t end_ns = of->end_ns < to_ns ? of->end_ns : to_ns;
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

#endif
