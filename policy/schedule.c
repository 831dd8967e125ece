#include "policy/schedule.h"

#include <math.h>

#include "base/arithmetic.h"
#include "base/clock.h"

static int64_t truncate_saturating(double bytes) { return bytes < 0x1p63 ? (int64_t)bytes : INT64_MAX; }

void lull_target_set(lull_target *target, const lull_settings *settings) {
    int64_t bytes = settings->target_heap_bytes;
    *target = (lull_target){bytes, truncate_saturating((double)bytes * settings->heap_trigger_coefficient), false};
}

void lull_target_retune(lull_target *target, lull_settings *settings, int64_t live_bytes) {
    if (!settings->autotune) {
        lull_target_set(target, settings);
        return;
    }
    double bytes = (double)live_bytes / settings->target_heap_utilization;
    if (!isfinite(bytes)) return;
    bytes = fmin(fmax(bytes, (double)settings->min_heap_bytes), (double)settings->max_heap_bytes);
    settings->target_heap_bytes = truncate_saturating(bytes);
    *target = (lull_target){settings->target_heap_bytes,
                            truncate_saturating(bytes * settings->heap_trigger_coefficient), true};
}

lull_verdict lull_target_judge(const lull_target *target, const lull_settings *settings, int64_t heap_bytes) {
    if (heap_bytes >= target->target_bytes)
        return lull_settings_pause_on_overflow(settings) ? LULL_COLLECT_AND_SUSPEND : LULL_COLLECT;
    return heap_bytes >= target->trigger_bytes ? LULL_COLLECT : LULL_CARRY_ON;
}

int64_t lull_timer_deadline(const lull_settings *settings, int64_t last_full_start_ns) {
    return lull_add_saturating(last_full_start_ns, settings->regular_interval_ns);
}

int64_t lull_follow_up_deadline(int64_t last_full_start_ns, int64_t last_full_end_ns) {
    return last_full_end_ns + lull_most(5 * LULL_MS, 19 * (last_full_end_ns - last_full_start_ns));
}

uint64_t lull_epochs_request(lull_epochs *epochs, lull_request request) {
    bool outranks = request.full && (!epochs->pending.full || request.cause == LULL_BY_LIMIT);
    if (epochs->scheduled == epochs->started || outranks) epochs->pending = request;
    return epochs->scheduled = epochs->started + 1;
}

uint64_t lull_epochs_full_ahead(const lull_epochs *epochs) {
    if (epochs->scheduled > epochs->started && epochs->pending.full) return epochs->scheduled;
    return epochs->started > epochs->finished && epochs->running.full ? epochs->started : 0;
}

uint64_t lull_epochs_request_automatic(lull_epochs *epochs, lull_request request) {
    if (!request.full && epochs->scheduled > epochs->finished) return epochs->scheduled;
    uint64_t ahead = lull_epochs_full_ahead(epochs);
    return ahead ? ahead : lull_epochs_request(epochs, request);
}

bool lull_epochs_suspend_until(lull_epochs *epochs, uint64_t epoch) {
    if (epoch <= epochs->suspended_until || epoch <= epochs->finished) return false;
    epochs->suspended_until = epoch;
    return true;
}

uint64_t lull_epochs_start(lull_epochs *epochs) {
    epochs->running = epochs->pending;
    return ++epochs->started;
}

void lull_epochs_finish(lull_epochs *epochs) { epochs->finished++; }
