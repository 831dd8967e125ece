// The public setters and getters.
#include "api/heap.h"

static lull_result edit_by_text(lull_settings *settings, const void *text) {
    return lull_settings_change(settings, text);
}

lull_result lull_configure(lull_heap *heap, const char *settings) {
    return lull_control_edit(heap->control, edit_by_text, settings);
}

#define SETTING(type, name)                                                      \
    static lull_result edit_##name(lull_settings *settings, const void *value) { \
        settings->name = *(const type *)value;                                   \
        return lull_settings_check(settings);                                    \
    }                                                                            \
    lull_result lull_set_##name(lull_heap *heap, type value) {                   \
        return lull_control_edit(heap->control, edit_##name, &value);            \
    }                                                                            \
    type lull_##name(const lull_heap *heap) { return lull_control_settings(heap->control).name; }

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

static lull_result edit_pause(lull_settings *settings, const void *value) {
    settings->pause_on_target_heap_overflow = *(const bool *)value ? LULL_ON : LULL_OFF;
    return LULL_OK;
}

lull_result lull_set_pause_on_target_heap_overflow(lull_heap *heap, bool value) {
    return lull_control_edit(heap->control, edit_pause, &value);
}

bool lull_pause_on_target_heap_overflow(const lull_heap *heap) {
    lull_settings settings = lull_control_settings(heap->control);
    return lull_settings_pause_on_overflow(&settings);
}
