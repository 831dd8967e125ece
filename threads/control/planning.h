// The control's state, and the decisions that follow from it. Only control.c includes this, and it holds the lock for
// every call but the first two.
#ifndef LULL_THREADS_CONTROL_PLANNING_H
#define LULL_THREADS_CONTROL_PLANNING_H

#include "policy/hard_limit.h"
#include "policy/schedule.h"
#include "threads/control/external.h"
#include "threads/control/history.h"
#include "threads/control/parts.h"

struct lull_control {
    lull_control_parts parts; // these two are fixed
    lull_ledger *ledger;

    // Relaxed, all: they only say when to take the lock and look. Written under it.
    _Atomic int64_t look_at_heap_bytes, look_at_allocated_bytes, look_below_external_bytes;
    _Atomic int64_t report_bytes;
    _Atomic bool suspending, forgoes_remembering, has_pending_cycle;

    LULL_OWN_LINE lull_external external;
    // Relaxed counters: what external bytes and finalizers have added since the flip, and had before it.
    _Atomic int64_t outside_bytes, flip_outside_bytes;
    // Relaxed: set in the pause before any root is read, so the stop or the lock of the root ranges orders it.
    _Atomic uint64_t flipped_epoch;

    LULL_OWN_LINE lull_mutex lock; // guards the rest
    lull_condition cycle_finished; // or held open
    lull_condition hurried;
    uint64_t stress_epoch, held_epoch; // the latest cycle that is to be held open, or 0; the latest that was
    uint64_t awaited_epoch;            // the latest that a thread has waited for, which is never held open
    bool collector_knows_deserted;
    lull_target target;
    lull_epochs epochs;
    lull_pacer pacer;
    lull_plan plan;
    lull_hard_limit limit;
    lull_history history;
    int64_t last_full_start_ns, last_full_end_ns, follow_up_asked_ns;
    int64_t marked_bytes, live_external_bytes; // the two parts of the live bytes
    int64_t tuned_burden_bytes;                // in the target
    uint64_t disabled;
    unsigned threads;
    lull_settings settings;
};

static inline int64_t lull_planning_heap_bytes(const lull_control *control) {
    return lull_add_saturating(lull_ledger_heap_bytes(control->ledger), lull_counter(&control->external.bytes));
}

// A remembered set at half of its cap makes a young cycle due, since a program may grow it without allocating much.
static inline int64_t lull_planning_young_pressure(const lull_control *control) {
    const lull_marking *marking = control->parts.marking;
    if (lull_counter(&marking->remset.bytes) > lull_marking_remset_cap_bytes(marking) / 2) return INT64_MAX - 1;
    return lull_counter(&control->ledger->allocated_bytes) + lull_counter(&control->outside_bytes);
}

static inline int64_t lull_planning_live_bytes(const lull_control *control) {
    return lull_add_saturating(control->marked_bytes, control->live_external_bytes);
}

// With neither pacing nor generations, the schedule is Kotlin/Native's and nothing else.
static inline bool lull_planning_is_plain(const lull_control *control) {
    return !control->settings.pacing && !control->settings.generational;
}

static inline bool lull_planning_is_idle(const lull_control *control) {
    return control->epochs.scheduled == control->epochs.finished;
}

void lull_planning_retune(lull_control *control);
// It follows every change of what the lock guards.
void lull_planning_refresh(lull_control *control);
void lull_planning_hurry(lull_control *control);
void lull_planning_set_assists(lull_control *control, bool full);
// merge is lull_epochs_request or its automatic form.
uint64_t lull_planning_schedule(lull_control *control, lull_request request,
                                uint64_t (*merge)(lull_epochs *, lull_request));
void lull_planning_suspend_until(lull_control *control, uint64_t epoch);
void lull_planning_decide(lull_control *control, int64_t heap_bytes);
void lull_planning_learn(lull_control *control, const lull_cycle_info *info, const lull_cycle_outcome *outcome);

#endif
