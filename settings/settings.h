// A heap's settings as plain data: their defaults, their ranges and their text form.
#ifndef LULL_SETTINGS_SETTINGS_H
#define LULL_SETTINGS_SETTINGS_H

#include <limits.h>
#include <lull/base.h>

#include "stats/text.h"

enum { LULL_MAX_WORKERS = 256 }; // memory bandwidth runs out long before, so a larger number is a mistake

enum { LULL_HEAP_NAME_BYTES = 64, LULL_SHORT_PATH_BYTES = 1024 }; // settings are copied to the stacks of fibers

typedef enum { LULL_UNSET, LULL_OFF, LULL_ON } lull_tristate;

typedef struct {
    bool autotune, pacing;
    lull_tristate pause_on_target_heap_overflow;
    int64_t target_heap_bytes, min_heap_bytes, max_heap_bytes, heap_limit_bytes;
    double target_heap_utilization, heap_trigger_coefficient;
    int64_t regular_interval_ns, watchdog_ns; // a watchdog_ns of 0 turns the watchdog off
    int64_t finalizer_batch_size, finalizer_max_time_in_task_ns, finalizer_min_time_between_tasks_ns;
    int64_t trace_limit_bytes, trace_ring_bytes, trace_threshold_ns; // 0 turns off either of the last two
    int64_t heap_profile_period_bytes;                               // 0 is auto

    // Fixed at creation.
    bool stop_the_world, generational, verify;
    int64_t workers, stress;
    char log[PATH_MAX], trace[PATH_MAX]; // empty: none
    char heap_profile[LULL_SHORT_PATH_BYTES], heap_snapshot[LULL_SHORT_PATH_BYTES];
    char name[LULL_HEAP_NAME_BYTES];
} lull_settings;

// The defaults, then the program's text, then the environment's. Either text may be NULL.
lull_result lull_settings_create(lull_settings *out, const char *text, const char *environment);

// Applies text to the settings of a heap that exists, all or nothing.
lull_result lull_settings_change(lull_settings *settings, const char *text);

// LULL_INVALID, naming the setting and its range, if a value is outside it.
lull_result lull_settings_check(const lull_settings *settings);

// Every setting, as a JSON object of strings that would set it again.
void lull_settings_describe(const lull_settings *settings, lull_text *to);

static inline bool lull_settings_pause_on_overflow(const lull_settings *settings) {
    if (settings->pause_on_target_heap_overflow == LULL_UNSET)
        return settings->autotune && settings->max_heap_bytes == INT64_MAX;
    return settings->pause_on_target_heap_overflow == LULL_ON;
}

#endif
