// The public setters and getters.
#include <inttypes.h>

#include "api/heap.h"
#include "base/error.h"

// Takes the lock, and returns a copy of the settings for commit.
static lull_settings begin(lull_heap *heap) {
    pthread_mutex_lock(&heap->lock);
    return heap->settings;
}

static lull_result commit(lull_heap *heap, const lull_settings *changed, lull_result result) {
    int64_t limit_bytes = changed->heap_limit_bytes, reserved_bytes = (int64_t)heap->core.arena.bytes;
    if (result == LULL_OK && limit_bytes > heap->settings.heap_limit_bytes && limit_bytes > reserved_bytes)
        result = lull_fail(LULL_INVALID,
                           "heap_limit_bytes=%" PRId64 ": accepted is at most %" PRId64
                           ", which this heap reserved; name a higher limit when creating it",
                           limit_bytes, reserved_bytes);
    if (result == LULL_OK) {
        lull_control_apply_settings(heap, changed);
        lull_finalizers_apply_settings(&heap->finalizers, changed);
    }
    pthread_mutex_unlock(&heap->lock);
    return result;
}

lull_result lull_configure(lull_heap *heap, const char *settings) {
    lull_settings changed = begin(heap);
    return commit(heap, &changed, lull_settings_change(&changed, settings));
}

#define SETTING(type, name)                                           \
    lull_result lull_set_##name(lull_heap *heap, type value) {        \
        lull_settings changed = begin(heap);                          \
        changed.name = value;                                         \
        return commit(heap, &changed, lull_settings_check(&changed)); \
    }                                                                 \
    type lull_##name(const lull_heap *heap) {                         \
        pthread_mutex_lock(&lull_heap_to_lock(heap)->lock);           \
        type value = heap->settings.name;                             \
        pthread_mutex_unlock(&lull_heap_to_lock(heap)->lock);         \
        return value;                                                 \
    }

SETTING(bool, autotune)
SETTING(int64_t, target_heap_bytes)
SETTING(int64_t, min_heap_bytes)
SETTING(int64_t, max_heap_bytes)
SETTING(double, target_heap_utilization)
SETTING(double, heap_trigger_coefficient)
SETTING(int64_t, regular_interval_ns)
SETTING(int64_t, finalizer_batch_size)
SETTING(int64_t, finalizer_max_time_in_task_ns)
SETTING(int64_t, finalizer_min_time_between_tasks_ns)

lull_result lull_set_pause_on_target_heap_overflow(lull_heap *heap, bool value) {
    lull_settings changed = begin(heap);
    changed.pause_on_target_heap_overflow = value ? LULL_ON : LULL_OFF;
    return commit(heap, &changed, LULL_OK);
}

bool lull_pause_on_target_heap_overflow(const lull_heap *heap) {
    pthread_mutex_lock(&lull_heap_to_lock(heap)->lock);
    bool value = lull_settings_pause_on_overflow(&heap->settings);
    pthread_mutex_unlock(&lull_heap_to_lock(heap)->lock);
    return value;
}
