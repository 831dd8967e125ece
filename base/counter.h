// Counters and hints that several threads share. All accesses are relaxed, so a counter orders nothing: it is
// exact only for a reader that a lock or a stop has ordered after the writers.
#ifndef LULL_BASE_COUNTER_H
#define LULL_BASE_COUNTER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

static inline int64_t lull_counter(const _Atomic int64_t *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static inline void lull_counter_set(_Atomic int64_t *counter, int64_t value) {
    atomic_store_explicit(counter, value, memory_order_relaxed);
}

static inline void lull_counter_add(_Atomic int64_t *counter, int64_t delta) {
    if (delta) atomic_fetch_add_explicit(counter, delta, memory_order_relaxed);
}

static inline bool lull_flag(const _Atomic bool *flag) { return atomic_load_explicit(flag, memory_order_relaxed); }

static inline void lull_flag_set(_Atomic bool *flag, bool value) {
    atomic_store_explicit(flag, value, memory_order_relaxed);
}

#endif
