#include "api/heap.h"
#include "base/error.h"
#include "base/service.h"
#include "threads/collector/cycle.h"
#include "threads/collector/inspections.h"

// Memory that stays free for one whole period goes back, so within two of them.
#define TIDY_PERIOD_NS LULL_SECOND

// No more than the heap may grow by before a cycle frees some.
static int64_t bytes_to_keep_ready(const lull_heap *heap) {
    int64_t wanted = lull_counter(&heap->control.ready_bytes);
    int64_t room = lull_counter(&heap->core.ledger.limit_bytes) - lull_counter(&heap->core.ledger.footprint_bytes);
    return wanted < LULL_HUGE_PAGE_BYTES ? 0 : wanted < room ? wanted : room;
}

// Tops up early: nothing is paged in during a cycle, so the reserve must be nearly whole when one starts.
void lull_collector_keep_memory_ready(lull_heap *heap) {
    lull_collector *collector = &heap->collector;
    if (lull_pool_ready_bytes(&heap->core.pool) >= bytes_to_keep_ready(heap) / 8 * 7 ||
        atomic_load_explicit(&collector->wants_prefault, memory_order_relaxed))
        return;
    pthread_mutex_lock(&heap->lock);
    atomic_store_explicit(&collector->wants_prefault, true, memory_order_relaxed);
    pthread_mutex_unlock(&heap->lock);
    pthread_cond_signal(&collector->wake);
}

static void plan_tidying(lull_collector *collector) {
    if (collector->tidy_ns == LULL_NEVER) collector->tidy_ns = lull_now_ns() + TIDY_PERIOD_NS;
}

// One step, so that a cycle does not wait long.
static void prefault(lull_heap *heap) {
    int64_t start_ns = lull_now_ns();
    if (lull_pool_prefault(&heap->core.pool, bytes_to_keep_ready(heap)))
        lull_record_phase(heap->collector.track, LULL_PHASE_PREFAULT, heap->core.epoch, start_ns, lull_now_ns());
    else
        atomic_store_explicit(&heap->collector.wants_prefault, false, memory_order_relaxed);
    plan_tidying(&heap->collector);
}

// Ticks only while there is memory that it may yet give back.
static void tidy(lull_heap *heap) {
    lull_collector *collector = &heap->collector;
    lull_core *core = &heap->core;
    int64_t start_ns = lull_now_ns(), allocated_bytes = lull_counter(&core->ledger.allocated_bytes);
    int64_t lately_bytes = allocated_bytes - collector->tidy_allocated_bytes, ready_bytes = bytes_to_keep_ready(heap);
    int64_t committed_bytes = lull_pool_committed_bytes(&core->pool);
    collector->tidy_allocated_bytes = allocated_bytes;
    lull_pool_release(&core->pool, lately_bytes > 0 ? ready_bytes : 0);
    lull_pool_age(&core->pool);
    bool done = !lull_pool_ready_bytes(&core->pool);
    if (done || lately_bytes <= 0) lull_chunks_trim(&core->chunks);
    if (lull_pool_committed_bytes(&core->pool) < committed_bytes)
        lull_record_phase(collector->track, LULL_PHASE_RELEASE, core->epoch, start_ns, lull_now_ns());
    collector->tidy_ns = done ? LULL_NEVER : start_ns + TIDY_PERIOD_NS;
}

static void run_unlocked(lull_heap *heap, void (*job)(lull_heap *)) {
    pthread_mutex_unlock(&heap->lock);
    job(heap);
    pthread_mutex_lock(&heap->lock);
}

static void run_cycle(lull_heap *heap) {
    uint64_t epoch = lull_epochs_start(&heap->control.epochs);
    lull_request request = heap->control.epochs.running;
    pthread_mutex_unlock(&heap->lock);
    lull_placement_update(&heap->collector.placement, &heap->world);
    lull_cycle_run(heap, epoch, request);
    plan_tidying(&heap->collector);
    pthread_mutex_lock(&heap->lock);
}

static void *collector_main(void *data) {
    lull_heap *heap = data;
    lull_collector *collector = &heap->collector;
    const lull_epochs *epochs = &heap->control.epochs;
    lull_placement_init(&collector->placement);
    pthread_mutex_lock(&heap->lock);
    while (!collector->quitting || epochs->scheduled > epochs->finished) {
        if (collector->inspections) lull_inspections_serve(heap);
        int64_t now_ns = lull_now_ns(), timer_ns = lull_control_timer_deadline(heap);
        if (now_ns >= timer_ns) lull_control_request(heap, (lull_request){true, LULL_BY_TIMER}, true);
        if (now_ns >= collector->tidy_ns)
            run_unlocked(heap, tidy);
        else if (epochs->scheduled > epochs->finished)
            run_cycle(heap);
        else if (atomic_load_explicit(&collector->wants_prefault, memory_order_relaxed) &&
                 lull_placement_update(&collector->placement, &heap->world))
            run_unlocked(heap, prefault);
        else if (!collector->inspections && !collector->quitting)
            lull_cond_wait_until(&collector->wake, &heap->lock,
                                 timer_ns < collector->tidy_ns ? timer_ns : collector->tidy_ns);
    }
    pthread_mutex_unlock(&heap->lock);
    return NULL;
}

lull_result lull_collector_start(lull_heap *heap) {
    lull_collector *collector = &heap->collector;
    lull_cond_init(&collector->wake);
    collector->tidy_ns = LULL_NEVER;
    collector->log.core = &heap->core;
    lull_marker_init(&collector->marker, &heap->core, true);
    collector->track = lull_track_open(heap->recorder, "lull-collector");
    if (!collector->track) return lull_fail(LULL_NO_MEMORY, "no memory for the collector thread");
    lull_result result = lull_service_start(&collector->thread, "lull-collector", collector_main, heap);
    collector->started = result == LULL_OK;
    return result;
}

void lull_collector_stop(lull_heap *heap) {
    lull_collector *collector = &heap->collector;
    if (collector->started) {
        pthread_mutex_lock(&heap->lock);
        collector->quitting = true;
        pthread_cond_signal(&collector->wake);
        pthread_mutex_unlock(&heap->lock);
        pthread_join(collector->thread, NULL);
    }
    if (collector->track) lull_track_close(collector->track);
}
