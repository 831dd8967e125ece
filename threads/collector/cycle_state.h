// What the phases of a cycle share. Guard: the collector, or the thread that runs the flip for it.
#ifndef LULL_THREADS_COLLECTOR_CYCLE_STATE_H
#define LULL_THREADS_COLLECTOR_CYCLE_STATE_H

#include "threads/collector/crew.h"
#include "threads/mutator/mutators.h"

// How far a cycle has got. It changes in one section with what it stands for, so a child of fork can go on from it.
typedef enum {
    LULL_CYCLE_NONE,
    LULL_CYCLE_STARTED,
    LULL_CYCLE_FLIPPED, // the stage says the rest
    LULL_CYCLE_VERIFIED,
    LULL_CYCLE_SWEEPING,
} lull_cycle_progress;

typedef struct {
    // The same for every cycle.
    const lull_mutators *mutators;
    lull_crew *crew;
    lull_track *track;
    bool stop_the_world;

    unsigned missed_budgets; // second stops in a row that could not finish the marking, over all cycles

    lull_cycle_progress progress;
    bool interrupted; // by a fork, which lost the work that its threads had in hand
    lull_cycle_info info;
    lull_cycle_outcome outcome;
    int64_t phase_start_ns;
    bool cleared;              // some weak references or ephemerons, whose tables are still to be pruned
    lull_chunk *read_kept;     // objects that are to get LULL_SIDE_READ_KEPT
    struct cds_list_head dead; // finalizer records
    lull_snapshot_log log;     // for the roots that are no thread's
} lull_cycle;

static inline lull_stage lull_cycle_stage(const lull_cycle *cycle) {
    return lull_grey_stage(&cycle->mutators->marking->grey);
}

// Records the phase that ends now, and returns its length.
static inline int64_t lull_cycle_end_phase(lull_cycle *cycle, lull_phase phase) {
    int64_t start_ns = cycle->phase_start_ns;
    cycle->phase_start_ns = lull_now_ns();
    lull_record_phase(cycle->track, phase, cycle->info.epoch, start_ns, cycle->phase_start_ns);
    return cycle->phase_start_ns - start_ns;
}

// Records the stop that has just ended, as the cycle's first or second pause.
static inline void lull_cycle_note_stop(lull_cycle *cycle, unsigned pause) {
    const lull_stop_times *stop = &cycle->mutators->world->stop;
    cycle->info.pauses[pause].request_ns = stop->request_ns;
    cycle->info.pauses[pause].start_ns = stop->start_ns;
    cycle->info.pauses[pause].end_ns = stop->end_ns;
    lull_record_stop(cycle->track, cycle->info.epoch, stop->request_ns, stop->start_ns, stop->end_ns,
                     stop->last_thread);
}

static inline void lull_cycle_resume_world(lull_cycle *cycle, unsigned pause) {
    lull_world_resume(cycle->mutators->world);
    lull_cycle_note_stop(cycle, pause);
}

#endif
