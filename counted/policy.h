// When runs start and how far they walk: arithmetic only.
//
// PHP starts a run when its buffer has no hole and its top has reached the threshold. It fills holes first, so it has
// none exactly when there are as many roots as there have ever been since the last run. So one number, room, stands
// for both tests.
#ifndef LULL_COUNTED_POLICY_H
#define LULL_COUNTED_POLICY_H

#include <lull/counted.h>

typedef struct {
    bool generational;
    bool like_php;     // only PHP's threshold starts a run
    bool is_protected; // candidates are dropped
    bool full;         // buffer_size would have passed max_buffer_size
    size_t threshold, buffer_size, max_buffer_size;
    size_t slack_bytes; // growth that starts no run
    size_t room;        // a candidate that finds this many roots is due a run

    // Since the last full run:
    uint64_t survivors; // the weight found live, by it and by later runs; the next full run walks about as much
    uint64_t work;      // roots and objects that ordinary runs examined
    size_t base_bytes;  // the least used_bytes that was seen
    size_t last_bytes;  // the used_bytes that the last run left
} lull_rc_policy;

// Protected, with no buffer, until started.
void lull_rc_policy_init(lull_rc_policy *policy, unsigned flags);
void lull_rc_policy_start(lull_rc_policy *policy);

// Accounts for a buffer that has to hold this many. False if it cannot.
bool lull_rc_policy_fit(lull_rc_policy *policy, size_t roots);

// PHP's, unless that is too low to pay for walking the survivors again.
size_t lull_rc_policy_threshold(const lull_rc_policy *policy);

void lull_rc_policy_note_bytes(lull_rc_policy *policy, size_t used_bytes);
// Whether a full run is due, however few the roots.
bool lull_rc_policy_is_overgrown(const lull_rc_policy *policy, size_t used_bytes);

// What the runs of one collection did.
typedef struct {
    bool full;
    uint64_t work, survivors;
} lull_rc_effort;

void lull_rc_policy_end_collection(lull_rc_policy *policy, const lull_rc_effort *effort, size_t roots,
                                   size_t used_bytes);
// Follows only the collections that the threshold starts.
void lull_rc_policy_adjust(lull_rc_policy *policy, uint64_t collected, size_t roots);

bool lull_rc_policy_wants_full_run(const lull_rc_policy *policy);

#endif
