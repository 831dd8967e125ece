// Decides when cycles run and who waits for them, by applying the schedule and the pacer to a live heap.
#ifndef LULL_THREADS_CONTROL_CONTROL_H
#define LULL_THREADS_CONTROL_CONTROL_H

#include <stdatomic.h>

#include "base/lock.h"
#include "policy/pacer.h"
#include "policy/schedule.h"

typedef struct {
    // Guard: heap->lock.
    pthread_cond_t cycle_finished;
    lull_target target;
    lull_epochs epochs;
    lull_pacer pacer;
    lull_plan plan;
    int64_t last_full_start_ns;
    int64_t marked_bytes, live_external_bytes; // the two parts of the live bytes
    uint64_t disabled;
    uint64_t awaited_at_limit; // the newest epoch that an allocation has waited for there
    unsigned futile_cycles;    // full ones in a row, awaited at the limit and freeing next to nothing

    // Relaxed, all: they only say when to take the lock and look. Written under it.
    LULL_OWN_LINE _Atomic int64_t look_at_heap_bytes;
    _Atomic int64_t look_at_allocated_bytes, assist_at_allocated_bytes, look_below_external_bytes;
    _Atomic int64_t report_bytes; // how much a thread allocates between reports
    _Atomic int64_t ready_bytes;  // how much free memory to keep paged in
    _Atomic bool suspending, threads_fill_cores;
    // When the collector has no core, a thread assists after allocating this much. INT64_MAX: never.
    _Atomic int64_t assist_period_bytes;

    // Relaxed counters.
    LULL_OWN_LINE _Atomic int64_t external_bytes;
    _Atomic int64_t external_floor_bytes; // the lowest since the last full flip

    // Relaxed: set in the pause before any root is read, so the stop or the lock of the root ranges orders it.
    _Atomic uint64_t flipped_epoch;
} lull_control;

#define LULL_ASSIST_NS (20 * LULL_US)

// These need heap->lock.
void lull_control_init(lull_heap *heap);
void lull_control_apply_settings(lull_heap *heap, const lull_settings *changed);
void lull_control_replan(lull_heap *heap);
int64_t lull_control_timer_deadline(const lull_heap *heap);
uint64_t lull_control_request(lull_heap *heap, lull_request request, bool automatic);
void lull_control_suspend_until(lull_heap *heap, uint64_t epoch);
void lull_control_finish_cycle(lull_heap *heap, const lull_cycle_measure *cycle);

// The heap has grown, and is about to grow by pending_bytes more. This never waits: a suspension takes
// effect at each thread's next safepoint.
void lull_control_report(lull_heap *heap, int64_t pending_bytes);

// Until that cycle is swept. The caller is native or not attached.
void lull_control_await(lull_heap *heap, uint64_t epoch);

// The cycle that mutators must wait for, or 0.
uint64_t lull_control_suspension(lull_heap *heap);

#endif
