// Every write to a slot that is not finished inline. None of these is a safepoint.
#include "base/race_window.h"
#include "threads/mutator/thread.h"

enum { TIMED_SLOTS = 4096 }; // fewer take too little to be a delay

static inline void record(lull_thread *self, void *holder, void *slot, uintptr_t old, uintptr_t value) {
    lull_barrier_record(&self->barrier, holder, slot, old, value);
}

// Any of the calls below under verify=on. Returns the old word; it logs afterwards, as lull_exchange does.
static uintptr_t store_verified(lull_thread *self, const char *call, void *holder, void *slot,
                                const uintptr_t *expected, uintptr_t value) {
    uintptr_t old = lull_verifier_store(self->verifier, call, holder, slot, expected, value);
    LULL_RACE_WINDOW("store verified");
    if (!expected || old == *expected) record(self, holder, slot, old, value);
    return old;
}

static inline void store(lull_thread *self, const char *call, void *holder, void *slot, uintptr_t value) {
    if (LULL_RARELY(self->verifier)) {
        store_verified(self, call, holder, slot, NULL, value);
        return;
    }
    if (lull_needs_barrier(self, holder, slot, value)) record(self, holder, slot, lull_slot_read(slot), value);
    __atomic_store_n((lull_slot *)slot, value, __ATOMIC_RELEASE); // Release: pairs with lull_load.
}

void lull_store_slow(lull_thread *self, void *holder, void *slot, uintptr_t value) {
    lull_check_caller(self, "lull_store");
    if (LULL_RARELY(self->verifier)) {
        store_verified(self, "lull_store", holder, slot, NULL, value);
        return;
    }
    if (LULL_RARELY(self->head.granule_count * LULL_GRANULE_BYTES != lull_arena_bytes(&self->barrier.memory->arena)))
        lull_barrier_refresh(&self->barrier); // the heap has grown past what the inline path knows of
    record(self, holder, slot, lull_slot_read(slot), value);
    LULL_RACE_WINDOW("store recorded");
    __atomic_store_n((lull_slot *)slot, value, __ATOMIC_RELEASE); // Release: pairs with lull_load.
}

// These two log afterwards, which is as good: marking cannot end before this thread's next safepoint.
void *lull_exchange(lull_thread *self, void *holder, void *slot, const void *value) {
    lull_check_caller(self, __func__);
    if (LULL_RARELY(self->verifier))
        return (void *)store_verified(self, __func__, holder, slot, NULL, (uintptr_t)value);
    uintptr_t old = __atomic_exchange_n((lull_slot *)slot, (uintptr_t)value, __ATOMIC_ACQ_REL);
    LULL_RACE_WINDOW("exchanged");
    record(self, holder, slot, old, (uintptr_t)value);
    return (void *)old;
}

bool lull_compare_exchange(lull_thread *self, void *holder, void *slot, const void *expected, const void *value) {
    lull_check_caller(self, __func__);
    uintptr_t old = (uintptr_t)expected;
    if (LULL_RARELY(self->verifier)) return store_verified(self, __func__, holder, slot, &old, (uintptr_t)value) == old;
    if (!__atomic_compare_exchange_n((lull_slot *)slot, &old, (uintptr_t)value, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        return false;
    record(self, holder, slot, old, (uintptr_t)value);
    return true;
}

// Whether no store to the holder needs the barrier before this thread's next safepoint. See BARRIER-OWN.
static bool is_exempt(const lull_thread *self, const void *holder) {
    const lull_thread_head *head = &self->head;
    size_t granule = lull_plain_address(holder) / LULL_GRANULE_BYTES - head->first_granule;
    return granule < head->granule_count && lull_side_get(&head->sides[granule]) == head->newborn_tag;
}

// Each of the two steps is -1, 0 or 1. Release: pairs with lull_load.
__attribute__((always_inline)) static inline void store_many(lull_thread *self, const char *call, void *holder,
                                                             lull_slot *to, ptrdiff_t to_step, const lull_slot *from,
                                                             ptrdiff_t from_step, ptrdiff_t count) {
    if (is_exempt(self, holder))
        for (ptrdiff_t i = 0; i < count; i++)
            __atomic_store_n(&to[i * to_step], lull_load_word(&from[i * from_step]), __ATOMIC_RELEASE);
    else
        for (ptrdiff_t i = 0; i < count; i++)
            store(self, call, holder, &to[i * to_step], lull_load_word(&from[i * from_step]));
}

void lull_copy(lull_thread *self, void *holder, void *to_slot, const void *from_slot, size_t count) {
    lull_check_caller(self, __func__);
    LULL_STALL_IF(count >= TIMED_SLOTS, LULL_DELAY_OTHER, __func__, 0);
    if (self->verifier && count) lull_verifier_check_not_freed(self->verifier, __func__, "source", from_slot);
    lull_barrier_refresh(&self->barrier);
    lull_slot *to = to_slot;
    const lull_slot *from = from_slot;
    if ((uintptr_t)to <= (uintptr_t)from)
        store_many(self, __func__, holder, to, 1, from, 1, (ptrdiff_t)count);
    else if (count)
        store_many(self, __func__, holder, to + count - 1, -1, from + count - 1, -1, (ptrdiff_t)count);
}

void lull_fill(lull_thread *self, void *holder, void *first_slot, const void *value, size_t count) {
    lull_check_caller(self, __func__);
    LULL_STALL_IF(count >= TIMED_SLOTS, LULL_DELAY_OTHER, __func__, 0);
    lull_barrier_refresh(&self->barrier); // the heap may have grown by the holder
    store_many(self, __func__, holder, first_slot, 1, &(lull_slot){(uintptr_t)value}, 0, (ptrdiff_t)count);
}
