/* Events: every delay, stop, phase and cycle, and the program's own spans, as listeners and traces get them.
 * Recording never blocks. When events come faster than they are delivered, some are dropped and counted:
 * spans first, then delays. The summaries of stats.h miss nothing. */
#ifndef LULL_EVENTS_H
#define LULL_EVENTS_H

#include "stats.h"

LULL_BEGIN_API

typedef enum { LULL_EVENT_DELAY, LULL_EVENT_STOP, LULL_EVENT_PHASE, LULL_EVENT_CYCLE, LULL_EVENT_SPAN } lull_event_kind;

typedef enum {
    LULL_PHASE_ROOTS, /* from the stop's request until every thread's roots are read */
    LULL_PHASE_MARK,
    LULL_PHASE_WEAK, /* clearing weak references and choosing finalizers */
    LULL_PHASE_VERIFY,
    LULL_PHASE_SWEEP,
    LULL_PHASE_PREFAULT, /* paging memory in ahead of the mutators */
    LULL_PHASE_RELEASE,  /* giving memory back */
} lull_phase;

typedef struct {
    int64_t time_to_safepoint_ns; /* counted from the event's start_ns, the request */
    const char *last_thread;      /* the last to arrive; "" when none was running */
} lull_stop_event;

typedef struct {
    const lull_cycle_info *info;
    int64_t target_bytes, trigger_bytes; /* as in force after the cycle */
    const int64_t *phase_ns;             /* indexed by lull_phase, up to LULL_PHASE_SWEEP */
} lull_cycle_event;

/* It and all it points to last until the listener returns. */
typedef struct {
    lull_event_kind kind;
    uint64_t epoch; /* 0 for what belongs to no cycle, such as a span or the stop of a call in inspect.h */
    int64_t start_ns, end_ns;
    uint64_t thread_id; /* from 1, and never reused within a heap */
    const char *thread_name;
    union {
        lull_delay_kind delay;
        lull_stop_event stop;
        lull_phase phase;
        lull_cycle_event cycle;
        const char *span; /* its name */
    };
    int system_id;        /* the thread's, as gettid and perf give it */
    const char *cause;    /* of a delay: the call, or for an overflow "target", "limit" or "finalizers"; or "" */
    int64_t core_wait_ns; /* of a span, or a delay of a thread that marks spans: time ready but not running; or -1 */
} lull_event;

/* Runs on the heap's reporter thread, one event at a time, in the order of recording and usually within 50 ms.
 * It may read statistics and add or remove listeners. It must not attach, nor wait for an attached thread. */
typedef void (*lull_listener)(const lull_event *event, void *data);

lull_result lull_listener_add(lull_heap *heap, lull_listener listener, void *data);
/* Once it returns, the listener is not running and is not called again. LULL_INVALID if it was not added. */
lull_result lull_listener_remove(lull_heap *heap, lull_listener listener, void *data);
/* Waits until every event recorded so far has reached the listeners, the log and the trace. An attached
 * caller waits in the native state. LULL_WRONG_STATE inside a listener. Destroying the heap flushes too. */
lull_result lull_events_flush(lull_heap *heap);
uint64_t lull_events_dropped(const lull_heap *heap);

/* These three wait as lull_events_flush does, but the heap's own listeners may call them too.
 * start does what the setting "trace" does at creation; LULL_WRONG_STATE if there is a trace already.
 * stop completes the file. dump writes the ring of trace_ring_bytes to path or, for NULL, to the next numbered file
 * beside the trace's. Those two give LULL_WRONG_STATE if there is no trace or no ring. */
lull_result lull_tracing_start(lull_heap *heap, const char *path);
lull_result lull_tracing_stop(lull_heap *heap);
lull_result lull_tracing_dump(lull_heap *heap, const char *path);

/* Marks a stretch of this thread's work, such as a request, so that a trace shows the delays inside it.
 * A thread's spans nest or are disjoint. lull_span_end copies name, cut to 127 bytes. None is a safepoint. */
typedef struct {
    const char *name;
    int64_t start_ns;  /* 0 when nobody was listening, which makes the span nearly free */
    int64_t core_mark; /* Lull's own */
} lull_span;
lull_span lull_span_begin(lull_thread *self, const char *name);
void lull_span_end(lull_thread *self, lull_span span);
/* The same for times that the program read from CLOCK_MONOTONIC, but with no core_wait_ns. To keep only the slow
 * requests, begin a span for each and end only those. */
void lull_span_record(lull_thread *self, const char *name, int64_t start_ns, int64_t end_ns);

/* The lower-case words that logs, traces and metrics use; "unknown" for a value out of range. */
const char *lull_cause_name(lull_cause cause);
const char *lull_delay_name(lull_delay_kind kind);
const char *lull_phase_name(lull_phase phase);

LULL_END_API

#endif
