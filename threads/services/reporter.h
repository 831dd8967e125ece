// The thread that takes a heap's events to its log, its trace and its listeners, so that no other thread
// waits for a file or for the program's code. It starts only when one of those exists.
#ifndef LULL_THREADS_SERVICES_REPORTER_H
#define LULL_THREADS_SERVICES_REPORTER_H

#include <urcu/list.h>

#include "core/memory/types.h"
#include "settings/settings.h"
#include "stats/recorder.h"
#include "threads/services/listeners.h"

// How it reads its heap.
typedef struct {
    int64_t (*stats)(void *data, lull_stats *out); // returns the time at which they held
    void (*settings)(void *data, lull_settings *out);
    const lull_types *types;
    void *data;
} lull_heap_reader;

typedef enum { LULL_TRACING_START, LULL_TRACING_STOP, LULL_TRACING_DUMP } lull_tracing_step;

typedef struct {
    lull_service service;
    lull_listeners listeners;
    lull_recorder *recorder; // these three are fixed once it is open
    lull_heap_reader heap;
    bool is_boehm;
    int64_t traced_target_bytes; // guard: the service
    struct cds_list_head link;   // guard: the lock of the list of open reporters
    _Atomic bool began;          // in this process; relaxed: only the service acts on more than a hint

    lull_mutex lock; // guards the rest
    lull_condition progressed;
    bool closing;
    bool exiting, exited;                 // the process is ending, and the trace has been told so
    uint64_t written;                     // how many events have reached every destination
    struct lull_tracing_request *request; // that is waiting for the service, or NULL
} lull_reporter;

void lull_reporter_init(lull_reporter *reporter, lull_heap_reader heap);

// Makes the recorder, with the log and the trace that the settings name.
lull_result lull_reporter_open(lull_reporter *reporter, const lull_settings *settings);
// Starts the thread if there is a log or a trace. The statistics must be readable from now on.
lull_result lull_reporter_start(lull_reporter *reporter);
// Delivers what is left, and destroys the recorder. Nothing may record beside it.
void lull_reporter_close(lull_reporter *reporter);

// In a child of fork: the second once, and the first for each heap. The parent's events are left to the parent.
void lull_reporter_after_fork(lull_reporter *reporter);
void lull_reporters_after_fork(void);

// Until the events so far have reached every destination. The caller is native or not attached.
void lull_reporter_flush(lull_reporter *reporter);
// Has the service take that step, after the events so far. The caller is as for a flush, or is one of its listeners.
lull_result lull_reporter_trace(lull_reporter *reporter, lull_tracing_step step, const char *path);
bool lull_is_reporter_thread(void); // of any heap

#endif
