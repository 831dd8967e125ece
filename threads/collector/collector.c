#include "threads/collector/collector.h"

#define NAME "lull-collector"

static int64_t step(void *data) {
    lull_collector *collector = data;
    const lull_mutators *mutators = collector->mutators;
    lull_scavenger *scavenger = mutators->scavenger;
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
        return lull_least(timer_ns, scavenger->release_ns);
    return LULL_AT_ONCE;
}

void lull_collector_init(lull_collector *collector) { lull_service_init(&collector->service, NAME, step, collector); }

lull_result lull_collector_start(lull_collector *collector, const lull_mutators *mutators,
                                 const lull_settings *settings) {
    collector->mutators = mutators;
    collector->track = lull_track_open(mutators->recorder, NAME);
    if (!collector->track) return lull_fail(LULL_NO_MEMORY, "no memory for the collector thread");
    lull_inspections_init(&collector->inspections, &collector->service, mutators->world);
    lull_crew_init(&collector->crew, mutators->world, mutators->assists, (unsigned)settings->workers);
    lull_cycle_init(&collector->cycle, mutators, &collector->crew, collector->track, settings->stop_the_world);
    return lull_service_start(&collector->service);
}

void lull_collector_stop(lull_collector *collector) {
    lull_service_stop(&collector->service);
    lull_crew_destroy(&collector->crew);
    if (collector->track) lull_track_close(collector->track);
}
