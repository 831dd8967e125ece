#include "threads/collector/tracing.h"

#include "base/race_window.h"
#include "core/weak/weak.h"
#include "threads/collector/flip.h"

// How long a second stop may mark at first: about what a thread would lose to five assists. It doubles with each miss.
#define FIRST_BUDGET_NS (100 * LULL_US)

enum {
    // The stress setting holds most cycles open before anything is marked, where a missed deletion shows. It holds
    // each third one after all is, where a missed insertion does.
    LATE_HOLD_PERIOD = 3,
    MOST_SNAPSHOTS = 5,      // more in one cycle would only chase a program that is building live data
    MOST_FAILED_ENDINGS = 3, // before weak readers are stopped; stores alone seldom cause more
};

static void hold_open(const lull_cycle *cycle) {
    if (!cycle->stop_the_world) lull_control_hold_open(cycle->mutators->control);
}

static void open_snapshot(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    lull_grey_move(&mutators->marking->grey, LULL_STAGE_ROOTS, LULL_STAGE_MARKING);
    LULL_RACE_WINDOW("roots read");
    lull_marking_consume_remset(mutators->marking);
    lull_root_set_log_rest(mutators->roots, &cycle->log);
}

static bool marking_has_ended(const lull_mutators *mutators) {
    if (!lull_grey_begin_ending(&mutators->marking->grey)) return false;
    lull_world_handshake(mutators->world, lull_thread_flush_log);
    return lull_grey_finish_ending(&mutators->marking->grey);
}

// With the world stopped, and nothing that this snapshot needs left in a thread's log. It resumes the world.
static bool end_inside_stop(lull_cycle *cycle) {
    lull_marking *marking = cycle->mutators->marking;
    bool ends = lull_crew_mark_until(cycle->crew, lull_now_ns() + (FIRST_BUDGET_NS << cycle->missed_budgets));
    if (ends) {
        lull_grey_drop_held(&marking->grey, &marking->chunks);
        ends = marking_has_ended(cycle->mutators);
    }
    cycle->missed_budgets = ends ? 0 : cycle->missed_budgets + 1;
    lull_cycle_resume_world(cycle, 1);
    return ends;
}

static bool is_condemned(const void *memory, size_t object) { return lull_is_condemned(memory, object); }

static bool reads_alone_keep_something(const lull_mutators *mutators) {
    lull_marking *marking = mutators->marking;
    if (!lull_flag(&marking->has_revived) || lull_flag(&marking->remset.lost)) return false;
    lull_world_handshake(mutators->world, lull_thread_flush_log);
    return lull_grey_holds_a_read(&marking->grey, is_condemned, marking->memory);
}

// All marking is done but for the logs that are held back. See marking.h. False if they are needed after all.
static bool end_without_logs(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    for (int snapshots = 1; snapshots < MOST_SNAPSHOTS && reads_alone_keep_something(mutators); snapshots++) {
        LULL_RACE_WINDOW("taking another snapshot");
        lull_world_stop(mutators->world);
        if (lull_flag(&mutators->marking->remset.lost)) {
            lull_cycle_resume_world(cycle, 1);
            break;
        }
        lull_cycle_flip_again(cycle, false);
        open_snapshot(cycle);
        if (end_inside_stop(cycle)) return true;
        lull_crew_mark(cycle->crew);
    }
    lull_grey_release_held(&mutators->marking->grey);
    return false;
}

// Each weak read of a condemned object undoes an attempt to end, so readers are stopped if they keep doing that.
static void end_with_logs(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    for (int failed = 0;;) {
        lull_crew_mark(cycle->crew);
        if (marking_has_ended(mutators)) return;
        if (!lull_flag(&mutators->marking->has_revived) || ++failed < MOST_FAILED_ENDINGS) continue;
        lull_crew_mark(cycle->crew);
        lull_world_stop(mutators->world);
        lull_world_handshake(mutators->world, lull_thread_flush_log);
        if (end_inside_stop(cycle)) return;
    }
}

void lull_cycle_mark(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    lull_grey *grey = &mutators->marking->grey;
    bool holds_late = cycle->info.epoch % LATE_HOLD_PERIOD == 0;
    if (mutators->stress && !holds_late) hold_open(cycle);
    open_snapshot(cycle);
    lull_crew_mark(cycle->crew);
    lull_root_set_count(mutators->roots, &cycle->info, &cycle->outcome);
    if (mutators->stress && holds_late) hold_open(cycle);
    if (!lull_flag(&grey->holding) || !end_without_logs(cycle)) end_with_logs(cycle);
    LULL_CHECK_RULE("SNAPSHOT-KEPT", !cycle->log.count && !lull_flag(&grey->has_unscanned));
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
