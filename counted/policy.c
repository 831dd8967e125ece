#include "counted/policy.h"

#include "base/arithmetic.h"
#include "base/error.h"

// These are PHP's figures, so that runs start at the same moments as there.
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
    // While a program builds live data, an ordinary run meets only survivors, and walks each once however late it
    // comes. A quarter of the least threshold keeps such a run as short as one that meets garbage.
    BUILDING_THRESHOLD = 2501,
    // About what one buffer of small garbage takes: less growth than this is not worth a full run.
    GROWTH_SLACK_BYTES = 1 << 20,
    // A buffer of garbage whose objects take under 800 bytes is less than this, so the threshold alone deals with it.
    OVERGROWTH_SLACK_BYTES = 8 << 20,
    // A growing graph is then walked about five times in all, and PHP's own threshold serves up to 200,000 objects.
    SURVIVORS_PER_ROOT = 4,
};

void lull_rc_policy_init(lull_rc_policy *policy, unsigned flags) {
    *policy = (lull_rc_policy){.generational = flags & LULL_RC_GENERATIONAL,
                               .like_php = flags & LULL_RC_LIKE_PHP,
                               .is_protected = true,
                               .slack_bytes = OVERGROWTH_SLACK_BYTES,
                               .max_buffer_size = MAX_BUFFER_SIZE};
}

size_t lull_rc_policy_threshold(const lull_rc_policy *policy) {
    if (policy->like_php || policy->generational) return policy->threshold;
    size_t paying = lull_least(policy->survivors / SURVIVORS_PER_ROOT, (size_t)MAX_THRESHOLD);
    return paying > policy->threshold ? paying : policy->threshold;
}

static void set_room(lull_rc_policy *policy, size_t roots) {
    size_t threshold = lull_rc_policy_threshold(policy);
    if (policy->is_protected)
        policy->room = 0;
    else
        policy->room = roots < threshold ? threshold - 1 : roots;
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

void lull_rc_policy_note_bytes(lull_rc_policy *policy, size_t used_bytes) {
    if (!policy->like_php && used_bytes < policy->base_bytes) policy->base_bytes = used_bytes;
}

// Half of what the run walks was allocated since the last one, so the total cost stays linear.
bool lull_rc_policy_is_overgrown(const lull_rc_policy *policy, size_t used_bytes) {
    return !policy->like_php && !policy->is_protected && used_bytes >= 2 * policy->base_bytes + policy->slack_bytes;
}

void lull_rc_policy_end_collection(lull_rc_policy *policy, const lull_rc_effort *effort, size_t roots,
                                   size_t used_bytes) {
    policy->work = effort->full ? 0 : policy->work + effort->work;
    policy->survivors = effort->survivors + (effort->full ? 0 : policy->survivors);
    policy->last_bytes = used_bytes;
    if (effort->full || used_bytes < policy->base_bytes) policy->base_bytes = used_bytes;
    set_room(policy, roots);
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

// A full run is due when the space has doubled, which bounds the memory that old garbage can hold, or when ordinary
// runs have done enough work, which finds old garbage in a space that does not grow. Either way the program has done
// something in proportion to the walk, so the total cost stays linear.
bool lull_rc_policy_wants_full_run(const lull_rc_policy *policy) {
    return !policy->generational || policy->last_bytes >= 2 * policy->base_bytes + GROWTH_SLACK_BYTES ||
           policy->work >= WORK_PER_SURVIVOR * policy->survivors;
}
