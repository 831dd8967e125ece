#include "threads/collector/tracing.h"

#include "base/race_window.h"
#include "core/weak/weak.h"

// The stress setting holds most cycles open before anything is marked, where a missed deletion shows. It holds
// each third one after all is, where a missed insertion does.
enum { LATE_HOLD_PERIOD = 3 };

static void hold_open(const lull_cycle *cycle) {
    if (!cycle->stop_the_world) lull_control_hold_open(cycle->mutators->control);
}

static bool marking_has_ended(const lull_mutators *mutators) {
    if (!lull_grey_begin_ending(&mutators->marking->grey)) return false;
    lull_world_handshake(mutators->world, lull_thread_flush_log);
    return lull_grey_finish_ending(&mutators->marking->grey);
}

void lull_cycle_mark(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    if (mutators->stress && cycle->info.epoch % LATE_HOLD_PERIOD != 0) hold_open(cycle);
    lull_grey_move(&mutators->marking->grey, LULL_STAGE_ROOTS, LULL_STAGE_MARKING);
    LULL_RACE_WINDOW("roots read");
    lull_marking_consume_remset(mutators->marking);
    lull_root_set_log_rest(mutators->roots, &cycle->log);
    lull_root_set_count(mutators->roots, &cycle->info);
    if (mutators->stress && cycle->info.epoch % LATE_HOLD_PERIOD == 0) {
        lull_crew_mark(cycle->crew);
        hold_open(cycle);
    }
    do lull_crew_mark(cycle->crew);
    while (!marking_has_ended(mutators));
    LULL_CHECK_RULE("SNAPSHOT-KEPT", !cycle->log.count && !lull_flag(&mutators->marking->grey.has_unscanned));
    lull_cycle_end_phase(cycle, LULL_PHASE_MARK);
}

void lull_cycle_settle(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    lull_grey *grey = &mutators->marking->grey;
    lull_marker *marker = &cycle->crew->marker;
    LULL_CHECK(lull_cycle_stage(cycle) == LULL_STAGE_DECIDED);
    LULL_RACE_WINDOW("marking decided");
    cycle->cleared = lull_weak_clear_dead(mutators->marking) || cycle->interrupted;
    if (cycle->cleared) lull_world_handshake(mutators->world, lull_thread_flush_log);
    LULL_RACE_WINDOW("weak references cleared");
    lull_finalizer_table_choose(mutators->finalizer_table, &cycle->dead);
    if (!cds_list_empty(&cycle->dead) || cycle->interrupted) {
        lull_grey_enter(grey, false, &marker->active);
        lull_finalizers_keep_objects(&cycle->dead, marker);
        lull_crew_mark(cycle->crew);
    }
    lull_grey_move(grey, LULL_STAGE_DECIDED, LULL_STAGE_IDLE);
    lull_cycle_end_phase(cycle, LULL_PHASE_WEAK);
}
