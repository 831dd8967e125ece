#include "threads/collector/cycle.h"

#include "api/heap.h"
#include "base/race_window.h"
#include "core/weak/striped_table.h"
#include "core/weak/weak.h"
#include "threads/collector/crew.h"
#include "threads/collector/verification.h"

typedef struct {
    lull_heap *heap;
    lull_cycle_info info;
    lull_cycle_measure measure;
    lull_sweep_totals swept;
    int64_t phase_start_ns, sweep_ns;
    size_t cleared;            // weak references and ephemerons
    struct cds_list_head dead; // finalizer records
} cycle_state;

static int64_t end_phase(cycle_state *cycle, lull_phase phase) {
    int64_t start_ns = cycle->phase_start_ns;
    cycle->phase_start_ns = lull_now_ns();
    lull_record_phase(cycle->heap->collector.track, phase, cycle->info.epoch, start_ns, cycle->phase_start_ns);
    return cycle->phase_start_ns - start_ns;
}

// All that happens while every thread is stopped. Nothing here grows with the heap.
static void flip(void *data) {
    cycle_state *cycle = data;
    lull_heap *heap = cycle->heap;
    atomic_store_explicit(&heap->control.flipped_epoch, cycle->info.epoch, memory_order_relaxed);
    lull_core_flip(&heap->core, cycle->info.epoch, cycle->info.full);
    lull_fibers_flip(&heap->fibers, heap->core.full);
    cycle->info.full = heap->core.full;
    if (heap->core.full)
        lull_counter_set(&heap->control.external_floor_bytes, lull_counter(&heap->control.external_bytes));
    lull_root_tracer globals = lull_root_tracer_for(&heap->collector.log);
    lull_root_ranges_visit(&heap->ranges, &globals.tracer);
    cycle->info.roots.global = globals.references;
}

// Each thread's part of the flip, before it runs on.
static void join_cycle(lull_member *member) {
    lull_thread *thread = lull_thread_of(member);
    lull_collector *collector = &thread->heap->collector;
    if (thread->verifier) lull_verifier_seal_newest(thread->verifier, &thread->newest);
    lull_allocator_retire(&thread->allocator);
    lull_barrier_flip(&thread->barrier);
    lull_root_tracer stack = lull_root_tracer_for(&thread->barrier.snapshot), callback = stack;
    lull_thread_visit_roots(thread, &stack.tracer, &stack.tracer, &callback.tracer);
    lull_snapshot_flush(&thread->barrier.snapshot);
    lull_counter_add(&collector->stack_roots, (int64_t)stack.references);
    lull_counter_add(&collector->callback_roots, (int64_t)callback.references);
}

static void flush_log(lull_member *member) { lull_snapshot_flush(&lull_thread_of(member)->barrier.snapshot); }

static void note_stop(cycle_state *cycle, unsigned pause) {
    const lull_stop_times *stop = &cycle->heap->world.stop;
    cycle->info.pauses[pause].request_ns = stop->request_ns;
    cycle->info.pauses[pause].start_ns = stop->start_ns;
    cycle->info.pauses[pause].end_ns = stop->end_ns;
    lull_record_stop(cycle->heap->collector.track, cycle->info.epoch, stop->request_ns, stop->start_ns, stop->end_ns,
                     stop->last_thread);
}

static void take_snapshot(cycle_state *cycle) {
    lull_heap *heap = cycle->heap;
    lull_collector *collector = &heap->collector;
    lull_counter_set(&collector->stack_roots, 0);
    lull_counter_set(&collector->callback_roots, 0);
    if (heap->stop_the_world) {
        lull_world_stop(&heap->world);
        flip(cycle);
        lull_world_handshake(&heap->world, join_cycle);
    } else {
        lull_world_pause(&heap->world, flip, cycle, join_cycle);
        note_stop(cycle, 0);
    }
    cycle->measure.allocated_bytes = lull_counter(&heap->core.ledger.allocated_bytes);
    cycle->info.bytes_before = lull_ledger_heap_bytes(&heap->core.ledger);
    cycle->info.roots.stack = (uint64_t)lull_counter(&collector->stack_roots);
    cycle->info.roots.thread_local_ = (uint64_t)lull_counter(&collector->callback_roots);
    end_phase(cycle, LULL_PHASE_ROOTS);
}

// A young cycle finds the handles that matter in the remembered set.
static void log_handles(cycle_state *cycle) {
    lull_heap *heap = cycle->heap;
    lull_root_tracer handles = lull_root_tracer_for(&heap->collector.log);
    lull_handles_visit(&heap->handles, &handles.tracer);
    cycle->info.roots.stable = handles.references;
    lull_handles_visit(&heap->finalizer_table.kept, &handles.tracer);
}

static bool marking_has_ended(lull_heap *heap) {
    if (!lull_grey_begin_ending(&heap->core.grey)) return false;
    lull_world_handshake(&heap->world, flush_log);
    return lull_grey_finish_ending(&heap->core.grey);
}

static void mark(cycle_state *cycle) {
    lull_heap *heap = cycle->heap;
    lull_grey_set_stage(&heap->core.grey, LULL_STAGE_MARKING);
    LULL_RACE_WINDOW("roots read");
    lull_core_consume_remset(&heap->core);
    if (cycle->info.full) log_handles(cycle);
    lull_fibers_log_due(heap);
    lull_snapshot_flush(&heap->collector.log);
    do lull_crew_mark(heap);
    while (!marking_has_ended(heap));
    end_phase(cycle, LULL_PHASE_MARK);
}

static void verify(cycle_state *cycle) {
    lull_heap *heap = cycle->heap;
    if (!heap->stop_the_world) lull_world_stop(&heap->world);
    lull_heap_verify(heap);
    if (!heap->stop_the_world) {
        lull_world_resume(&heap->world);
        note_stop(cycle, 1);
    }
    end_phase(cycle, LULL_PHASE_VERIFY);
}

static void settle_weak_and_finalizable(cycle_state *cycle) {
    lull_heap *heap = cycle->heap;
    lull_marker *marker = &heap->collector.marker;
    LULL_RACE_WINDOW("marking decided");
    cycle->cleared = lull_weak_clear_dead(&heap->core);
    if (cycle->cleared) lull_world_handshake(&heap->world, flush_log);
    LULL_RACE_WINDOW("weak references cleared");
    lull_finalizer_table_choose(&heap->finalizer_table, &cycle->dead);
    if (!cds_list_empty(&cycle->dead)) {
        lull_grey_enter(&heap->core.grey, false, &marker->active);
        lull_finalizers_keep_objects(&cycle->dead, marker);
        lull_crew_mark(heap);
    }
    lull_grey_set_stage(&heap->core.grey, LULL_STAGE_IDLE);
    end_phase(cycle, LULL_PHASE_WEAK);
}

static void sweep(cycle_state *cycle) {
    lull_heap *heap = cycle->heap;
    if (cycle->cleared) lull_tables_prune(&heap->core);
    lull_deferred_release_all(&heap->deferred);
    lull_sweep_open(&heap->sweep, cycle->info.cause == LULL_BY_LIMIT);
    LULL_RACE_WINDOW("sweep opened");
    cycle->swept = lull_crew_sweep(heap);
    cycle->sweep_ns = end_phase(cycle, LULL_PHASE_SWEEP);
}

static void publish(cycle_state *cycle) {
    lull_heap *heap = cycle->heap;
    lull_cycle_info *info = &cycle->info;
    lull_history *history = &heap->history;
    pthread_mutex_lock(&heap->lock);
    info->end_ns = lull_now_ns();
    info->swept_count = (uint64_t)cycle->swept.swept_count;
    info->kept_count = history->last.kept_count + (uint64_t)cycle->swept.old_count;
    info->marked_count = info->full ? info->kept_count : (uint64_t)cycle->swept.old_count;
    info->bytes_after = lull_ledger_heap_bytes(&heap->core.ledger);

    cycle->measure.full = info->full;
    cycle->measure.start_ns = info->start_ns;
    cycle->measure.end_ns = info->end_ns;
    cycle->measure.swept_bytes = cycle->swept.swept_bytes;
    cycle->measure.old_bytes = heap->control.pacer.old_bytes + cycle->swept.old_bytes;
    lull_control_finish_cycle(heap, &cycle->measure);
    info->live_bytes = lull_add_saturating(cycle->measure.old_bytes, heap->control.live_external_bytes);

    history->last = *info;
    history->full_runs += info->full;
    history->runs_by_cause[info->cause]++;
    history->collected += info->swept_count;
    history->cycle_ns += info->end_ns - info->start_ns;
    history->sweep_ns += cycle->sweep_ns;
    lull_target target = heap->control.target;
    pthread_mutex_unlock(&heap->lock);
    lull_record_cycle(heap->collector.track, info, target.target_bytes, target.trigger_bytes);
}

void lull_cycle_run(lull_heap *heap, uint64_t epoch, lull_request request) {
    cycle_state cycle = {.heap = heap, .info = {.epoch = epoch, .cause = request.cause, .full = request.full}};
    cycle.info.start_ns = cycle.phase_start_ns = lull_now_ns();
    CDS_INIT_LIST_HEAD(&cycle.dead);

    take_snapshot(&cycle);
    mark(&cycle);
    if (heap->core.verifier) verify(&cycle);
    settle_weak_and_finalizable(&cycle);
    if (heap->stop_the_world) {
        lull_world_resume(&heap->world);
        note_stop(&cycle, 0);
    }
    sweep(&cycle);
    publish(&cycle);
    if (!cds_list_empty(&cycle.dead)) lull_placement_widen(&heap->collector.placement);
    LULL_RACE_WINDOW("cycle published");
    lull_finalizers_hand_over(heap, epoch, &cycle.dead);
}
