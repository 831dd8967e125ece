// When runs start and how far they walk: arithmetic only.
//
// PHP starts a run when its buffer has no hole and its top has reached the threshold. It fills holes first, so it has
// none exactly when there are as many roots as there have ever been since the last run. So one number, room, stands
// for both tests.
#ifndef LULL_COUNTED_POLICY_H
#define LULL_COUNTED_POLICY_H

#include <lull/base.h>

typedef struct {
    bool generational;
    bool is_protected; // candidates are dropped
    bool full;         // buffer_size would have passed max_buffer_size
    size_t threshold, buffer_size, max_buffer_size;
    size_t room; // a candidate that finds this many roots is due a run

    // For generational spaces, since the last full run:
    uint64_t survivors; // objects found live, by it and by later runs; the next full run walks about as many
    uint64_t work;      // roots and objects that ordinary runs examined
    size_t base_bytes;  // the least used_bytes that a run left
    size_t last_bytes;  // the used_bytes that the last run left
} lull_rc_policy;

// Protected, with no buffer, until started.
void lull_rc_policy_init(lull_rc_policy *policy, bool generational);
void lull_rc_policy_start(lull_rc_policy *policy);

// Accounts for a buffer that has to hold this many. False if it cannot.
bool lull_rc_policy_fit(lull_rc_policy *policy, size_t roots);

void lull_rc_policy_end_pass(lull_rc_policy *policy, bool full_run, uint64_t work, uint64_t survivors);
void lull_rc_policy_end_collection(lull_rc_policy *policy, bool full_run, size_t roots, size_t used_bytes);
// Follows automatic collections only.
void lull_rc_policy_adjust(lull_rc_policy *policy, uint64_t collected, size_t roots);

bool lull_rc_policy_wants_full_run(const lull_rc_policy *policy);

#endif
