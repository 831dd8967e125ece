#include "threads/collector/workers.h"

#include <stdlib.h>

#include "base/service.h"
#include "safepoint/world.h"

#define SLICE_NS (100 * LULL_US)

typedef struct lull_worker {
    lull_workers *pool;
    pthread_t thread;
    lull_marker marker;
} worker;

void lull_workers_init(lull_workers *workers, lull_sweep *sweep, unsigned most) {
    *workers = (lull_workers){.sweep = sweep, .most = most, .lock = LULL_MUTEX};
    pthread_cond_init(&workers->invited, NULL);
}

// Work is shared in bursts, so it pays to look for a while before sleeping.
static bool more_is_coming(const lull_sweep *sweep) {
    const lull_grey *grey = &sweep->core->grey;
    for (int64_t until_ns = lull_now_ns() + LULL_SPIN_NS; lull_now_ns() < until_ns; lull_spin_hint())
        if ((lull_grey_chunk_count(grey) && lull_grey_stage(grey) != LULL_STAGE_ROOTS) || lull_sweep_blocks_left(sweep))
            return true;
    return false;
}

static bool work_a_slice(worker *self) {
    if (lull_marker_run(&self->marker, lull_now_ns() + SLICE_NS)) return true;
    lull_marker_leave(&self->marker);
    return lull_sweep_batch(self->pool->sweep) || more_is_coming(self->pool->sweep);
}

// rank is how many were engaged before it.
static void help(worker *self, unsigned rank) {
    while (rank < atomic_load_explicit(&self->pool->allowed, memory_order_relaxed) && work_a_slice(self)) {
    }
    lull_marker_leave(&self->marker);
}

static void *worker_main(void *data) {
    worker *self = data;
    lull_workers *workers = self->pool;
    pthread_mutex_lock(&workers->lock);
    while (!workers->quitting) {
        if (!workers->invitations) {
            pthread_cond_wait(&workers->invited, &workers->lock);
            continue;
        }
        workers->invitations--;
        unsigned rank = workers->engaged++;
        pthread_mutex_unlock(&workers->lock);
        help(self, rank);
        pthread_mutex_lock(&workers->lock);
        workers->engaged--;
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static bool start_worker(lull_workers *workers) {
    worker *fresh = malloc(sizeof *fresh);
    if (!fresh) return false;
    fresh->pool = workers;
    lull_marker_init(&fresh->marker, workers->sweep->core, true);
    if (lull_service_start(&fresh->thread, "lull-worker", worker_main, fresh) != LULL_OK) {
        free(fresh);
        return false;
    }
    workers->threads[workers->started++] = fresh;
    return true;
}

static void place(lull_workers *workers, const lull_placement *placement) {
    cpu_set_t cores = lull_placement_for_workers(placement);
    if (CPU_EQUAL(&cores, &workers->cores)) return;
    workers->cores = cores;
    for (unsigned i = 0; i < workers->started; i++)
        pthread_setaffinity_np(workers->threads[i]->thread, sizeof cores, &cores);
}

void lull_workers_invite(lull_workers *workers, unsigned count, unsigned jobs, const lull_placement *placement) {
    if (count > workers->most) count = workers->most;
    pthread_mutex_lock(&workers->lock);
    atomic_store_explicit(&workers->allowed, count, memory_order_relaxed);
    unsigned coming = workers->engaged + workers->invitations, more = count > coming ? count - coming : 0;
    if (more > jobs) more = jobs;
    workers->invitations += more;
    pthread_mutex_unlock(&workers->lock);
    while (workers->started < coming + more && workers->started < count && start_worker(workers))
        CPU_ZERO(&workers->cores);
    if (more) place(workers, placement);
    for (unsigned i = 0; i < more; i++) pthread_cond_signal(&workers->invited);
}

void lull_workers_destroy(lull_workers *workers) {
    pthread_mutex_lock(&workers->lock);
    workers->quitting = true;
    pthread_cond_broadcast(&workers->invited);
    pthread_mutex_unlock(&workers->lock);
    for (unsigned i = 0; i < workers->started; i++) {
        pthread_join(workers->threads[i]->thread, NULL);
        free(workers->threads[i]);
    }
}
