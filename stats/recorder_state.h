// What recorder.c, which delivers events, shares with track.c, which records them.
#ifndef LULL_STATS_RECORDER_STATE_H
#define LULL_STATS_RECORDER_STATE_H

#include <limits.h>

#include "stats/core_wait.h"
#include "stats/histogram.h"
#include "stats/log_writer.h"
#include "stats/queue.h"
#include "stats/stall.h"
#include "stats/trace_writer.h"

typedef struct lull_recorder lull_recorder;

struct lull_recorder {
    // Release under the lock and acquire in every reader, so that the queue is seen initialised.
    lull_queue *_Atomic queue;
    lull_queue *_Atomic heard; // the queue while anybody listens, else NULL
    lull_mutex lock;
    bool has_listeners, has_trace; // guard: lock
    lull_log_writer *log;          // the pointer is fixed; it and the next three belong to the delivering thread
    lull_trace_writer *trace;
    char trace_path[PATH_MAX]; // absolute; empty unless the trace is a regular file
    bool wants_child_trace;
    lull_service *reader;           // fixed
    _Atomic uint64_t tracks_opened; // relaxed: only a source of numbers
    // The name is kept twice, and the low bit of the count of changes says which copy is current. A reader that the
    // writer overtakes reads again, so nobody waits. Every access is sequentially consistent, which costs little,
    // since the name changes only when a stop takes longer than all before it.
    _Atomic char slowest_thread[2][LULL_RECORD_NAME_BYTES];
    _Atomic uint64_t slowest_changes;
    _Alignas(64) lull_histogram time_to_safepoint;
    lull_histogram delays[LULL_DELAY_KINDS - 1]; // by kind - 1; LULL_DELAY_ANY is their sum
};

struct lull_track {
    lull_recorder *recorder;
    uint64_t id;
    _Atomic uint64_t references; // one until it is closed, and one for each queued event
    _Atomic int system_id;       // 0 until it is adopted; relaxed: the queue orders it before the thread's events
    // The recording thread's:
    lull_stall stall;                        // the innermost
    int64_t piece_start_ns, piece_waited_ns; // where its unrecorded part starts, by the clock and by core_wait
    bool marks_spans;
    lull_core_wait core_wait;
    // The delivering thread's:
    uint64_t named_in;                      // see lull_trace_writer_event
    int64_t phase_ns[LULL_PHASE_SWEEP + 1]; // since this track's last cycle
    char name[];
};

static inline lull_queue *lull_recorder_heard_queue(const lull_recorder *recorder) {
    return atomic_load_explicit(&recorder->heard, memory_order_acquire);
}

void lull_track_release(lull_track *track); // one reference
void lull_track_after_fork(void);           // for the forking thread's own

#endif
