#include "policy/hard_limit.h"

enum {
    MOST_ATTEMPTS = 3,      // an object that a finalizer holds takes two cycles, and one more allows for a rival
    MOST_LOST_RACES = 64,   // for room that a cycle did make; only a refusal by the system would go on for longer
    MOST_FUTILE_CYCLES = 4, // more than one allocation's attempts, so that it never gives up on its own count
    LITTLE_SHARE = 32,      // with less than this part of the limit free, nearly all time goes to marking
};

// A cycle that frees little is not futile if there is room after it: earlier cycles may have freed the garbage.
void lull_limit_note_cycle(lull_hard_limit *limit, const lull_limit_cycle *cycle) {
    limit->left_bytes = cycle->limit_bytes - cycle->footprint_bytes + cycle->newborn_bytes;
    int64_t little_bytes = cycle->limit_bytes / LITTLE_SHARE;
    if (cycle->swept_bytes >= little_bytes || cycle->limit_bytes - cycle->footprint_bytes >= little_bytes)
        limit->futile_cycles = 0;
    else if (cycle->full && cycle->epoch <= limit->awaited_epoch)
        limit->futile_cycles++;
}

bool lull_limit_is_worth_waiting(const lull_hard_limit *limit) { return limit->futile_cycles < MOST_FUTILE_CYCLES; }

bool lull_limit_tries_again(const lull_limit_attempt *attempt) {
    if (attempt->others_allocated && attempt->left_bytes / 2 > attempt->wanted_bytes)
        return attempt->number < MOST_LOST_RACES;
    return attempt->number < MOST_ATTEMPTS &&
           (attempt->others_attached || attempt->others_allocated || attempt->finalizers_ran);
}
