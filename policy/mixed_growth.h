// When a counted space with proxies is due a mixed trial. Garbage of both kinds looks alive to either collector, so the
// only sign of it is growth.
#ifndef LULL_POLICY_MIXED_GROWTH_H
#define LULL_POLICY_MIXED_GROWTH_H

#include <stdbool.h>

#include "base/arithmetic.h"

enum {
    LULL_MIXED_SLACK_BYTES = 8 << 20, // as for a space's own runs
    LULL_MIXED_LEAST_SHARE = 32,      // of a limit: less growth is not worth a trial, however little room is left
};

typedef struct {
    int64_t live_bytes;  // the heap's at its last full cycle, with the space's and the records of its proxies
    int64_t heap_bytes;  // the heap's footprint, since its cycles may come too late to tell what of that is garbage
    int64_t space_bytes; // what the space has under its own
} lull_mixed_sizes;

// limit_bytes is 0 for none.
static inline bool lull_mixed_nears_limit(int64_t base_bytes, int64_t bytes, int64_t limit_bytes) {
    return limit_bytes &&
           bytes - base_bytes > lull_most((limit_bytes - base_bytes) / 4 * 3, limit_bytes / LULL_MIXED_LEAST_SHARE);
}

// base has the least sizes since the last trial. Away from the limits, doubling keeps the total work linear.
static inline bool lull_mixed_trial_is_due(lull_mixed_sizes *base, lull_mixed_sizes now, int64_t heap_limit_bytes,
                                           int64_t space_limit_bytes) {
    base->live_bytes = lull_least(base->live_bytes, now.live_bytes);
    base->heap_bytes = lull_least(base->heap_bytes, now.heap_bytes);
    base->space_bytes = lull_least(base->space_bytes, now.space_bytes);
    return now.live_bytes - base->live_bytes - LULL_MIXED_SLACK_BYTES >= base->live_bytes ||
           lull_mixed_nears_limit(base->heap_bytes, now.heap_bytes, heap_limit_bytes) ||
           lull_mixed_nears_limit(base->space_bytes, now.space_bytes, space_limit_bytes);
}

#endif
