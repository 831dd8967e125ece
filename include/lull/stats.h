/* Statistics. Times are CLOCK_MONOTONIC nanoseconds; 0 is "did not happen". */
#ifndef LULL_STATS_H
#define LULL_STATS_H

#include <stdio.h>

#include "base.h"

LULL_BEGIN_API

typedef enum { LULL_BY_REQUEST, LULL_BY_HEAP, LULL_BY_TIMER, LULL_BY_LIMIT } lull_cause;

typedef struct {
    uint64_t epoch;
    lull_cause cause;
    bool full;
    int64_t start_ns, end_ns, finalized_ns;
    struct {
        int64_t request_ns, start_ns, end_ns;
    } pauses[2];
    struct {
        uint64_t stack, thread_local_, global, stable; /* stacks and frames; trace_roots; ranges; handles */
    } roots;
    uint64_t marked_count, swept_count, kept_count;
    int64_t bytes_before, bytes_after, live_bytes;
} lull_cycle_info;
bool lull_last_cycle(const lull_heap *heap, lull_cycle_info *out); /* false before the first one ends */

typedef struct {
    bool running, enabled;
    uint64_t runs, full_runs, collected; /* finished cycles; those that were full; objects freed */
    uint64_t threads, finalizers_queued, finalizers_run;
    int64_t heap_bytes, live_bytes, external_bytes, committed_bytes, allocated_bytes, trigger_bytes;
    int64_t application_ns, collector_ns, destructor_ns, free_ns; /* collector_ns includes the last two */
    int64_t target_bytes, limit_bytes;
    int64_t footprint_bytes; /* what the limit applies to: committed_bytes, less free pages and logs */
    uint64_t runs_by_cause[LULL_BY_LIMIT + 1];
} lull_stats;
void lull_heap_stats(const lull_heap *heap, lull_stats *out);

/* Time that mutators lost, one sample per thread and event. A thread's delays never overlap. A wait includes any
 * pause that falls inside it, and work is recorded as the pieces around one. */
typedef enum {
    LULL_DELAY_ANY,
    LULL_DELAY_PAUSE, /* from parking to running again, its own root scan included */
    LULL_DELAY_HANDSHAKE,
    LULL_DELAY_ASSIST,
    LULL_DELAY_OVERFLOW, /* suspended over the target, at the limit, or behind its finalizers */
    LULL_DELAY_WAIT,     /* for a cycle, in a call such as lull_collect or lull_disable */
    LULL_DELAY_INSPECT,  /* in a call of inspect.h, or lull_verify */
    LULL_DELAY_FINALIZE, /* in lull_finalizers_run or lull_finalizers_drain */
    LULL_DELAY_ALLOCATE, /* getting and zeroing memory; for objects up to 32 KiB, only while events are heard */
    LULL_DELAY_COUNTED,  /* collecting or releasing counted objects */
    LULL_DELAY_OTHER,    /* in any other long call, such as lull_trim */
} lull_delay_kind;
enum { LULL_DELAY_KINDS = LULL_DELAY_OTHER + 1 };
typedef struct {
    uint64_t count;
    int64_t total_ns, p50_ns, p99_ns, p999_ns, max_ns;
} lull_summary;
void lull_delays(const lull_heap *heap, lull_delay_kind kind, lull_summary *out);
void lull_time_to_safepoint(const lull_heap *heap, lull_summary *out); /* one sample per stop */
void lull_stats_print(const lull_heap *heap, FILE *to);

/* JSON is one object on one line, and Prometheus is its text exposition format. Neither follows the locale. */
typedef enum { LULL_FORMAT_TEXT, LULL_FORMAT_JSON, LULL_FORMAT_PROMETHEUS } lull_format;
/* All of the above, with one fwrite and a flush. For a string, use open_memstream. */
lull_result lull_stats_write(const lull_heap *heap, lull_format format, FILE *to);
/* Several heaps' Prometheus metrics as one exposition. The setting "name" labels each, and must tell them apart. */
lull_result lull_metrics_write(const lull_heap *const *heaps, size_t count, FILE *to);

LULL_END_API

#endif
