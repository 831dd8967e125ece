// What an allocation at the hard limit does: when it waits for a cycle, and when it gives up. Pure arithmetic.
#ifndef LULL_POLICY_HARD_LIMIT_H
#define LULL_POLICY_HARD_LIMIT_H

#include <stdbool.h>
#include <stdint.h>

// It starts zeroed.
typedef struct {
    uint64_t awaited_epoch; // the newest cycle that an allocation has waited for
    unsigned futile_cycles; // full ones in a row that were awaited and freed next to nothing
    int64_t left_bytes;     // by the last cycle, after which that much was free or newborn
} lull_hard_limit;

typedef struct {
    uint64_t epoch;
    bool full;
    int64_t swept_bytes, footprint_bytes, limit_bytes;
    int64_t newborn_bytes; // allocated while it ran
} lull_limit_cycle;

void lull_limit_note_cycle(lull_hard_limit *limit, const lull_limit_cycle *cycle);

// False if waits have been freeing so little that the program would only crawl on.
bool lull_limit_is_worth_waiting(const lull_hard_limit *limit);

// A wait for a full cycle, after which the allocation still failed.
typedef struct {
    unsigned number;       // from 1
    bool others_attached;  // they may have taken room that they have not reported
    bool others_allocated; // during the wait; this also shows threads that have since detached
    bool finalizers_ran;   // they may have let go of objects
    int64_t wanted_bytes, left_bytes;
} lull_limit_attempt;

bool lull_limit_tries_again(const lull_limit_attempt *attempt);

#endif
