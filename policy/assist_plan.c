#include "policy/assist_plan.h"

#include "base/arithmetic.h"

lull_assist_plan lull_assist_plan_cycle(const lull_pacer *pacer, const lull_plan *plan,
                                        const lull_assist_start *start) {
    int64_t top = start->full ? plan->ceiling_bytes : lull_least(plan->ceiling_bytes, plan->full_at_heap_bytes);
    int64_t room = top - lull_clamp(start->heap_bytes, 0, top);
    // There are enough turns to do the work of the last full cycle while half of the room is allocated.
    int64_t turns = start->full ? pacer->full_ns * start->cores / LULL_ASSIST_NS : 0;
    return (lull_assist_plan){
        .at_allocated_bytes = start->allocated_bytes + lull_pacer_unassisted_bytes(pacer, start->full, room),
        .period_bytes = turns ? room / 2 / turns : 0,
        .overflow_bytes =
            lull_add_saturating(start->allocated_bytes, lull_most(plan->ceiling_bytes - start->heap_bytes, 0)),
    };
}
