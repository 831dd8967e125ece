#include "threads/control/control.h"

#include <inttypes.h>
#include <stdlib.h>

#include "threads/control/planning.h"

// How long a stress cycle stays open for a program that has stopped allocating, and so may be waiting for it.
#define MOST_HELD_NS (100 * LULL_MS)
// How often a waiter tries again to start a collector that the system has refused a thread.
#define RETRY_NS (10 * LULL_MS)

enum {
    FINALIZER_BYTES = 4096, // what a finalizer counts as toward a young cycle, since it may release something scarce
    STRESS_FULL_PERIOD = 4, // leaves young cycles in a row, which is where a missed barrier shows
};

static int64_t reserved_bytes(const lull_control *control) {
    return (int64_t)control->parts.marking->memory->arena.most_bytes;
}

static void publish_settings(lull_control *control) {
    const lull_settings *settings = &control->settings;
    lull_counter_set(&control->ledger->limit_bytes, lull_least(settings->heap_limit_bytes, reserved_bytes(control)));
    lull_counter_set(&control->parts.world->watchdog.patience_ns, settings->watchdog_ns);
    lull_finalizer_queues_configure(control->parts.finalizer_queues, settings);
    lull_planning_refresh(control);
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

void lull_control_hurry(lull_control *control) {
    lull_lock(&control->lock);
    lull_planning_hurry(control);
    lull_unlock(&control->lock);
}

// No thread is left to wait at the limit.
void lull_control_after_fork(lull_control *control, unsigned threads) {
    control->threads = threads;
    lull_counter_set(&control->ledger->promised_bytes, 0);
    lull_assists_end_cycle(control->parts.assists);
    lull_planning_hurry(control);
    lull_planning_refresh(control);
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
        lull_planning_retune(control);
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
        .live_bytes = lull_planning_live_bytes(control),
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
    lull_planning_refresh(control);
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

int64_t lull_control_report(lull_control *control, int64_t pending_bytes) {
    lull_service_wake_if_dormant(control->parts.collector);
    if (lull_add_saturating(lull_planning_heap_bytes(control), pending_bytes) >=
            lull_counter(&control->look_at_heap_bytes) ||
        lull_planning_young_pressure(control) >= lull_counter(&control->look_at_allocated_bytes)) {
        lull_lock(&control->lock);
        lull_planning_decide(control, lull_add_saturating(lull_planning_heap_bytes(control), pending_bytes));
        lull_unlock(&control->lock);
    }
    return lull_counter(&control->report_bytes);
}

// Finalizers free external memory after the cycle that found it dead, so the target follows it down.
static void follow_external_down(lull_control *control, int64_t total_bytes) {
    lull_lock(&control->lock);
    if (total_bytes < control->live_external_bytes) {
        control->live_external_bytes = total_bytes;
        if (control->target.tuned) lull_planning_retune(control);
        lull_planning_refresh(control);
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
    bool may_start = !control->disabled && !lull_planning_is_plain(control);
    uint64_t epoch =
        may_start ? lull_planning_schedule(control, (lull_request){full, LULL_BY_HEAP}, lull_epochs_request) : 0;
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
                         : lull_planning_schedule(control, (lull_request){full, LULL_BY_REQUEST}, lull_epochs_request);
    lull_planning_hurry(control);
    lull_service_wake_if_dormant(control->parts.collector);
    lull_unlock(&control->lock);
    return epoch;
}

static void await_change(lull_control *control) {
    if (control->parts.leader) {
        lull_unlock(&control->lock);
        control->parts.leader->lead();
        lull_lock(&control->lock);
        return;
    }
    lull_service *collector = control->parts.collector;
    lull_service_wake_if_dormant(collector);
    int64_t deadline_ns = lull_service_is_running(collector) ? LULL_NEVER : lull_now_ns() + RETRY_NS;
    lull_counter_add(&control->parts.world->watchdog.waiters, 1);
    lull_condition_wait(&control->cycle_finished, &control->lock, deadline_ns);
    lull_counter_add(&control->parts.world->watchdog.waiters, -1);
}

void lull_control_stress(lull_control *control) {
    lull_lock(&control->lock);
    if (!control->disabled) {
        bool full = control->epochs.started % STRESS_FULL_PERIOD == 0;
        uint64_t epoch = lull_planning_schedule(control, (lull_request){full, LULL_BY_HEAP}, lull_epochs_request);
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
    if (epoch >= control->stress_epoch) lull_planning_hurry(control);
    while (control->epochs.finished < epoch) await_change(control);
    lull_unlock(&control->lock);
}

uint64_t lull_control_disable(lull_control *control) {
    lull_lock(&control->lock);
    control->disabled++;
    lull_planning_hurry(control);
    lull_planning_refresh(control);
    uint64_t epoch = control->epochs.scheduled;
    lull_unlock(&control->lock);
    return epoch;
}

bool lull_control_enable(lull_control *control) {
    lull_lock(&control->lock);
    bool was_disabled = control->disabled;
    control->disabled -= was_disabled;
    lull_planning_refresh(control);
    lull_unlock(&control->lock);
    lull_service_wake(control->parts.collector); // the timer runs again
    return was_disabled;
}

bool lull_control_has_pending_cycle(const lull_control *control) { return lull_flag(&control->has_pending_cycle); }

bool lull_control_is_suspending(const lull_control *control) { return lull_flag(&control->suspending); }

uint64_t lull_control_suspension(lull_control *control) {
    if (!lull_control_is_suspending(control)) return 0;
    lull_epochs epochs = lull_control_epochs(control);
    return epochs.suspended_until > epochs.finished ? epochs.suspended_until : 0;
}

uint64_t lull_control_suspend_for_room(lull_control *control, bool new_cycle) {
    lull_lock(&control->lock);
    if (new_cycle) lull_planning_schedule(control, (lull_request){true, LULL_BY_LIMIT}, lull_epochs_request);
    uint64_t epoch = lull_planning_is_idle(control) ? 0 : control->epochs.scheduled;
    if (epoch) {
        control->limit.awaited_epoch = epoch;
        lull_planning_suspend_until(control, epoch);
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
        !lull_planning_is_plain(control))
        due_ns = lull_least(due_ns, lull_follow_up_deadline(control->last_full_start_ns, control->last_full_end_ns));
    if (lull_now_ns() >= due_ns)
        lull_planning_schedule(control, (lull_request){true, LULL_BY_TIMER}, lull_epochs_request_automatic);
    lull_unlock(&control->lock);
    return due_ns;
}

bool lull_control_start_cycle(lull_control *control, lull_cycle_info *out) {
    lull_lock(&control->lock);
    bool starts = !lull_planning_is_idle(control);
    if (starts) {
        uint64_t epoch = lull_epochs_start(&control->epochs);
        lull_flag_set(&control->has_pending_cycle, false);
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

lull_target lull_control_finish_cycle(lull_control *control, lull_cycle_info *info, const lull_cycle_outcome *outcome) {
    lull_lock(&control->lock);
    info->end_ns = lull_now_ns();
    info->bytes_after = lull_ledger_heap_bytes(control->ledger);
    lull_planning_learn(control, info, outcome);
    info->live_bytes = lull_add_saturating(control->pacer.old_bytes, control->live_external_bytes);
    lull_history_add(&control->history, info, outcome);
    lull_epochs_finish(&control->epochs);
    lull_planning_refresh(control);
    if (!lull_planning_is_idle(control))
        lull_planning_set_assists(control, control->epochs.pending.full);
    else if (!info->full && lull_planning_heap_bytes(control) >= control->target.trigger_bytes)
        lull_planning_decide(control, lull_planning_heap_bytes(control));
    lull_target target = control->target;
    lull_unlock(&control->lock);
    lull_condition_announce(&control->cycle_finished);
    return target;
}
