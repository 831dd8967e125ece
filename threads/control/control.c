#include "api/heap.h"

#define LEAST_REPORT_BYTES (INT64_C(8) << 10)
#define MOST_REPORT_BYTES (INT64_C(512) << 10)
#define MOST_READY_BYTES (INT64_C(16) << 20)

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

static int64_t reported_bytes(const lull_heap *heap) {
    return lull_add_saturating(lull_ledger_heap_bytes(&heap->core.ledger), lull_counter(&heap->control.external_bytes));
}

// The remembered set counts, since a program may grow it without allocating much. Its weight makes a young
// cycle due before the set reaches its cap.
static int64_t young_pressure(const lull_heap *heap) {
    return lull_counter(&heap->core.ledger.allocated_bytes) + 4 * lull_counter(&heap->core.remset.bytes);
}

static int64_t live_bytes(const lull_control *control) {
    return lull_add_saturating(control->marked_bytes, control->live_external_bytes);
}

static int64_t next_heap_threshold(const lull_heap *heap) {
    const lull_control *control = &heap->control;
    uint64_t ahead = lull_epochs_full_ahead(&control->epochs);
    if (!ahead) return clamp(control->plan.full_at_heap_bytes, 0, control->target.target_bytes);
    bool may_suspend = lull_settings_pause_on_overflow(&heap->settings) && control->epochs.suspended_until < ahead;
    return may_suspend ? control->target.target_bytes : INT64_MAX;
}

void lull_control_replan(lull_heap *heap) {
    lull_control *control = &heap->control;
    const lull_settings *settings = &heap->settings;
    control->plan = lull_pacer_plan(&control->pacer, &(lull_pacer_input){
                                                         .pacing = settings->pacing,
                                                         .generational = settings->generational,
                                                         .target_bytes = control->target.target_bytes,
                                                         .trigger_bytes = control->target.trigger_bytes,
                                                         .limit_bytes = lull_counter(&heap->core.ledger.limit_bytes),
                                                         .live_bytes = live_bytes(control),
                                                         .external_bytes = lull_counter(&control->external_bytes),
                                                         .threads = heap->program_threads,
                                                     });
    bool idle = control->epochs.scheduled == control->epochs.finished;
    lull_counter_set(&control->look_at_heap_bytes, control->disabled ? INT64_MAX : next_heap_threshold(heap));
    lull_counter_set(&control->look_at_allocated_bytes,
                     control->disabled || !idle ? INT64_MAX : control->plan.young_at_allocated_bytes);
    if (idle || !settings->pacing) {
        lull_counter_set(&control->assist_at_allocated_bytes, INT64_MAX);
        lull_counter_set(&control->assist_period_bytes, INT64_MAX);
    }
    lull_counter_set(&control->look_below_external_bytes, control->live_external_bytes);
    lull_counter_set(&control->report_bytes,
                     clamp(control->plan.ceiling_bytes / 256, LEAST_REPORT_BYTES, MOST_REPORT_BYTES));
    lull_counter_set(&control->ready_bytes,
                     clamp(lull_ledger_heap_bytes(&heap->core.ledger) / 12, 0, MOST_READY_BYTES));
    atomic_store_explicit(&control->threads_fill_cores, heap->program_threads >= heap->world.cores,
                          memory_order_relaxed);
    atomic_store_explicit(&control->suspending, control->epochs.suspended_until > control->epochs.finished,
                          memory_order_relaxed);
}

static void publish_settings(lull_heap *heap) {
    int64_t limit_bytes = clamp(heap->settings.heap_limit_bytes, 0, (int64_t)heap->core.arena.bytes);
    lull_counter_set(&heap->core.ledger.limit_bytes, limit_bytes);
    lull_counter_set(&heap->world.watchdog_ns, heap->settings.watchdog_ns);
    lull_control_replan(heap);
}

void lull_control_init(lull_heap *heap) {
    lull_control *control = &heap->control;
    lull_cond_init(&control->cycle_finished);
    control->last_full_start_ns = control->pacer.flip_ns = heap->created_ns;
    lull_target_set(&control->target, &heap->settings);
    publish_settings(heap);
}

void lull_control_apply_settings(lull_heap *heap, const lull_settings *changed) {
    lull_control *control = &heap->control;
    bool keeps_tuning = control->target.tuned && changed->target_heap_bytes == heap->settings.target_heap_bytes;
    heap->settings = *changed;
    if (keeps_tuning)
        lull_target_retune(&control->target, &heap->settings, live_bytes(control));
    else
        lull_target_set(&control->target, &heap->settings);
    publish_settings(heap);
    pthread_cond_signal(&heap->collector.wake); // the timer may be due sooner
}

int64_t lull_control_timer_deadline(const lull_heap *heap) {
    return heap->control.disabled ? LULL_NEVER : lull_timer_deadline(&heap->settings, heap->control.last_full_start_ns);
}

static void allow_for_cycle(lull_heap *heap, bool full) {
    lull_control *control = &heap->control;
    int64_t top = control->plan.ceiling_bytes;
    if (!full && control->plan.full_at_heap_bytes < top) top = control->plan.full_at_heap_bytes;
    int64_t room = top - clamp(reported_bytes(heap), 0, top);
    int64_t unassisted = lull_pacer_unassisted_bytes(&control->pacer, full, room);
    lull_counter_set(&control->assist_at_allocated_bytes,
                     lull_counter(&heap->core.ledger.allocated_bytes) + unassisted);
    // Spreads the work that the last such cycle took over half of the room.
    int64_t assists = full ? control->pacer.full_ns * heap->world.cores / LULL_ASSIST_NS : 0;
    lull_counter_set(&control->assist_period_bytes, assists ? room / 2 / assists : 0);
}

uint64_t lull_control_request(lull_heap *heap, lull_request request, bool automatic) {
    lull_epochs *epochs = &heap->control.epochs;
    bool idle = epochs->scheduled == epochs->finished;
    request.full |= !heap->settings.generational;
    uint64_t epoch = automatic ? lull_epochs_request_automatic(epochs, request) : lull_epochs_request(epochs, request);
    if (idle) allow_for_cycle(heap, request.full);
    lull_control_replan(heap);
    if (idle) pthread_cond_signal(&heap->collector.wake);
    return epoch;
}

void lull_control_suspend_until(lull_heap *heap, uint64_t epoch) {
    if (!lull_epochs_suspend_until(&heap->control.epochs, epoch)) return;
    lull_control_replan(heap);
    lull_world_notify(&heap->world);
}

static void decide(lull_heap *heap, int64_t heap_bytes) {
    lull_control *control = &heap->control;
    if (control->disabled) return;
    lull_verdict verdict = lull_target_judge(&control->target, &heap->settings, heap_bytes);
    if (verdict != LULL_CARRY_ON || heap_bytes >= control->plan.full_at_heap_bytes) {
        uint64_t epoch = lull_control_request(heap, (lull_request){true, LULL_BY_HEAP}, true);
        if (verdict == LULL_COLLECT_AND_SUSPEND) lull_control_suspend_until(heap, epoch);
    } else if (young_pressure(heap) >= control->plan.young_at_allocated_bytes) {
        lull_control_request(heap, (lull_request){false, LULL_BY_HEAP}, true);
    }
}

void lull_control_report(lull_heap *heap, int64_t pending_bytes) {
    lull_control *control = &heap->control;
    if (lull_add_saturating(reported_bytes(heap), pending_bytes) < lull_counter(&control->look_at_heap_bytes) &&
        young_pressure(heap) < lull_counter(&control->look_at_allocated_bytes))
        return;
    pthread_mutex_lock(&heap->lock);
    decide(heap, lull_add_saturating(reported_bytes(heap), pending_bytes));
    pthread_mutex_unlock(&heap->lock);
}

// The room may have been made by earlier cycles, young ones too, which leave the limit's own nothing to free.
static void count_if_futile(lull_heap *heap, int64_t swept_bytes) {
    const lull_ledger *ledger = &heap->core.ledger;
    int64_t limit_bytes = lull_counter(&ledger->limit_bytes), little_bytes = limit_bytes / 32;
    if (swept_bytes >= little_bytes || limit_bytes - lull_counter(&ledger->footprint_bytes) >= little_bytes)
        heap->control.futile_cycles = 0;
    else if (heap->control.epochs.running.full && heap->control.epochs.started <= heap->control.awaited_at_limit)
        heap->control.futile_cycles++;
}

void lull_control_finish_cycle(lull_heap *heap, const lull_cycle_measure *cycle) {
    lull_control *control = &heap->control;
    lull_pacer_measure(&control->pacer, cycle);
    if (cycle->full) {
        control->last_full_start_ns = cycle->start_ns;
        control->marked_bytes = cycle->old_bytes;
        control->live_external_bytes = lull_counter(&control->external_floor_bytes);
        lull_target_retune(&control->target, &heap->settings, live_bytes(control));
    }
    count_if_futile(heap, cycle->swept_bytes);
    lull_epochs_finish(&control->epochs);
    lull_control_replan(heap);
    if (control->epochs.scheduled > control->epochs.finished && heap->settings.pacing)
        allow_for_cycle(heap, control->epochs.pending.full);
    pthread_cond_broadcast(&control->cycle_finished);
}

void lull_control_await(lull_heap *heap, uint64_t epoch) {
    pthread_mutex_lock(&heap->lock);
    while (heap->control.epochs.finished < epoch)
        lull_cond_wait_uncancelled(&heap->control.cycle_finished, &heap->lock);
    pthread_mutex_unlock(&heap->lock);
}

uint64_t lull_control_suspension(lull_heap *heap) {
    if (!atomic_load_explicit(&heap->control.suspending, memory_order_relaxed)) return 0;
    pthread_mutex_lock(&heap->lock);
    const lull_epochs *epochs = &heap->control.epochs;
    uint64_t epoch = epochs->suspended_until > epochs->finished ? epochs->suspended_until : 0;
    pthread_mutex_unlock(&heap->lock);
    return epoch;
}

// Finalizers free external memory after the cycle that found it dead, so the target follows it down.
static void external_fell(lull_heap *heap, int64_t total_bytes) {
    lull_control *control = &heap->control;
    int64_t floor = lull_counter(&control->external_floor_bytes);
    while (total_bytes < floor &&
           !atomic_compare_exchange_weak_explicit(&control->external_floor_bytes, &floor, total_bytes,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    if (total_bytes >= lull_counter(&control->look_below_external_bytes)) return;
    pthread_mutex_lock(&heap->lock);
    if (total_bytes < control->live_external_bytes) {
        control->live_external_bytes = total_bytes;
        if (control->target.tuned) lull_target_retune(&control->target, &heap->settings, live_bytes(control));
        lull_control_replan(heap);
    }
    pthread_mutex_unlock(&heap->lock);
}

void lull_external_bytes_add(lull_thread *self, int64_t delta) {
    lull_check_caller(self, __func__);
    _Atomic int64_t *external = &self->heap->control.external_bytes;
    int64_t before = lull_counter(external), after;
    do after = clamp(lull_add_saturating(before, delta), 0, INT64_MAX);
    while (
        !atomic_compare_exchange_weak_explicit(external, &before, after, memory_order_relaxed, memory_order_relaxed));
    if (delta < 0)
        external_fell(self->heap, after);
    else
        lull_control_report(self->heap, 0);
}
