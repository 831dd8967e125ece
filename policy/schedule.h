// When full cycles are due, and how requests merge: Kotlin/Native's scheduler, as pure arithmetic.
#ifndef LULL_POLICY_SCHEDULE_H
#define LULL_POLICY_SCHEDULE_H

#include <lull/stats.h>

#include "settings/settings.h"

typedef struct {
    int64_t target_bytes, trigger_bytes;
    bool tuned; // from live bytes, rather than set by the program
} lull_target;

typedef enum { LULL_CARRY_ON, LULL_COLLECT, LULL_COLLECT_AND_SUSPEND } lull_verdict;

// Takes the target from the settings.
void lull_target_set(lull_target *target, const lull_settings *settings);
// After a full cycle. With autotune on, it also writes the settings' target.
void lull_target_retune(lull_target *target, lull_settings *settings, int64_t live_bytes);
lull_verdict lull_target_judge(const lull_target *target, const lull_settings *settings, int64_t heap_bytes);

// When the timer asks for a cycle, if the last full one started at that time.
int64_t lull_timer_deadline(const lull_settings *settings, int64_t last_full_start_ns);
// Cycles that follow finalizers up take a twentieth of the time at most, and stop the threads 200 times a second at
// most.
int64_t lull_follow_up_deadline(int64_t last_full_start_ns, int64_t last_full_end_ns);

typedef struct {
    bool full;
    lull_cause cause;
} lull_request;

// finished <= started <= scheduled <= started + 1.
typedef struct {
    uint64_t scheduled, started, finished;
    uint64_t suspended_until; // mutators wait while this is above finished
    lull_request pending, running;
} lull_epochs;

// A cycle that starts after this call. A full request makes a pending young cycle full.
uint64_t lull_epochs_request(lull_epochs *epochs, lull_request request);
// The same, unless a cycle that is pending or running will do.
uint64_t lull_epochs_request_automatic(lull_epochs *epochs, lull_request request);
// The newest full cycle that is pending or running, or 0.
uint64_t lull_epochs_full_ahead(const lull_epochs *epochs);
// True if it makes mutators wait longer.
bool lull_epochs_suspend_until(lull_epochs *epochs, uint64_t epoch);
uint64_t lull_epochs_start(lull_epochs *epochs);
void lull_epochs_finish(lull_epochs *epochs);

#endif
