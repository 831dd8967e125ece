#include "threads/collector/cycle.h"

#include "base/race_window.h"
#include "core/weak/striped_table.h"
#include "threads/collector/flip.h"
#include "threads/collector/tracing.h"

void lull_cycle_init(lull_cycle *cycle, const lull_mutators *mutators, lull_crew *crew, lull_track *track,
                     bool stop_the_world) {
    *cycle = (lull_cycle){.mutators = mutators, .crew = crew, .track = track, .stop_the_world = stop_the_world};
    CDS_INIT_LIST_HEAD(&cycle->dead);
    lull_snapshot_init(&cycle->log, mutators->marking);
}

static void resume_world(lull_cycle *cycle, unsigned pause) {
    lull_world_resume(cycle->mutators->world);
    lull_cycle_note_stop(cycle, pause);
}

static void verify(lull_cycle *cycle, lull_verifier *verifier) {
    const lull_mutators *mutators = cycle->mutators;
    if (!cycle->stop_the_world) lull_world_stop(mutators->world);
    lull_world_handshake(mutators->world, lull_thread_retire_runs);
    lull_root_set_visit(mutators->roots, lull_verifier_begin(verifier));
    lull_verifier_finish(verifier);
    if (!cycle->stop_the_world) resume_world(cycle, 1);
    lull_cycle_end_phase(cycle, LULL_PHASE_VERIFY);
}

static void sweep(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    LULL_CHECK(lull_cycle_stage(cycle) == LULL_STAGE_IDLE);
    if (cycle->cleared) lull_tables_prune(mutators->marking);
    lull_deferred_release_all(mutators->deferred);
    lull_sweep_open(cycle->crew->sweep, cycle->info.cause == LULL_BY_LIMIT);
    LULL_RACE_WINDOW("sweep opened");
    cycle->outcome.swept = lull_crew_sweep(cycle->crew);
    cycle->outcome.sweep_ns = lull_cycle_end_phase(cycle, LULL_PHASE_SWEEP);
}

static void publish(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    lull_target target = lull_control_finish_cycle(mutators->control, &cycle->info, &cycle->outcome);
    lull_record_cycle(cycle->track, &cycle->info, target.target_bytes, target.trigger_bytes);
    if (!cds_list_empty(&cycle->dead)) lull_placement_widen(&cycle->crew->placement);
    LULL_RACE_WINDOW("cycle published");
    lull_finalizer_queues_hand_over(mutators->finalizer_queues, cycle->info.epoch, &cycle->dead);
}

bool lull_cycle_run_next(lull_cycle *cycle) {
    const lull_mutators *mutators = cycle->mutators;
    if (!lull_control_start_cycle(mutators->control, &cycle->info)) return false;
    lull_placement_update(&cycle->crew->placement, mutators->world);
    cycle->info.start_ns = cycle->phase_start_ns = lull_now_ns();

    lull_cycle_flip(cycle);
    lull_cycle_mark(cycle);
    if (mutators->marking->verifier) verify(cycle, mutators->marking->verifier);
    lull_cycle_settle(cycle);
    if (cycle->stop_the_world) resume_world(cycle, 0);
    sweep(cycle);
    publish(cycle);
    return true;
}
