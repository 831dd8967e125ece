#include "threads/control/planning.h"

// A thread reports 256 times on the way to the ceiling, so that many threads together overshoot it by little.
// The bounds keep reports cheap in a small heap and timely in a large one.
#define REPORTS_PER_CEILING 256
#define LEAST_REPORT_BYTES (INT64_C(8) << 10)
#define MOST_REPORT_BYTES (INT64_C(512) << 10)

void lull_planning_retune(lull_control *control) {
    int64_t burden_bytes = lull_planning_is_plain(control) ? 0 : lull_pacer_burden_bytes(&control->pacer);
    int64_t live_bytes = lull_planning_live_bytes(control);
    const lull_leader *leader = control->parts.leader;
    // The room is then what as many live bytes as the work would get, whatever the utilization.
    if (leader)
        burden_bytes = (int64_t)((double)(leader->work_bytes(live_bytes, control->pacer.old_leaf_bytes) - live_bytes) *
                                 (1 - control->settings.target_heap_utilization));
    lull_target_retune(&control->target, &control->settings, lull_add_saturating(live_bytes, burden_bytes));
    control->tuned_burden_bytes = burden_bytes;
}

static int64_t next_heap_threshold(const lull_control *control) {
    uint64_t ahead = control->epochs.scheduled;
    if (lull_planning_is_idle(control))
        return lull_clamp(control->plan.full_at_heap_bytes, 0, control->target.target_bytes);
    bool may_suspend = lull_settings_pause_on_overflow(&control->settings) && control->epochs.suspended_until < ahead;
    return may_suspend ? control->target.target_bytes : INT64_MAX;
}

void lull_planning_refresh(lull_control *control) {
    const lull_settings *settings = &control->settings;
    lull_pacer_input input = {
        .pacing = settings->pacing,
        .generational = settings->generational && !lull_flag(&control->parts.marking->remset.lost),
        .target_bytes = control->target.target_bytes,
        .trigger_bytes = control->target.trigger_bytes,
        .limit_bytes = lull_counter(&control->ledger->limit_bytes),
        .live_bytes = lull_planning_live_bytes(control),
        .external_bytes = lull_counter(&control->external.bytes),
        .least_trigger_bytes = control->target.tuned ? lull_most(settings->min_heap_bytes, 1) : 0,
        .threads = control->threads,
    };
    control->plan = lull_pacer_plan(&control->pacer, &input);
    lull_counter_set(&control->look_at_heap_bytes, control->disabled ? INT64_MAX : next_heap_threshold(control));
    lull_counter_set(&control->look_at_allocated_bytes, control->disabled || !lull_planning_is_idle(control)
                                                            ? INT64_MAX
                                                            : control->plan.young_at_allocated_bytes);
    lull_counter_set(&control->look_below_external_bytes, control->live_external_bytes);
    lull_counter_set(&control->report_bytes, lull_clamp(control->plan.ceiling_bytes / REPORTS_PER_CEILING,
                                                        LEAST_REPORT_BYTES, MOST_REPORT_BYTES));
    lull_flag_set(&control->has_pending_cycle, control->epochs.scheduled > control->epochs.started);
    lull_flag_set(&control->forgoes_remembering, control->pacer.forgone_cycles > 1);
    lull_flag_set(&control->suspending, control->epochs.suspended_until > control->epochs.finished);
    if (lull_planning_is_idle(control) || !settings->pacing)
        lull_assists_follow(control->parts.assists, LULL_NO_ASSISTS);
    lull_assists_count_threads(control->parts.assists, control->threads, control->parts.world->cores);
    lull_scavenger_replan(control->parts.scavenger);
}

void lull_planning_hurry(lull_control *control) {
    control->stress_epoch = 0;
    lull_condition_announce(&control->hurried);
}

void lull_planning_set_assists(lull_control *control, bool full) {
    if (!control->settings.pacing) return;
    lull_assist_start start = {full, lull_planning_heap_bytes(control), lull_counter(&control->ledger->allocated_bytes),
                               control->parts.world->cores};
    lull_assists_follow(control->parts.assists, lull_assist_plan_cycle(&control->pacer, &control->plan, &start));
}

uint64_t lull_planning_schedule(lull_control *control, lull_request request,
                                uint64_t (*merge)(lull_epochs *, lull_request)) {
    bool was_idle = lull_planning_is_idle(control);
    request.full |= !control->settings.generational;
    uint64_t epoch = merge(&control->epochs, request);
    if (was_idle) lull_planning_set_assists(control, request.full);
    lull_planning_refresh(control);
    if (epoch > control->epochs.started) lull_planning_hurry(control);
    if (was_idle && !control->parts.leader) lull_service_wake(control->parts.collector);
    lull_service_wake_if_dormant(control->parts.collector);
    return epoch;
}

void lull_planning_suspend_until(lull_control *control, uint64_t epoch) {
    if (!lull_epochs_suspend_until(&control->epochs, epoch)) return;
    lull_planning_refresh(control);
    lull_world_notify(control->parts.world);
}

void lull_planning_decide(lull_control *control, int64_t heap_bytes) {
    if (control->disabled) return;
    lull_verdict verdict = lull_target_judge(&control->target, &control->settings, heap_bytes);
    if (lull_planning_is_idle(control)) {
        if (lull_flag(&control->parts.marking->remset.lost)) lull_planning_refresh(control);
        bool full = verdict != LULL_CARRY_ON || heap_bytes >= control->plan.full_at_heap_bytes;
        if (full || lull_planning_young_pressure(control) >= control->plan.young_at_allocated_bytes)
            lull_planning_schedule(control, (lull_request){full, LULL_BY_HEAP}, lull_epochs_request_automatic);
    }
    // A young cycle that is under way may make the room. If it does not, a full one follows.
    uint64_t full_ahead = lull_epochs_full_ahead(&control->epochs);
    if (verdict == LULL_COLLECT_AND_SUSPEND)
        lull_planning_suspend_until(control, full_ahead ? full_ahead : control->epochs.scheduled);
}

void lull_planning_learn(lull_control *control, const lull_cycle_info *info, const lull_cycle_outcome *outcome) {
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
                                  .old_bytes = control->pacer.old_bytes + outcome->swept.old_bytes,
                                  .old_leaf_bytes = control->pacer.old_leaf_bytes + outcome->swept.old_leaf_bytes,
                                  .old_count = control->pacer.old_count + outcome->swept.old_count};
    lull_pacer_measure(&control->pacer, &measure);
    if (info->full) {
        control->last_full_start_ns = info->start_ns;
        control->last_full_end_ns = info->end_ns;
        control->marked_bytes = measure.old_bytes;
        control->live_external_bytes = lull_counter(&control->external.floor_bytes);
        lull_planning_retune(control);
    } else if (control->settings.autotune && lull_pacer_burden_bytes(&control->pacer) >
                                                 control->tuned_burden_bytes + control->target.target_bytes / 8) {
        // Young cycles may go on for ever beside a stack that grows.
        lull_target before = control->target;
        lull_planning_retune(control);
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
