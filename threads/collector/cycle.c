#include "threads/collector/cycle.h"

#include "base/race_window.h"
#include "core/marking/restart.h"
#include "core/weak/striped_table.h"
#include "threads/collector/flip.h"
#include "threads/collector/tracing.h"

void lull_cycle_init(lull_cycle *cycle, const lull_mutators *mutators, lull_crew *crew, lull_track *track,
                     bool stop_the_world) {
    *cycle = (lull_cycle){.mutators = mutators, .crew = crew, .track = track, .stop_the_world = stop_the_world};
    CDS_INIT_LIST_HEAD(&cycle->dead);
    lull_snapshot_init(&cycle->log, mutators->marking, LULL_LOG_OF_ROOTS);
}

void lull_cycle_after_fork(lull_cycle *cycle) {
    cycle->interrupted = cycle->progress > LULL_CYCLE_STARTED;
    cycle->log.count = 0;
    // The pruning of weak tables has a barrier of its own.
    if (cycle->interrupted && cycle->cleared) lull_remset_lose(&cycle->mutators->marking->remset);
}

static bool start(lull_cycle *cycle) {
    LULL_SECTION();
    if (!lull_control_start_cycle(cycle->mutators->control, &cycle->info)) return false;
    cycle->progress = LULL_CYCLE_STARTED;
    cycle->cleared = false;
    cycle->info.start_ns = lull_now_ns();
    return true;
}

// Marks stand, but nobody knows which marked objects were scanned, or what the lost threads overwrote. So it takes a
// new snapshot if marking had not ended, and scans them all again.
static void recover(lull_cycle *cycle) {
    lull_marking *marking = cycle->mutators->marking;
    bool was_marking = lull_grey_takes_logs(&marking->grey);
    if (was_marking || cycle->stop_the_world) lull_world_stop(cycle->mutators->world);
    if (was_marking) lull_cycle_flip_again(cycle, true);
    if (was_marking && !cycle->stop_the_world) lull_cycle_resume_world(cycle, 1);
    if (was_marking || !cds_list_empty(&cycle->dead)) lull_marking_scan_all_again(marking);
}

static void verify(lull_cycle *cycle, lull_verifier *verifier) {
    const lull_mutators *mutators = cycle->mutators;
    if (!cycle->stop_the_world) lull_world_stop(mutators->world);
    lull_world_handshake(mutators->world, lull_thread_retire_runs);
    lull_section_enter();
    lull_root_set_visit(mutators->roots, lull_verifier_begin(verifier));
    lull_verifier_finish(verifier);
    cycle->progress = LULL_CYCLE_VERIFIED;
    lull_section_leave();
    if (!cycle->stop_the_world) lull_cycle_resume_world(cycle, 1);
    lull_cycle_end_phase(cycle, LULL_PHASE_VERIFY);
}

static void find_the_dead(lull_cycle *cycle) {
    lull_marking *marking = cycle->mutators->marking;
    if (cycle->info.full && !cycle->interrupted) lull_bridges_open_trials(cycle->mutators->bridges);
    if (cycle->interrupted)
        recover(cycle);
    else
        lull_cycle_flip(cycle);
    if (lull_grey_takes_logs(&marking->grey)) lull_cycle_mark(cycle);
    if (marking->verifier && cycle->progress < LULL_CYCLE_VERIFIED) verify(cycle, marking->verifier);
    if (cycle->mutators->leader) cycle->mutators->leader->settle(cycle->crew);
    lull_cycle_settle(cycle);
    if (cycle->stop_the_world) lull_cycle_resume_world(cycle, 0);
}

static void open_sweep(lull_cycle *cycle) {
    LULL_CHECK(lull_cycle_stage(cycle) == LULL_STAGE_IDLE);
    if (cycle->cleared) lull_tables_prune(cycle->mutators->marking);
    lull_profile_forget_dead(cycle->mutators->profile);
    lull_deferred_end_marking(cycle->mutators->deferred);
    if (!cycle->interrupted) lull_root_set_trim(cycle->mutators->roots); // twice in one cycle would be too soon
    LULL_SECTION();
    lull_sweep_open(cycle->crew->sweep, cycle->info.cause == LULL_BY_LIMIT);
    cycle->progress = LULL_CYCLE_SWEEPING;
    cycle->cleared = false;
}

static void sweep(lull_cycle *cycle) {
    LULL_RACE_WINDOW("sweep opened");
    cycle->outcome.swept = lull_crew_sweep(cycle->crew);
    lull_memory_forget_condemned(cycle->crew->sweep->memory);
    cycle->outcome.sweep_ns = lull_cycle_end_phase(cycle, LULL_PHASE_SWEEP);
}

static void publish(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    LULL_SECTION();
    lull_target target = lull_control_finish_cycle(mutators->control, &cycle->info, &cycle->outcome);
    lull_record_cycle(cycle->track, &cycle->info, target.target_bytes, target.trigger_bytes);
    LULL_RACE_WINDOW("cycle published");
    lull_finalizer_queues_hand_over(mutators->finalizer_queues, cycle->info.epoch, &cycle->dead);
    cycle->progress = LULL_CYCLE_NONE;
    cycle->interrupted = false;
}

bool lull_cycle_begin_next(lull_cycle *cycle) {
    if (cycle->progress == LULL_CYCLE_NONE && !start(cycle)) return false;
    cycle->phase_start_ns = lull_now_ns();
    lull_placement_heed_operator(&cycle->crew->placement);
    lull_placement_update(&cycle->crew->placement, cycle->mutators->world);
    if (!cycle->interrupted || lull_cycle_stage(cycle) != LULL_STAGE_IDLE) find_the_dead(cycle);
    if (cycle->progress < LULL_CYCLE_SWEEPING) open_sweep(cycle);
    return true;
}

bool lull_cycle_finish(lull_cycle *cycle) {
    if (cycle->progress != LULL_CYCLE_SWEEPING) return false;
    sweep(cycle);
    publish(cycle);
    return true;
}

bool lull_cycle_run_next(lull_cycle *cycle) { return lull_cycle_begin_next(cycle) && lull_cycle_finish(cycle); }
