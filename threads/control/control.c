#include "threads/control/control.h"

#include <inttypes.h>
#include <stdlib.h>

#include "policy/hard_limit.h"
#include "threads/control/external.h"

// A thread reports 256 times on the way to the ceiling, so that many threads together overshoot it by little.
// The bounds keep reports cheap in a small heap and timely in a large one.
#define REPORTS_PER_CEILING 256
#define LEAST_REPORT_BYTES (INT64_C(8) << 10)
#define MOST_REPORT_BYTES (INT64_C(512) << 10)

// How long a stress cycle stays open for a program that has stopped allocating, and so may be waiting for it.
#define MOST_HELD_NS (100 * LULL_MS)
// How often a waiter tries again to start a collector that the system has refused a thread.
#define RETRY_NS (10 * LULL_MS)

enum {
    FINALIZER_BYTES = 4096, // what a finalizer counts as toward a young cycle, since it may release something scarce
    STRESS_FULL_PERIOD = 4, // leaves young cycles in a row, which is where a missed barrier shows
};

struct lull_control {
    lull_control_parts parts; // these two are fixed
    lull_ledger *ledger;

    // Relaxed, all: they only say when to take the lock and look. Written under it.
    _Atomic int64_t look_at_heap_bytes, look_at_allocated_bytes, look_below_external_bytes;
    _Atomic int64_t report_bytes;
    _Atomic bool suspending, forgoes_remembering;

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

static int64_t reported_bytes(const lull_control *control) {
    return lull_add_saturating(lull_ledger_heap_bytes(control->ledger), lull_counter(&control->external.bytes));
}

// A remembered set at half of its cap makes a young cycle due, since a program may grow it without allocating much.
static int64_t young_pressure(const lull_control *control) {
    const lull_marking *marking = control->parts.marking;
    if (lull_counter(&marking->remset.bytes) > lull_marking_remset_cap_bytes(marking) / 2) return INT64_MAX - 1;
    return lull_counter(&control->ledger->allocated_bytes) + lull_counter(&control->outside_bytes);
}

static int64_t live_bytes(const lull_control *control) {
    return lull_add_saturating(control->marked_bytes, control->live_external_bytes);
}

// With neither pacing nor generations, the schedule is Kotlin/Native's and nothing else.
static bool is_plain_schedule(const lull_control *control) {
    return !control->settings.pacing && !control->settings.generational;
}

static void retune(lull_control *control) {
    int64_t burden_bytes = is_plain_schedule(control) ? 0 : lull_pacer_burden_bytes(&control->pacer);
    lull_target_retune(&control->target, &control->settings, lull_add_saturating(live_bytes(control), burden_bytes));
    control->tuned_burden_bytes = burden_bytes;
}

static bool is_idle(const lull_control *control) { return control->epochs.scheduled == control->epochs.finished; }

static int64_t next_heap_threshold(const lull_control *control) {
    uint64_t ahead = control->epochs.scheduled;
    if (is_idle(control)) return lull_clamp(control->plan.full_at_heap_bytes, 0, control->target.target_bytes);
    bool may_suspend = lull_settings_pause_on_overflow(&control->settings) && control->epochs.suspended_until < ahead;
    return may_suspend ? control->target.target_bytes : INT64_MAX;
}

// It follows every change of what the lock guards.
static void replan(lull_control *control) {
    const lull_settings *settings = &control->settings;
    lull_pacer_input input = {
        .pacing = settings->pacing,
        .generational = settings->generational && !lull_flag(&control->parts.marking->remset.lost),
        .target_bytes = control->target.target_bytes,
        .trigger_bytes = control->target.trigger_bytes,
        .limit_bytes = lull_counter(&control->ledger->limit_bytes),
        .live_bytes = live_bytes(control),
        .external_bytes = lull_counter(&control->external.bytes),
        .threads = control->threads,
    };
    control->plan = lull_pacer_plan(&control->pacer, &input);
    lull_counter_set(&control->look_at_heap_bytes, control->disabled ? INT64_MAX : next_heap_threshold(control));
    lull_counter_set(&control->look_at_allocated_bytes,
                     control->disabled || !is_idle(control) ? INT64_MAX : control->plan.young_at_allocated_bytes);
    lull_counter_set(&control->look_below_external_bytes, control->live_external_bytes);
    lull_counter_set(&control->report_bytes, lull_clamp(control->plan.ceiling_bytes / REPORTS_PER_CEILING,
                                                        LEAST_REPORT_BYTES, MOST_REPORT_BYTES));
    lull_flag_set(&control->forgoes_remembering, control->pacer.forgone_cycles > 1);
    lull_flag_set(&control->suspending, control->epochs.suspended_until > control->epochs.finished);
    if (is_idle(control) || !settings->pacing) lull_assists_follow(control->parts.assists, LULL_NO_ASSISTS);
    lull_assists_count_threads(control->parts.assists, control->threads, control->parts.world->cores);
    lull_scavenger_replan(control->parts.scavenger);
}

static int64_t reserved_bytes(const lull_control *control) {
    return (int64_t)control->parts.marking->memory->arena.most_bytes;
}

static void publish_settings(lull_control *control) {
    const lull_settings *settings = &control->settings;
    lull_counter_set(&control->ledger->limit_bytes, lull_least(settings->heap_limit_bytes, reserved_bytes(control)));
    lull_counter_set(&control->parts.world->watchdog.patience_ns, settings->watchdog_ns);
    lull_finalizer_queues_configure(control->parts.finalizer_queues, settings);
    replan(control);
}

lull_control *lull_control_create(const lull_control_parts *parts, const lull_settings *settings) {
    lull_control *control = aligned_alloc(_Alignof(lull_control), sizeof *control);
    if (!control) return NULL;
    *control = (lull_control){
        .parts = *parts, .ledger = &parts->marking->memory->ledger, .lock = LULL_MUTEX, .settings = *settings};
    control->last_full_start_ns = control->pacer.flip_ns = lull_now_ns();
    lull_target_set(&control->target, settings);
    publish_settings(control);
    return control;
}

void lull_control_destroy(lull_control *control) { free(control); }

static void hurry(lull_control *control) {
    control->stress_epoch = 0;
    lull_condition_announce(&control->hurried);
}

void lull_control_hurry(lull_control *control) {
    lull_lock(&control->lock);
    hurry(control);
    lull_unlock(&control->lock);
}

// No thread is left to wait at the limit.
void lull_control_after_fork(lull_control *control, unsigned threads) {
    control->threads = threads;
    lull_counter_set(&control->ledger->promised_bytes, 0);
    lull_assists_end_cycle(control->parts.assists);
    hurry(control);
    replan(control);
}

lull_settings lull_control_settings(lull_control *control) {
    lull_lock(&control->lock);
    lull_settings settings = control->settings;
    lull_unlock(&control->lock);
    return settings;
}

static lull_result adopt(lull_control *control, const lull_settings *changed) {
    int64_t limit_bytes = changed->heap_limit_bytes;
    if (limit_bytes > control->settings.heap_limit_bytes && limit_bytes > reserved_bytes(control))
        return lull_fail(LULL_INVALID,
                         "heap_limit_bytes=%" PRId64 ": accepted is at most %" PRId64
                         ", which this heap reserved; name a higher limit when creating it",
                         limit_bytes, reserved_bytes(control));
    bool keeps_tuning = control->target.tuned && changed->target_heap_bytes == control->settings.target_heap_bytes;
    control->settings = *changed;
    if (keeps_tuning)
        retune(control);
    else
        lull_target_set(&control->target, &control->settings);
    publish_settings(control);
    lull_service_wake(control->parts.collector); // the timer may be due sooner
    return LULL_OK;
}

lull_result lull_control_edit(lull_control *control, lull_result (*edit)(lull_settings *, const void *),
                              const void *data) {
    lull_lock(&control->lock);
    lull_settings changed = control->settings;
    lull_result result = edit(&changed, data);
    if (result == LULL_OK) result = adopt(control, &changed);
    lull_unlock(&control->lock);
    return result;
}

void lull_control_read(lull_control *control, lull_stats *out) {
    lull_lock(&control->lock);
    *out = (lull_stats){
        .running = control->epochs.started > control->epochs.finished,
        .enabled = !control->disabled,
        .runs = control->epochs.finished,
        .threads = control->threads,
        .live_bytes = live_bytes(control),
        .external_bytes = lull_counter(&control->external.bytes),
        .trigger_bytes = control->target.trigger_bytes,
        .target_bytes = control->target.target_bytes,
    };
    lull_history_read(&control->history, out);
    lull_unlock(&control->lock);
}

lull_cycle_info lull_control_last_cycle(lull_control *control) {
    lull_lock(&control->lock);
    lull_cycle_info info = control->history.last;
    info.finalized_ns = lull_finalizer_queues_finalized_ns(control->parts.finalizer_queues, info.epoch);
    lull_unlock(&control->lock);
    return info;
}

lull_epochs lull_control_epochs(lull_control *control) {
    lull_lock(&control->lock);
    lull_epochs epochs = control->epochs;
    lull_unlock(&control->lock);
    return epochs;
}

void lull_control_count_thread(lull_control *control, int change) {
    lull_lock(&control->lock);
    control->threads += (unsigned)change;
    replan(control);
    if (!control->threads && !control->collector_knows_deserted) lull_service_wake(control->parts.collector);
    lull_unlock(&control->lock);
}

bool lull_control_is_deserted(lull_control *control) {
    lull_lock(&control->lock);
    bool deserted = control->collector_knows_deserted = !control->threads;
    lull_unlock(&control->lock);
    return deserted;
}

unsigned lull_control_threads(lull_control *control) {
    lull_lock(&control->lock);
    unsigned threads = control->threads;
    lull_unlock(&control->lock);
    return threads;
}

static void plan_assists(lull_control *control, bool full) {
    if (!control->settings.pacing) return;
    lull_assist_start start = {full, reported_bytes(control), lull_counter(&control->ledger->allocated_bytes),
                               control->parts.world->cores};
    lull_assists_follow(control->parts.assists, lull_assist_plan_cycle(&control->pacer, &control->plan, &start));
}

// merge is lull_epochs_request or its automatic form.
static uint64_t schedule(lull_control *control, lull_request request, uint64_t (*merge)(lull_epochs *, lull_request)) {
    bool was_idle = is_idle(control);
    request.full |= !control->settings.generational;
    uint64_t epoch = merge(&control->epochs, request);
    if (was_idle) plan_assists(control, request.full);
    replan(control);
    if (epoch > control->epochs.started) hurry(control);
    if (was_idle) lull_service_wake(control->parts.collector);
    lull_service_wake_if_dormant(control->parts.collector);
    return epoch;
}

static void suspend_until(lull_control *control, uint64_t epoch) {
    if (!lull_epochs_suspend_until(&control->epochs, epoch)) return;
    replan(control);
    lull_world_notify(control->parts.world);
}

static void decide(lull_control *control, int64_t heap_bytes) {
    if (control->disabled) return;
    lull_verdict verdict = lull_target_judge(&control->target, &control->settings, heap_bytes);
    if (is_idle(control)) {
        if (lull_flag(&control->parts.marking->remset.lost)) replan(control);
        bool full = verdict != LULL_CARRY_ON || heap_bytes >= control->plan.full_at_heap_bytes;
        if (full || young_pressure(control) >= control->plan.young_at_allocated_bytes)
            schedule(control, (lull_request){full, LULL_BY_HEAP}, lull_epochs_request_automatic);
    }
    // A young cycle that is under way may make the room. If it does not, a full one follows.
    uint64_t full_ahead = lull_epochs_full_ahead(&control->epochs);
    if (verdict == LULL_COLLECT_AND_SUSPEND)
        suspend_until(control, full_ahead ? full_ahead : control->epochs.scheduled);
}

int64_t lull_control_report(lull_control *control, int64_t pending_bytes) {
    lull_service_wake_if_dormant(control->parts.collector);
    if (lull_add_saturating(reported_bytes(control), pending_bytes) >= lull_counter(&control->look_at_heap_bytes) ||
        young_pressure(control) >= lull_counter(&control->look_at_allocated_bytes)) {
        lull_lock(&control->lock);
        decide(control, lull_add_saturating(reported_bytes(control), pending_bytes));
        lull_unlock(&control->lock);
    }
    return lull_counter(&control->report_bytes);
}

// Finalizers free external memory after the cycle that found it dead, so the target follows it down.
static void follow_external_down(lull_control *control, int64_t total_bytes) {
    lull_lock(&control->lock);
    if (total_bytes < control->live_external_bytes) {
        control->live_external_bytes = total_bytes;
        if (control->target.tuned) retune(control);
        replan(control);
    }
    lull_unlock(&control->lock);
}

void lull_control_add_external(lull_control *control, int64_t delta) {
    int64_t total_bytes = lull_external_add(&control->external, delta);
    lull_counter_add(&control->outside_bytes, lull_clamp(delta, 0, INT32_MAX));
    if (delta >= 0)
        lull_control_report(control, 0);
    else if (total_bytes < lull_counter(&control->look_below_external_bytes))
        follow_external_down(control, total_bytes);
}

void lull_control_add_finalizers(lull_control *control, int64_t count) {
    lull_counter_add(&control->outside_bytes, count * FINALIZER_BYTES);
    lull_control_report(control, 0);
}

uint64_t lull_control_request_relief(lull_control *control, bool full) {
    lull_lock(&control->lock);
    bool may_start = !control->disabled && !is_plain_schedule(control);
    uint64_t epoch = may_start ? schedule(control, (lull_request){full, LULL_BY_HEAP}, lull_epochs_request) : 0;
    lull_unlock(&control->lock);
    return epoch;
}

void lull_control_follow_up(lull_control *control) {
    lull_lock(&control->lock);
    if (control->follow_up_asked_ns <= control->last_full_start_ns) lull_service_wake(control->parts.collector);
    control->follow_up_asked_ns = lull_now_ns();
    lull_unlock(&control->lock);
}

// A cycle that is still waiting for its stop has read no root, so it serves a request made now.
static bool running_cycle_serves(const lull_control *control, bool full) {
    const lull_epochs *epochs = &control->epochs;
    return epochs->scheduled == epochs->started && (epochs->running.full || !full) &&
           atomic_load_explicit(&control->flipped_epoch, memory_order_relaxed) < epochs->started;
}

uint64_t lull_control_request(lull_control *control, bool full) {
    lull_lock(&control->lock);
    uint64_t epoch = running_cycle_serves(control, full)
                         ? control->epochs.started
                         : schedule(control, (lull_request){full, LULL_BY_REQUEST}, lull_epochs_request);
    hurry(control);
    lull_service_wake_if_dormant(control->parts.collector);
    lull_unlock(&control->lock);
    return epoch;
}

static void await_change(lull_control *control) {
    lull_service *collector = control->parts.collector;
    lull_service_wake_if_dormant(collector);
    int64_t deadline_ns = lull_service_is_running(collector) ? LULL_NEVER : lull_now_ns() + RETRY_NS;
    lull_condition_wait(&control->cycle_finished, &control->lock, deadline_ns);
}

void lull_control_stress(lull_control *control) {
    lull_lock(&control->lock);
    if (!control->disabled) {
        bool full = control->epochs.started % STRESS_FULL_PERIOD == 0;
        uint64_t epoch = schedule(control, (lull_request){full, LULL_BY_HEAP}, lull_epochs_request);
        if (control->awaited_epoch < epoch) control->stress_epoch = epoch;
        while (control->held_epoch < epoch && control->epochs.finished < epoch) await_change(control);
    }
    lull_unlock(&control->lock);
}

void lull_control_hold_open(lull_control *control) {
    lull_lock(&control->lock);
    uint64_t epoch = control->epochs.started;
    if (control->stress_epoch == epoch) control->held_epoch = epoch;
    lull_condition_announce(&control->cycle_finished);
    for (int64_t until_ns = lull_now_ns() + MOST_HELD_NS; control->stress_epoch == epoch && lull_now_ns() < until_ns;)
        lull_condition_wait(&control->hurried, &control->lock, until_ns);
    lull_unlock(&control->lock);
}

void lull_control_await(lull_control *control, uint64_t epoch) {
    lull_lock(&control->lock);
    lull_service_wake_if_dormant(control->parts.collector);
    if (epoch > control->awaited_epoch) control->awaited_epoch = epoch;
    if (epoch >= control->stress_epoch) hurry(control);
    while (control->epochs.finished < epoch) await_change(control);
    lull_unlock(&control->lock);
}

uint64_t lull_control_disable(lull_control *control) {
    lull_lock(&control->lock);
    control->disabled++;
    hurry(control);
    replan(control);
    uint64_t epoch = control->epochs.scheduled;
    lull_unlock(&control->lock);
    return epoch;
}

bool lull_control_enable(lull_control *control) {
    lull_lock(&control->lock);
    bool was_disabled = control->disabled;
    control->disabled -= was_disabled;
    replan(control);
    lull_unlock(&control->lock);
    lull_service_wake(control->parts.collector); // the timer runs again
    return was_disabled;
}

bool lull_control_is_suspending(const lull_control *control) { return lull_flag(&control->suspending); }

uint64_t lull_control_suspension(lull_control *control) {
    if (!lull_control_is_suspending(control)) return 0;
    lull_epochs epochs = lull_control_epochs(control);
    return epochs.suspended_until > epochs.finished ? epochs.suspended_until : 0;
}

uint64_t lull_control_suspend_for_room(lull_control *control, bool new_cycle) {
    lull_lock(&control->lock);
    if (new_cycle) schedule(control, (lull_request){true, LULL_BY_LIMIT}, lull_epochs_request);
    uint64_t epoch = is_idle(control) ? 0 : control->epochs.scheduled;
    if (epoch) {
        control->limit.awaited_epoch = epoch;
        suspend_until(control, epoch);
    }
    lull_unlock(&control->lock);
    return epoch;
}

bool lull_control_room_is_worth_waiting(lull_control *control) {
    lull_lock(&control->lock);
    bool worthwhile = lull_limit_is_worth_waiting(&control->limit);
    lull_unlock(&control->lock);
    return worthwhile;
}

int64_t lull_control_room_left_bytes(lull_control *control) {
    lull_lock(&control->lock);
    int64_t bytes = control->limit.left_bytes;
    lull_unlock(&control->lock);
    return bytes;
}

void lull_control_room_refused(lull_control *control) {
    lull_lock(&control->lock);
    control->limit.futile_cycles = 0;
    lull_unlock(&control->lock);
}

int64_t lull_control_heed_timer(lull_control *control) {
    lull_lock(&control->lock);
    int64_t due_ns =
        control->disabled ? LULL_NEVER : lull_timer_deadline(&control->settings, control->last_full_start_ns);
    if (due_ns != LULL_NEVER && control->follow_up_asked_ns > control->last_full_start_ns &&
        !is_plain_schedule(control))
        due_ns = lull_least(due_ns, lull_follow_up_deadline(control->last_full_start_ns, control->last_full_end_ns));
    if (lull_now_ns() >= due_ns) schedule(control, (lull_request){true, LULL_BY_TIMER}, lull_epochs_request_automatic);
    lull_unlock(&control->lock);
    return due_ns;
}

bool lull_control_start_cycle(lull_control *control, lull_cycle_info *out) {
    lull_lock(&control->lock);
    bool starts = !is_idle(control);
    if (starts) {
        uint64_t epoch = lull_epochs_start(&control->epochs);
        lull_request request = control->epochs.running;
        *out = (lull_cycle_info){.epoch = epoch, .cause = request.cause, .full = request.full};
    }
    lull_unlock(&control->lock);
    return starts;
}

void lull_control_flip(lull_control *control, uint64_t epoch, bool full) {
    atomic_store_explicit(&control->flipped_epoch, epoch, memory_order_relaxed);
    if (full) lull_external_reset_floor(&control->external);
    lull_counter_set(&control->flip_outside_bytes,
                     atomic_exchange_explicit(&control->outside_bytes, 0, memory_order_relaxed));
    lull_marking *marking = control->parts.marking;
    if (lull_flag(&control->forgoes_remembering) && !marking->watchful) lull_remset_lose(&marking->remset);
}

static void learn_from_cycle(lull_control *control, const lull_cycle_info *info, const lull_cycle_outcome *outcome) {
    lull_cycle_measure measure = {.full = info->full,
                                  .is_automatic = info->cause == LULL_BY_HEAP && !control->settings.stress,
                                  .outside_bytes = lull_counter(&control->flip_outside_bytes),
                                  .root_bytes = outcome->root_bytes,
                                  .pause_root_bytes = outcome->pause_root_bytes,
                                  .kept_blocks = outcome->swept.kept_blocks,
                                  .remembered_bytes = outcome->remembered_bytes,
                                  .crowded_stop_ns = outcome->crowded_stop_ns,
                                  .trigger_bytes = control->target.trigger_bytes,
                                  .start_ns = info->start_ns,
                                  .end_ns = info->end_ns,
                                  .allocated_bytes = outcome->allocated_bytes,
                                  .swept_bytes = outcome->swept.swept_bytes,
                                  .old_bytes = control->pacer.old_bytes + outcome->swept.old_bytes};
    lull_pacer_measure(&control->pacer, &measure);
    if (info->full) {
        control->last_full_start_ns = info->start_ns;
        control->last_full_end_ns = info->end_ns;
        control->marked_bytes = measure.old_bytes;
        control->live_external_bytes = lull_counter(&control->external.floor_bytes);
        retune(control);
    } else if (control->settings.autotune && lull_pacer_burden_bytes(&control->pacer) >
                                                 control->tuned_burden_bytes + control->target.target_bytes / 8) {
        // Young cycles may go on for ever beside a stack that grows.
        lull_target before = control->target;
        retune(control);
        if (control->target.target_bytes < before.target_bytes)
            control->settings.target_heap_bytes = (control->target = before).target_bytes;
    }
    if (control->pacer.forgone_cycles) lull_remset_lose(&control->parts.marking->remset);
    lull_limit_cycle at_limit = {.epoch = info->epoch,
                                 .full = control->epochs.running.full,
                                 .swept_bytes = measure.swept_bytes,
                                 .footprint_bytes = lull_ledger_footprint_bytes(control->ledger),
                                 .newborn_bytes =
                                     lull_counter(&control->ledger->allocated_bytes) - outcome->allocated_bytes,
                                 .limit_bytes = lull_counter(&control->ledger->limit_bytes)};
    lull_limit_note_cycle(&control->limit, &at_limit);
}

lull_target lull_control_finish_cycle(lull_control *control, lull_cycle_info *info, const lull_cycle_outcome *outcome) {
    lull_lock(&control->lock);
    info->end_ns = lull_now_ns();
    info->bytes_after = lull_ledger_heap_bytes(control->ledger);
    learn_from_cycle(control, info, outcome);
    info->live_bytes = lull_add_saturating(control->pacer.old_bytes, control->live_external_bytes);
    lull_history_add(&control->history, info, outcome);
    lull_epochs_finish(&control->epochs);
    replan(control);
    if (!is_idle(control))
        plan_assists(control, control->epochs.pending.full);
    else if (!info->full && reported_bytes(control) >= control->target.trigger_bytes)
        decide(control, reported_bytes(control));
    lull_target target = control->target;
    lull_unlock(&control->lock);
    lull_condition_announce(&control->cycle_finished);
    return target;
}
