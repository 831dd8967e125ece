#include "threads/collector/collector.h"

#include "base/process.h"

#define NAME LULL_THREAD_PREFIX "collector"

// Nothing tells Lull that a thread which is not attached has ended. This is how long a process may outlast the
// program's last thread.
#define END_CHECK_PERIOD_NS (200 * LULL_MS)

// Lull's threads must not keep the process alive. Returns when to look again.
static int64_t retire_if_program_has_ended(const lull_collector *collector) {
    if (!lull_control_is_deserted(collector->mutators->control)) return LULL_NEVER;
    if (!lull_flag(&collector->service.retiring) && lull_program_has_ended()) lull_services_retire();
    return lull_now_ns() + END_CHECK_PERIOD_NS;
}

// What was queued at the fork has waited for this thread.
static void resume_after_fork(lull_collector *collector) {
    collector->forked = false;
    lull_finalizer_queues_resume(collector->mutators->finalizer_queues);
    lull_deferred_resume(collector->mutators->deferred);
    if (collector->cycle.progress != LULL_CYCLE_NONE) lull_cycle_run_next(&collector->cycle);
}

static int64_t step(void *data) {
    lull_collector *collector = data;
    const lull_mutators *mutators = collector->mutators;
    lull_scavenger *scavenger = mutators->scavenger;
    lull_track_adopt(collector->track);
    if (collector->forked) resume_after_fork(collector);
    lull_inspections_serve(&collector->inspections, collector->track);
    int64_t timer_ns = lull_control_heed_timer(mutators->control);
    if (lull_now_ns() >= scavenger->release_ns)
        lull_scavenger_release(scavenger, collector->track);
    else if (lull_cycle_run_next(&collector->cycle))
        lull_scavenger_plan_release(scavenger);
    else if (lull_flag(&scavenger->wants_prefault) &&
             lull_placement_update(&collector->crew.placement, mutators->world))
        lull_scavenger_prefault(scavenger, collector->track);
    else
        return lull_least(lull_least(timer_ns, scavenger->release_ns), retire_if_program_has_ended(collector));
    return LULL_AT_ONCE;
}

void lull_collector_init(lull_collector *collector) { lull_service_init(&collector->service, NAME, step, collector); }

lull_result lull_collector_start(lull_collector *collector, const lull_mutators *mutators,
                                 const lull_settings *settings) {
    collector->mutators = mutators;
    collector->track = lull_track_open(mutators->recorder, NAME);
    if (!collector->track) return lull_fail(LULL_NO_MEMORY, "no memory for the collector thread");
    lull_inspections_init(&collector->inspections, &collector->service, mutators->world);
    lull_crew_init(&collector->crew, mutators->world, mutators->assists, collector->service.witness,
                   (unsigned)settings->workers);
    lull_cycle_init(&collector->cycle, mutators, &collector->crew, collector->track, settings->stop_the_world);
    return lull_service_start(&collector->service);
}

// Those who had asked for an inspection are gone.
void lull_collector_after_fork(lull_collector *collector) {
    collector->forked = true;
    lull_inspections_init(&collector->inspections, &collector->service, collector->mutators->world);
    lull_crew_after_fork(&collector->crew);
    lull_cycle_after_fork(&collector->cycle);
}

void lull_collector_stop(lull_collector *collector) {
    lull_service_stop(&collector->service);
    lull_crew_destroy(&collector->crew);
    if (collector->track) lull_track_close(collector->track);
}
