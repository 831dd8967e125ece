#include "base/lock.h"

#include "base/check.h"

void lull_condition_wait(lull_condition *condition, lull_mutex *lock, int64_t deadline_ns) {
    uint32_t seen = atomic_load_explicit(&condition->changes, memory_order_relaxed);
    atomic_fetch_add_explicit(&condition->waiters, 1, memory_order_relaxed);
    lull_unlock(lock);
    LULL_CHECK_RULE("FORK-WHOLE", !lull_in_section());
    lull_futex_wait(&condition->changes, seen, deadline_ns);
    lull_lock(lock);
    atomic_fetch_sub_explicit(&condition->waiters, 1, memory_order_relaxed);
}

void lull_condition_announce(lull_condition *condition) {
    if (!atomic_load_explicit(&condition->waiters, memory_order_relaxed)) return;
    atomic_fetch_add_explicit(&condition->changes, 1, memory_order_relaxed);
    lull_futex_wake_all(&condition->changes);
}
