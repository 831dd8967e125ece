#include "threads/collector/crew.h"

#include "core/marking/ephemerons.h"

// How long the collector leaves the work to assists before it looks again: well within a scheduler slice.
#define REST_NS (500 * LULL_US)

enum { PAGES_PER_SWEEPER = 4096 }; // fewer are swept before a worker would wake

void lull_crew_init(lull_crew *crew, lull_world *world, lull_assists *assists, lull_service *witness, unsigned size) {
    crew->marking = assists->marking;
    crew->sweep = assists->sweep;
    crew->world = world;
    crew->assists = assists;
    lull_placement_init(&crew->placement, witness);
    lull_workers_init(&crew->workers, crew->marking, crew->sweep, size - 1);
    lull_marker_init(&crew->marker, crew->marking, 0);
}

void lull_crew_after_fork(lull_crew *crew) {
    lull_placement_init(&crew->placement, crew->placement.witness);
    lull_workers_after_fork(&crew->workers);
    lull_marker_init(&crew->marker, crew->marking, 0);
    lull_grey_after_fork(&crew->marking->grey);
}

void lull_crew_destroy(lull_crew *crew) { lull_workers_destroy(&crew->workers); }

// After each slice of work. True if the collector should rest.
static bool share_out(lull_crew *crew, unsigned jobs) {
    unsigned idle = lull_placement_update(&crew->placement, crew->world);
    lull_workers_invite(&crew->workers, idle ? idle - 1 : 0, jobs, &crew->placement);
    return lull_assists_take_over(crew->assists, idle);
}

void lull_crew_rouse(lull_crew *crew) { share_out(crew, 1); }

// Waking from a sleep would take longer than most waits for a busy worker to share.
static bool await_work(lull_crew *crew) {
    lull_grey *grey = &crew->marking->grey;
    for (int64_t until_ns = 0; lull_grey_has_active_marker(grey) && !lull_grey_chunk_count(grey); lull_spin_hint()) {
        if (!until_ns && !lull_placement_update(&crew->placement, crew->world)) break;
        if (!until_ns) until_ns = lull_now_ns() + LULL_SPIN_NS;
        if (lull_now_ns() >= until_ns) break;
    }
    return lull_grey_await_work(grey);
}

// The jobs that only the collector does. False if there is none.
static bool do_own_job(lull_crew *crew) {
    lull_grey *grey = &crew->marking->grey;
    lull_marker *marker = &crew->marker;
    if (lull_flag(&grey->has_unscanned)) {
        lull_grey_enter(grey, false, &marker->active);
        lull_marker_rescan(marker);
    } else if (!atomic_load_explicit(&grey->undecided, memory_order_relaxed)) {
        return false;
    } else if (lull_grey_enter(grey, true, &marker->active)) {
        lull_ephemerons_settle(crew->marking, &marker->tracer);
        lull_grey_enter(grey, false, &marker->active);
    }
    return true;
}

// For as long as assists keep coming, it takes a mutator's core only to look.
static void rest_if_crowded(lull_crew *crew) {
    lull_grey *grey = &crew->marking->grey;
    while (share_out(crew, lull_grey_chunk_count(grey))) {
        lull_marker_leave(&crew->marker);
        if (!lull_grey_rest(grey, lull_now_ns() + REST_NS)) return;
    }
}

void lull_crew_mark(lull_crew *crew) {
    lull_marker *marker = &crew->marker;
    do {
        while (lull_marker_run(
            marker, lull_now_ns() + (lull_flag(&crew->assists->threads_fill_cores) ? LULL_ASSIST_NS : LULL_SLICE_NS)))
            rest_if_crowded(crew);
        lull_marker_leave(marker);
    } while (await_work(crew) || do_own_job(crew));
}

void lull_crew_dismiss_workers(lull_crew *crew) { lull_workers_invite(&crew->workers, 0, 0, &crew->placement); }

bool lull_crew_mark_until(lull_crew *crew, int64_t until_ns) {
    bool is_late;
    do {
        is_late = lull_marker_run(&crew->marker, until_ns);
        lull_marker_leave(&crew->marker);
    } while (!is_late && (await_work(crew) || do_own_job(crew)));
    return !is_late;
}

lull_sweep_totals lull_crew_sweep(lull_crew *crew) {
    bool is_crowded = lull_flag(&crew->assists->crowded);
    for (int64_t look_ns = is_crowded ? 0 : lull_now_ns() + LULL_SLICE_NS; lull_sweep_batch(crew->sweep);) {
        if (lull_now_ns() < look_ns) continue;
        while (lull_sweep_pages_left(crew->sweep) &&
               share_out(crew, lull_sweep_pages_left(crew->sweep) / PAGES_PER_SWEEPER))
            nanosleep(&(struct timespec){.tv_nsec = REST_NS / 2}, NULL);
        look_ns = lull_now_ns() + LULL_SLICE_NS;
    }
    lull_assists_end_cycle(crew->assists);
    return lull_sweep_close(crew->sweep);
}
