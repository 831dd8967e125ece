#include "threads/collector/crew.h"

#include <stdlib.h>

#include "api/heap.h"

#define SLICE_NS (100 * LULL_US) // between looks at how many cores are idle
#define REST_NS (500 * LULL_US)
enum { BLOCKS_PER_SWEEPER = 256 }; // fewer are swept before a worker would wake

// After each slice of work. True if the collector should rest: it is keeping a mutator off a core, and the
// mutators allocate enough to do the work in assists, which are far shorter than a scheduler slice.
static bool share_out(lull_heap *heap, unsigned jobs) {
    lull_collector *collector = &heap->collector;
    unsigned idle = lull_placement_update(&collector->placement, &heap->world);
    lull_workers_invite(&heap->workers, idle ? idle - 1 : 0, jobs, &collector->placement);
    bool crowded = !idle && lull_counter(&heap->control.assist_period_bytes) != INT64_MAX;
    bool was_crowded = atomic_exchange_explicit(&collector->crowded, crowded, memory_order_relaxed);
    return crowded && (atomic_exchange_explicit(&collector->assisted, false, memory_order_relaxed) || !was_crowded);
}

// Waking from a sleep would take longer than most waits for a busy worker to share.
static bool await_work(lull_heap *heap) {
    lull_grey *grey = &heap->core.grey;
    for (int64_t until_ns = 0; lull_grey_has_active_marker(grey) && !lull_grey_chunk_count(grey); lull_spin_hint()) {
        if (!until_ns && !lull_placement_update(&heap->collector.placement, &heap->world)) break;
        if (!until_ns) until_ns = lull_now_ns() + LULL_SPIN_NS;
        if (lull_now_ns() >= until_ns) break;
    }
    return lull_grey_await_work(grey);
}

// The jobs that only the collector does. False if there is none.
static bool do_own_job(lull_heap *heap) {
    lull_grey *grey = &heap->core.grey;
    lull_marker *marker = &heap->collector.marker;
    if (atomic_load_explicit(&grey->has_unscanned, memory_order_relaxed)) {
        lull_grey_enter(grey, false, &marker->active);
        lull_marker_rescan(marker);
    } else if (!atomic_load_explicit(&grey->undecided, memory_order_relaxed)) {
        return false;
    } else if (lull_grey_enter(grey, true, &marker->active)) {
        lull_marker_settle_ephemerons(marker);
        lull_grey_enter(grey, false, &marker->active);
    }
    return true;
}

void lull_crew_mark(lull_heap *heap) {
    lull_marker *marker = &heap->collector.marker;
    do {
        while (lull_marker_run(marker, lull_now_ns() + SLICE_NS)) {
            if (!share_out(heap, lull_grey_chunk_count(&heap->core.grey))) continue;
            lull_marker_leave(marker);
            lull_grey_rest(&heap->core.grey, lull_now_ns() + REST_NS);
        }
        lull_marker_leave(marker);
    } while (await_work(heap) || do_own_job(heap));
}

lull_sweep_totals lull_crew_sweep(lull_heap *heap) {
    lull_sweep *sweep = &heap->sweep;
    for (int64_t look_ns = lull_now_ns() + SLICE_NS; lull_sweep_batch(sweep);) {
        if (lull_now_ns() < look_ns) continue;
        unsigned jobs = lull_sweep_blocks_left(sweep) / BLOCKS_PER_SWEEPER;
        if (share_out(heap, jobs) && jobs > 4) nanosleep(&(struct timespec){.tv_nsec = REST_NS}, NULL);
        look_ns = lull_now_ns() + SLICE_NS;
    }
    atomic_store_explicit(&heap->collector.crowded, false, memory_order_relaxed);
    return lull_sweep_close(sweep);
}

static bool assist_marking(lull_thread *self, int64_t start_ns) {
    if (!lull_grey_chunk_count(&self->heap->core.grey)) return false;
    if (!self->marker) {
        self->marker = malloc(sizeof *self->marker);
        if (!self->marker) return false;
        lull_marker_init(self->marker, &self->heap->core, false);
    }
    lull_marker_run(self->marker, start_ns + LULL_ASSIST_NS);
    bool worked = self->marker->active;
    lull_marker_leave(self->marker);
    return worked;
}

bool lull_assist(lull_thread *self) {
    lull_heap *heap = self->heap;
    if (!lull_grey_chunk_count(&heap->core.grey) && !lull_sweep_blocks_left(&heap->sweep)) return false;
    int64_t start_ns = lull_now_ns();
    if (!assist_marking(self, start_ns) && !lull_sweep_batch(&heap->sweep)) return false;
    atomic_store_explicit(&heap->collector.assisted, true, memory_order_relaxed);
    lull_record_delay(self->track, LULL_DELAY_ASSIST, heap->core.epoch, start_ns, lull_now_ns());
    return true;
}

// A thread that cannot help may have the core that the collector is waiting for.
static void yield_if_crowded(lull_thread *self) {
    if (!atomic_load_explicit(&self->heap->control.threads_fill_cores, memory_order_relaxed)) return;
    int64_t start_ns = lull_now_ns();
    sched_yield();
    lull_record_delay(self->track, LULL_DELAY_ASSIST, self->heap->core.epoch, start_ns, lull_now_ns());
}

void lull_assist_if_due(lull_thread *self) {
    lull_heap *heap = self->heap;
    const lull_control *control = &heap->control;
    int64_t taken_bytes = self->allocator.taken_bytes;
    if (lull_counter(&heap->core.ledger.allocated_bytes) >= lull_counter(&control->assist_at_allocated_bytes)) {
        if (!lull_assist(self)) yield_if_crowded(self);
    } else if (atomic_load_explicit(&heap->collector.crowded, memory_order_relaxed) &&
               taken_bytes - self->assisted_at_bytes >= lull_counter(&control->assist_period_bytes) &&
               lull_assist(self)) {
        self->assisted_at_bytes = taken_bytes;
    }
}
