#include "threads/collector/workers.h"

#include <stdlib.h>

#include "base/service.h"

#define STOPPED_SPIN_NS (500 * LULL_US) // about what reading a few megabytes of roots takes

typedef struct lull_worker {
    lull_service service;
    lull_workers *workers; // these two are fixed
    unsigned rank;
    _Atomic bool engaged; // invited, and not yet out of work; relaxed: a stale value delays one invitation
    lull_marker marker;   // guard: the service
} worker;

void lull_workers_init(lull_workers *workers, lull_marking *marking, lull_sweep *sweep, unsigned most) {
    *workers = (lull_workers){.marking = marking, .sweep = sweep, .most = most};
}

// Work is shared in bursts, so it pays to look for a while before sleeping. Inside a stop no mutator wants the core.
static bool more_is_coming(const lull_workers *workers) {
    const lull_grey *grey = &workers->marking->grey;
    int64_t start_ns = lull_now_ns();
    for (; lull_now_ns() <
           start_ns + (!workers->marking->concurrent && lull_grey_takes_logs(grey) ? STOPPED_SPIN_NS : LULL_SPIN_NS);
         lull_spin_hint())
        if ((lull_grey_chunk_count(grey) && lull_grey_stage(grey) != LULL_STAGE_ROOTS) ||
            lull_sweep_pages_left(workers->sweep))
            return true;
    return false;
}

static bool work_a_slice(worker *self) {
    self->marker.may_call_back = !lull_flag(&self->workers->marking->callbacks_are_serial);
    if (lull_marker_run(&self->marker, lull_now_ns() + LULL_SLICE_NS)) return true;
    lull_marker_leave(&self->marker);
    return lull_sweep_batch(self->workers->sweep) || more_is_coming(self->workers);
}

static int64_t step(void *data) {
    worker *self = data;
    if (self->rank < atomic_load_explicit(&self->workers->allowed, memory_order_relaxed) && work_a_slice(self))
        return LULL_AT_ONCE;
    lull_marker_leave(&self->marker);
    lull_flag_set(&self->engaged, false);
    return LULL_NEVER;
}

static bool start_worker(lull_workers *workers, lull_service *witness) {
    LULL_SECTION();
    worker *fresh = malloc(sizeof *fresh);
    if (!fresh) return false;
    fresh->workers = workers;
    fresh->rank = workers->started;
    atomic_init(&fresh->engaged, false);
    lull_marker_init(&fresh->marker, workers->marking, (int)fresh->rank + 1);
    lull_service_init(&fresh->service, "lull-worker", step, fresh);
    fresh->service.witness = witness;
    if (lull_service_start(&fresh->service) != LULL_OK) {
        free(fresh);
        return false;
    }
    workers->by_rank[workers->started++] = fresh;
    CPU_ZERO(&workers->cores); // it starts on all that are allowed
    return true;
}

static void place(lull_workers *workers, const lull_placement *placement) {
    cpu_set_t cores = lull_placement_for_workers(placement);
    if (CPU_EQUAL(&cores, &workers->cores)) return;
    workers->cores = cores;
    for (unsigned i = 0; i < workers->started; i++) lull_service_move(&workers->by_rank[i]->service, &cores);
}

void lull_workers_prepare(lull_workers *workers, size_t count, lull_service *witness) {
    workers->is_closed = true;
    for (size_t rank = 0; rank < count && rank < workers->most; rank++) {
        if (rank == workers->started && !start_worker(workers, witness)) return;
        lull_service_wake_if_dormant(&workers->by_rank[rank]->service);
    }
}

void lull_workers_invite(lull_workers *workers, unsigned count, unsigned jobs, const lull_placement *placement) {
    if (count > workers->most) count = workers->most;
    atomic_store_explicit(&workers->allowed, count, memory_order_relaxed);
    for (unsigned rank = 0; rank < count && jobs; rank++) {
        if (rank == workers->started && (workers->is_closed || !start_worker(workers, placement->witness))) return;
        worker *invited = workers->by_rank[rank];
        if (workers->is_closed && !lull_service_is_running(&invited->service)) return;
        if (lull_flag(&invited->engaged)) continue;
        place(workers, placement);
        lull_flag_set(&invited->engaged, true);
        lull_service_wake(&invited->service);
        jobs--;
    }
}

void lull_workers_after_fork(lull_workers *workers) {
    CPU_ZERO(&workers->cores);
    for (unsigned i = 0; i < workers->started; i++) {
        lull_flag_set(&workers->by_rank[i]->engaged, false);
        lull_marker_init(&workers->by_rank[i]->marker, workers->marking, (int)i + 1);
    }
}

void lull_workers_destroy(lull_workers *workers) {
    atomic_store_explicit(&workers->allowed, 0, memory_order_relaxed);
    for (unsigned i = 0; i < workers->started; i++) {
        lull_service_stop(&workers->by_rank[i]->service);
        free(workers->by_rank[i]);
    }
}
