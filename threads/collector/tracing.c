#include "threads/collector/tracing.h"

#include "base/race_window.h"
#include "core/marking/ephemerons.h"
#include "core/marking/restart.h"
#include "core/marking/weak_slots.h"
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
    lull_verdict_withhold(mutators->marking);
    lull_world_handshake(mutators->world, lull_thread_flush_log);
    bool has_ended = lull_grey_finish_ending(&mutators->marking->grey);
    if (!has_ended) lull_verdict_give(mutators->marking);
    return has_ended;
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

static bool is_condemned(void *memory, size_t object) { return lull_is_condemned(memory, object); }

// Whether reads alone kept it in the last full cycle too. If not, it is noted for the next.
static bool is_kept_again(void *data, size_t object) {
    lull_cycle *cycle = data;
    lull_marking *marking = cycle->mutators->marking;
    uint8_t side = lull_object_side(&marking->memory->arena, object);
    if (!(side & marking->memory->colours.condemned)) return false;
    if (side & LULL_SIDE_READ_KEPT) return true;
    LULL_SECTION();
    lull_chunk *noted = cycle->read_kept;
    if (noted && lull_chunk_count(noted) < LULL_CHUNK_ENTRIES) {
        lull_chunk_append(noted, &object, 1);
    } else if ((noted = lull_chunk_new(&marking->chunks, LULL_CHUNK_SNAPSHOT, &object, 1))) {
        noted->next = cycle->read_kept;
        cycle->read_kept = noted;
    }
    return false;
}

static void flag_read_kept(lull_cycle *cycle) {
    lull_marking *marking = cycle->mutators->marking;
    while (cycle->read_kept) {
        LULL_SECTION();
        lull_chunk *noted = cycle->read_kept;
        cycle->read_kept = noted->next;
        for (const uintptr_t *object = noted->entries; object < noted->entries + lull_chunk_count(noted); object++)
            if (lull_is_old(marking->memory, *object))
                __atomic_fetch_or(lull_side_at(&marking->memory->arena, *object), LULL_SIDE_READ_KEPT,
                                  __ATOMIC_RELAXED);
        lull_chunk_free(&marking->chunks, noted);
    }
}

// A snapshot that must scan objects again makes a long pause, so it waits until some target would otherwise never die.
static bool is_worth_a_snapshot(lull_cycle *cycle) {
    lull_marking *marking = cycle->mutators->marking;
    if (!lull_flag(&marking->has_revived) || lull_flag(&marking->remset.lost)) return false;
    lull_world_handshake(cycle->mutators->world, lull_thread_flush_log);
    return lull_marking_restart_rescans(marking)
               ? lull_grey_holds_a_read(&marking->grey, is_kept_again, cycle)
               : lull_grey_holds_a_read(&marking->grey, is_condemned, marking->memory);
}

// All marking is done but for the logs that are held back. See marking.h. False if they are needed after all.
static bool end_without_logs(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    for (int snapshots = 1; snapshots < MOST_SNAPSHOTS && is_worth_a_snapshot(cycle); snapshots++) {
        LULL_RACE_WINDOW("taking another snapshot");
        lull_crew_dismiss_workers(cycle->crew);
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
        lull_crew_dismiss_workers(cycle->crew);
        lull_world_stop(mutators->world);
        lull_world_handshake(mutators->world, lull_thread_flush_log);
        if (end_inside_stop(cycle)) return;
    }
}

void lull_cycle_mark(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    lull_grey *grey = &mutators->marking->grey;
    bool holds_late = cycle->info.epoch % LATE_HOLD_PERIOD == 0;
    lull_verdict_give(mutators->marking); // a fork may have cut an attempt to end short
    if (mutators->stress && !holds_late) hold_open(cycle);
    open_snapshot(cycle);
    lull_crew_mark(cycle->crew);
    lull_root_set_count(mutators->roots, &cycle->info, &cycle->outcome);
    if (mutators->stress && holds_late) hold_open(cycle);
    if (!lull_flag(&grey->holding) || !end_without_logs(cycle)) end_with_logs(cycle);
    lull_remset_wipe_cards(&mutators->marking->remset, &mutators->marking->memory->arena);
    LULL_CHECK_RULE("SNAPSHOT-KEPT", !cycle->log.count && !lull_flag(&grey->has_unscanned));
    lull_cycle_end_phase(cycle, LULL_PHASE_MARK);
}

// A reader may be between loading a referent and testing it, so it is seen off before anything is marked or freed.
static void clear_weak(lull_cycle *cycle, bool objects_too, bool is_last) {
    const lull_mutators *mutators = cycle->mutators;
    bool has_changed = (objects_too && lull_weak_clear_dead(mutators->marking, is_last)) || cycle->interrupted;
    cycle->cleared |= has_changed;
    has_changed |= lull_weak_slots_clear(mutators->marking, is_last);
    if (is_last) lull_ephemerons_forget(mutators->marking);
    if (has_changed) lull_world_handshake(mutators->world, lull_thread_flush_log);
    LULL_RACE_WINDOW("weak references cleared");
}

// What finalizers and counted objects still need.
static void mark_the_spared(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    lull_grey *grey = &mutators->marking->grey;
    lull_marker *marker = &cycle->crew->marker;
    lull_grey_enter(grey, false, &marker->active);
    lull_finalizers_keep_objects(mutators->finalizer_table, &cycle->dead, marker);
    lull_crew_mark(cycle->crew);
    if (!mutators->bridges->tried) return;
    lull_grey_enter(grey, false, &marker->active);
    lull_bridges_spare(mutators->bridges, &marker->tracer);
    lull_crew_mark(cycle->crew);
}

// Weak references clear before that marking, and late ones after it. So do the slots of the holders that it finds.
static void settle_in_two_steps(lull_cycle *cycle, bool spares_some) {
    lull_marking *marking = cycle->mutators->marking;
    bool has_late = lull_flag(&marking->has_late);
    if (cycle->interrupted) lull_verdict_withhold(marking);
    clear_weak(cycle, true, !has_late);
    if (cycle->interrupted && spares_some) lull_marking_scan_all_again(marking); // the fork may have cut that marking
    mark_the_spared(cycle);
    LULL_RACE_WINDOW("spared objects marked");
    lull_verdict_give(marking);
    clear_weak(cycle, has_late, true);
}

void lull_cycle_settle(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    lull_grey *grey = &mutators->marking->grey;
    LULL_CHECK(lull_cycle_stage(cycle) == LULL_STAGE_DECIDED);
    LULL_RACE_WINDOW("marking decided");
    flag_read_kept(cycle);
    lull_finalizer_table_choose(mutators->finalizer_table, false, &cycle->dead);
    bool spares_some =
        lull_finalizers_keep_objects(mutators->finalizer_table, &cycle->dead, NULL) || mutators->bridges->tried;
    bool marks_again = spares_some || cycle->interrupted;
    if (!marks_again) lull_verdict_give(mutators->marking);
    lull_intern_sets_prune(mutators->intern_sets, marks_again);
    if (marks_again)
        settle_in_two_steps(cycle, spares_some);
    else
        clear_weak(cycle, true, true);
    lull_intern_sets_free_dead(mutators->intern_sets);
    lull_batches_sort(&cycle->dead);
    lull_bridges_judge(mutators->bridges);
    lull_grey_move(grey, LULL_STAGE_DECIDED, LULL_STAGE_IDLE);
    lull_cycle_end_phase(cycle, LULL_PHASE_WEAK);
}
