// The outside memory that the program says its objects hold. Both counts are relaxed.
#ifndef LULL_THREADS_CONTROL_EXTERNAL_H
#define LULL_THREADS_CONTROL_EXTERNAL_H

#include "base/arithmetic.h"
#include "base/counter.h"

typedef struct {
    _Atomic int64_t bytes;
    _Atomic int64_t floor_bytes; // the lowest since the last full flip, which is what that cycle counts as alive
} lull_external;

// Returns the new total, which stays within 0 and INT64_MAX.
static inline int64_t lull_external_add(lull_external *external, int64_t delta) {
    int64_t before = lull_counter(&external->bytes), after;
    do after = lull_most(lull_add_saturating(before, delta), 0);
    while (!atomic_compare_exchange_weak_explicit(&external->bytes, &before, after, memory_order_relaxed,
                                                  memory_order_relaxed));
    int64_t floor = lull_counter(&external->floor_bytes);
    while (after < floor && !atomic_compare_exchange_weak_explicit(&external->floor_bytes, &floor, after,
                                                                   memory_order_relaxed, memory_order_relaxed)) {
    }
    return after;
}

static inline void lull_external_reset_floor(lull_external *external) {
    lull_counter_set(&external->floor_bytes, lull_counter(&external->bytes));
}

#endif
