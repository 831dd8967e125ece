// Every write to a slot that is not finished inline. None of these is a safepoint.
#include "safepoint/delicate.h"
#include "threads/heap.h"

static inline void record(lull_thread *self, void *holder, void *slot, uintptr_t old, uintptr_t value) {
    lull_barrier_record(&self->barrier, holder, slot, old, value);
}

static inline void store(lull_thread *self, void *holder, void *slot, uintptr_t value) {
    if (lull_needs_barrier(self, holder, value)) record(self, holder, slot, lull_slot_read(slot), value);
    __atomic_store_n((lull_slot *)slot, value, __ATOMIC_RELEASE); // Release: pairs with lull_load.
}

void lull_store_slow(lull_thread *self, void *holder, void *slot, uintptr_t value) {
    lull_check_caller(self, "lull_store");
    record(self, holder, slot, lull_slot_read(slot), value);
    LULL_DELICATE("store recorded");
    __atomic_store_n((lull_slot *)slot, value, __ATOMIC_RELEASE); // Release: pairs with lull_load.
}

// These two log afterwards, which is as good: marking cannot end before this thread's next safepoint.
void *lull_exchange(lull_thread *self, void *holder, void *slot, const void *value) {
    lull_check_caller(self, __func__);
    uintptr_t old = __atomic_exchange_n((lull_slot *)slot, (uintptr_t)value, __ATOMIC_ACQ_REL);
    LULL_DELICATE("exchanged");
    record(self, holder, slot, old, (uintptr_t)value);
    return (void *)old;
}

bool lull_compare_exchange(lull_thread *self, void *holder, void *slot, const void *expected, const void *value) {
    lull_check_caller(self, __func__);
    uintptr_t old = (uintptr_t)expected;
    if (!__atomic_compare_exchange_n((lull_slot *)slot, &old, (uintptr_t)value, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        return false;
    record(self, holder, slot, old, (uintptr_t)value);
    return true;
}

void lull_copy(lull_thread *self, void *holder, void *to_slot, const void *from_slot, size_t count) {
    lull_check_caller(self, __func__);
    lull_slot *to = to_slot;
    const lull_slot *from = from_slot;
    if ((uintptr_t)to <= (uintptr_t)from)
        for (size_t i = 0; i < count; i++) store(self, holder, &to[i], (uintptr_t)lull_load(&from[i]));
    else
        for (size_t i = count; i--;) store(self, holder, &to[i], (uintptr_t)lull_load(&from[i]));
}

void lull_fill(lull_thread *self, void *holder, void *first_slot, const void *value, size_t count) {
    lull_check_caller(self, __func__);
    for (size_t i = 0; i < count; i++) store(self, holder, (lull_slot *)first_slot + i, (uintptr_t)value);
}
