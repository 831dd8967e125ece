// When a thread that allocates during a cycle must assist it. Pure arithmetic.
#ifndef LULL_POLICY_ASSIST_PLAN_H
#define LULL_POLICY_ASSIST_PLAN_H

#include "base/clock.h"
#include "policy/pacer.h"

// The length of one assist: long enough to repay its setup, and short beside a request that a user would time.
#define LULL_ASSIST_NS (20 * LULL_US)

// INT64_MAX in any field means never.
typedef struct {
    int64_t at_allocated_bytes; // once the heap's total reaches this, threads have outrun the cycle
    int64_t period_bytes;       // while the collector has no core, a thread assists after allocating this much
    int64_t overflow_bytes;     // until the total reaches this, assists take at most half of a thread's time
} lull_assist_plan;

#define LULL_NO_ASSISTS ((lull_assist_plan){INT64_MAX, INT64_MAX, INT64_MAX})

// The heap as a cycle is asked for.
typedef struct {
    bool full;
    int64_t heap_bytes, allocated_bytes;
    unsigned cores;
} lull_assist_start;

lull_assist_plan lull_assist_plan_cycle(const lull_pacer *pacer, const lull_plan *plan, const lull_assist_start *start);

typedef enum {
    LULL_ASSIST_NOT_DUE,
    LULL_ASSIST_IN_TURN,     // in the collector's place, since that has no core
    LULL_ASSIST_OUTRUN,      // the cycle is late, so a thread that finds no work yields instead
    LULL_ASSIST_OVERFLOWING, // likewise, and the heap is past its ceiling
} lull_assist_reason;

// since_bytes is what the thread has allocated since its last turn.
static inline lull_assist_reason lull_assist_judge(lull_assist_plan plan, int64_t allocated_bytes, bool crowded,
                                                   int64_t since_bytes) {
    if (allocated_bytes >= plan.at_allocated_bytes)
        return allocated_bytes >= plan.overflow_bytes ? LULL_ASSIST_OVERFLOWING : LULL_ASSIST_OUTRUN;
    return crowded && since_bytes >= plan.period_bytes ? LULL_ASSIST_IN_TURN : LULL_ASSIST_NOT_DUE;
}

#endif
