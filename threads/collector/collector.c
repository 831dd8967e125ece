#include "threads/collector/collector.h"

#include <sys/single_threaded.h>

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

// False if there was none to run.
static bool run_cycle(lull_collector *collector) {
    if (!collector->mutators->leader) return lull_cycle_run_next(&collector->cycle);
    pthread_mutex_lock(&collector->turn);
    if (collector->cycle.progress == LULL_CYCLE_SWEEPING)
        lull_placement_update(&collector->crew.placement, collector->mutators->world);
    bool ran = lull_cycle_finish(&collector->cycle) || collector->has_unplanned_release;
    collector->has_unplanned_release = false;
    pthread_mutex_unlock(&collector->turn);
    return ran;
}

static bool has_idle_core(lull_collector *collector) {
    pthread_mutex_lock(&collector->turn);
    bool has_core = lull_placement_update(&collector->crew.placement, collector->mutators->world);
    pthread_mutex_unlock(&collector->turn);
    return has_core;
}

static int64_t step(void *data) {
    lull_collector *collector = data;
    const lull_mutators *mutators = collector->mutators;
    lull_scavenger *scavenger = mutators->scavenger;
    lull_track_adopt(collector->track);
    if (!mutators->leader) {
        if (collector->forked) resume_after_fork(collector);
        lull_inspections_serve(&collector->inspections, collector->track);
    }
    int64_t timer_ns = lull_control_heed_timer(mutators->control);
    if (lull_now_ns() >= scavenger->release_ns)
        lull_scavenger_release(scavenger, collector->track);
    else if (run_cycle(collector))
        lull_scavenger_plan_release(scavenger);
    else if (lull_flag(&scavenger->wants_prefault) && has_idle_core(collector))
        lull_scavenger_prefault(scavenger, collector->track);
    else
        return lull_least(lull_least(timer_ns, scavenger->release_ns), retire_if_program_has_ended(collector));
    return LULL_AT_ONCE;
}

void lull_collector_finish_led_cycle(lull_collector *collector) {
    pthread_mutex_lock(&collector->turn);
    collector->has_unplanned_release |= lull_cycle_finish(&collector->cycle);
    pthread_mutex_unlock(&collector->turn);
}

static lull_result start_threads(lull_collector *collector) {
    lull_result result = lull_service_start(collector->service.witness);
    return result == LULL_OK ? lull_service_start(&collector->service) : result;
}

// A second thread makes the C library lock its streams and malloc for good, which a small heap would not repay.
void lull_collector_prepare_to_lead(lull_collector *collector) {
    enum { LEAST_THREADED_BYTES = 4 << 20, BYTES_PER_WORKER = 1 << 20 }; // less is marked before one would wake
    lull_crew *crew = &collector->crew;
    size_t heap_bytes = (size_t)lull_ledger_heap_bytes(&crew->marking->memory->ledger);
    pthread_mutex_lock(&collector->turn);
    bool is_threaded = heap_bytes >= LEAST_THREADED_BYTES || !__libc_single_threaded;
    if (is_threaded) start_threads(collector); // if that fails, the leader sweeps
    lull_workers_prepare(&crew->workers, is_threaded ? heap_bytes / BYTES_PER_WORKER : 0, collector->service.witness);
    pthread_mutex_unlock(&collector->turn);
}

void lull_collector_lead(lull_collector *collector, bool collects) {
    pthread_mutex_lock(&collector->turn);
    lull_inspections_serve(&collector->inspections, collector->cycle_track);
    if (collects) lull_cycle_begin_next(&collector->cycle);
    pthread_mutex_unlock(&collector->turn);
}

void lull_collector_hand_over_sweep(lull_collector *collector) {
    if (lull_service_is_running(&collector->service))
        lull_service_wake(&collector->service);
    else
        lull_collector_finish_led_cycle(collector);
}

void lull_collector_init(lull_collector *collector) { lull_service_init(&collector->service, NAME, step, collector); }

lull_result lull_collector_start(lull_collector *collector, const lull_mutators *mutators,
                                 const lull_settings *settings) {
    collector->mutators = mutators;
    collector->track = lull_track_open(mutators->recorder, NAME);
    collector->cycle_track = mutators->leader ? lull_track_open(mutators->recorder, NAME) : collector->track;
    if (!collector->track || !collector->cycle_track)
        return lull_fail(LULL_NO_MEMORY, "no memory for the collector thread");
    lull_inspections_init(&collector->inspections, &collector->service, mutators->world);
    lull_crew_init(&collector->crew, mutators->world, mutators->assists, collector->service.witness,
                   (unsigned)settings->workers);
    lull_cycle_init(&collector->cycle, mutators, &collector->crew, collector->cycle_track, settings->stop_the_world);
    return mutators->leader ? LULL_OK : start_threads(collector);
}

// Those who had asked for an inspection are gone.
void lull_collector_after_fork(lull_collector *collector) {
    collector->turn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    collector->forked = true;
    lull_inspections_init(&collector->inspections, &collector->service, collector->mutators->world);
    lull_crew_after_fork(&collector->crew);
    lull_cycle_after_fork(&collector->cycle);
}

void lull_collector_stop(lull_collector *collector) {
    lull_service_stop(&collector->service);
    lull_crew_destroy(&collector->crew);
    if (collector->cycle_track != collector->track) lull_track_close(collector->cycle_track);
    lull_track_close(collector->track);
}
