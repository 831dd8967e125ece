#include "counted/policy.h"

#include "base/error.h"

// PHP's figures.
enum {
    LEAST_THRESHOLD = 10001,
    THRESHOLD_STEP = 10000,
    MAX_THRESHOLD = 1000000000,
    USEFUL_RUN = 100, // a run that collects fewer raises the threshold
    FIRST_BUFFER_SIZE = 16384,
    BUFFER_STEP = 131072,
    MAX_BUFFER_SIZE = 1 << 30,
};

enum {
    // A survivor costs a full run two or three times what a dead object costs an ordinary one, so full
    // runs that come by this rule add about a tenth.
    WORK_PER_SURVIVOR = 32,
    // While a program builds live data, ordinary runs walk each object once however late they come, at that
    // higher cost. Coming sooner keeps them no longer than other runs, and leaves less over for those.
    BUILDING_THRESHOLD = 2501,
    // About what one buffer of small garbage takes: less growth than this is not worth a full run.
    GROWTH_SLACK_BYTES = 1 << 20,
};

void lull_rc_policy_init(lull_rc_policy *policy, bool generational) {
    *policy = (lull_rc_policy){.generational = generational, .is_protected = true, .max_buffer_size = MAX_BUFFER_SIZE};
}

static void set_room(lull_rc_policy *policy, size_t roots) {
    if (policy->is_protected)
        policy->room = 0;
    else
        policy->room = roots < policy->threshold ? policy->threshold - 1 : roots;
}

void lull_rc_policy_start(lull_rc_policy *policy) {
    if (policy->buffer_size) return;
    policy->is_protected = false;
    policy->threshold = LEAST_THRESHOLD;
    policy->buffer_size = FIRST_BUFFER_SIZE;
    set_room(policy, 0);
}

static bool grow(lull_rc_policy *policy) {
    if (policy->buffer_size < policy->max_buffer_size) {
        policy->buffer_size += policy->buffer_size < BUFFER_STEP ? policy->buffer_size : BUFFER_STEP;
        return true;
    }
    if (!policy->full)
        lull_warn("the root buffer is full at %zu slots: cycles are no longer collected", policy->buffer_size);
    policy->full = policy->is_protected = true;
    policy->room = 0;
    return false;
}

bool lull_rc_policy_fit(lull_rc_policy *policy, size_t roots) {
    if (policy->is_protected) return false;
    while (roots >= policy->buffer_size)
        if (!grow(policy)) return false;
    if (roots > policy->room) policy->room = roots;
    return true;
}

void lull_rc_policy_end_pass(lull_rc_policy *policy, bool full_run, uint64_t work, uint64_t survivors) {
    if (full_run) {
        policy->work = 0;
        policy->survivors = survivors;
    } else {
        policy->work += work;
        policy->survivors += survivors;
    }
}

void lull_rc_policy_end_collection(lull_rc_policy *policy, bool full_run, size_t roots, size_t used_bytes) {
    set_room(policy, roots);
    policy->last_bytes = used_bytes;
    if (full_run || used_bytes < policy->base_bytes) policy->base_bytes = used_bytes;
}

void lull_rc_policy_adjust(lull_rc_policy *policy, uint64_t collected, size_t roots) {
    bool wasted = collected < USEFUL_RUN;
    if (wasted && policy->generational && roots < BUILDING_THRESHOLD) {
        policy->threshold = BUILDING_THRESHOLD;
    } else if (wasted || roots >= policy->threshold) {
        size_t raised = policy->threshold + THRESHOLD_STEP;
        if (raised > MAX_THRESHOLD) raised = MAX_THRESHOLD;
        if (raised > policy->buffer_size) grow(policy);
        if (raised <= policy->buffer_size) policy->threshold = raised;
    } else if (policy->threshold >= LEAST_THRESHOLD + THRESHOLD_STEP) {
        policy->threshold -= THRESHOLD_STEP;
    } else {
        policy->threshold = LEAST_THRESHOLD;
    }
    set_room(policy, roots);
}

// Doubling bounds what old garbage can hold. Work finds old garbage in a space that does not grow. Either way
// the program has done something in proportion to the walk, so the total stays linear.
bool lull_rc_policy_wants_full_run(const lull_rc_policy *policy) {
    return !policy->generational || policy->last_bytes >= 2 * policy->base_bytes + GROWTH_SLACK_BYTES ||
           policy->work >= WORK_PER_SURVIVOR * policy->survivors;
}
