/* Settings. An invalid value changes nothing. A valid one takes effect at once. */
#ifndef LULL_SETTINGS_H
#define LULL_SETTINGS_H

#include "base.h"

LULL_BEGIN_API

/* "name=value" pairs split by commas or spaces, such as "target_heap_bytes=64M, regular_interval=2s".
 * All or nothing; a later pair wins. Names are those of the setters below, without _ns, and:
 *   heap_limit_bytes  the hard limit; default 90% of the memory that the process may use
 *   mode              concurrent (default) or stop_the_world                     [at creation only]
 *   generational      on (default) or off                                        [at creation only]
 *   pacing            on (default): start cycles early, and have allocating threads help to mark
 *   workers           most marking threads, the collector thread among them      [at creation only]
 *   verify            on: poison freed cells and check each cycle by a retrace   [at creation only]
 *   stress            hold a new cycle open every N allocations; default 0   [at creation only]
 *   log, trace        a path or stdout, or stderr for log                        [at creation only]
 *   trace_limit_bytes, trace_ring_bytes, trace_threshold: how much of a trace is kept, and when it is written
 *   heap_profile, heap_snapshot: a path; see profile.h and inspect.h             [at creation only]
 *   heap_profile_period_bytes: the most between samples, for a profile that starts later; default auto
 *   name              labels the heap's metrics and trace                        [at creation only]
 *   watchdog          name a thread that holds up a stop for this long, while another waits; default 5s
 * If lull_options names mode=stop_the_world and generational=off, plain stores may replace barriers. */
lull_result lull_configure(lull_heap *heap, const char *settings);

lull_result lull_set_autotune(lull_heap *, bool);
lull_result lull_set_target_heap_bytes(lull_heap *, int64_t);
lull_result lull_set_min_heap_bytes(lull_heap *, int64_t);
lull_result lull_set_max_heap_bytes(lull_heap *, int64_t);
lull_result lull_set_target_heap_utilization(lull_heap *, double);
lull_result lull_set_heap_trigger_coefficient(lull_heap *, double);
lull_result lull_set_pause_on_target_heap_overflow(lull_heap *, bool);
lull_result lull_set_regular_interval_ns(lull_heap *, int64_t);
lull_result lull_set_finalizer_batch_size(lull_heap *, int64_t);
lull_result lull_set_finalizer_max_time_in_task_ns(lull_heap *, int64_t);
lull_result lull_set_finalizer_min_time_between_tasks_ns(lull_heap *, int64_t);

bool lull_autotune(const lull_heap *);
int64_t lull_target_heap_bytes(const lull_heap *);
int64_t lull_min_heap_bytes(const lull_heap *);
int64_t lull_max_heap_bytes(const lull_heap *);
double lull_target_heap_utilization(const lull_heap *);
double lull_heap_trigger_coefficient(const lull_heap *);
bool lull_pause_on_target_heap_overflow(const lull_heap *);
int64_t lull_regular_interval_ns(const lull_heap *);
int64_t lull_finalizer_batch_size(const lull_heap *);
int64_t lull_finalizer_max_time_in_task_ns(const lull_heap *);
int64_t lull_finalizer_min_time_between_tasks_ns(const lull_heap *);

LULL_END_API

#endif
