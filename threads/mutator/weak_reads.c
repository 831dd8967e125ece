// A thread's reads of the weak slots in its own objects.
#include "base/race_window.h"
#include "core/marking/weak_slots.h"
#include "core/weak/weak.h"
#include "threads/mutator/transitions.h"

// How long a waiter sleeps before it sees to it that there is a collector. A child of fork has none at first.
#define LOOK_NS (10 * LULL_MS)

uintptr_t lull_weak_load(lull_thread *self, const void *slot) {
    lull_check_caller(self, __func__);
    if (LULL_RARELY(self->verifier)) lull_verifier_weak_load(self->verifier, slot, self->has_settled);
    // The stage first: an idle one comes after the clearing, and lasts until this thread's next safepoint.
    bool is_idle = lull_grey_stage(&self->barrier.marking->grey) == LULL_STAGE_IDLE;
    uintptr_t word = lull_load_word(slot);
    if (is_idle || !word) return word;
    LULL_RACE_WINDOW("weak slot loaded");
    return lull_weak_keep(&self->barrier, lull_arena_resolve(&self->barrier.memory->arena, word)) ? word : 0;
}

static void *await_verdict(void *data) {
    const lull_mutators *mutators = data;
    lull_control_report(mutators->control, 0);
    lull_counter_add(&mutators->world->watchdog.waiters, 1);
    lull_verdict_await(mutators->marking, lull_now_ns() + LOOK_NS);
    lull_counter_add(&mutators->world->watchdog.waiters, -1);
    return NULL;
}

// Most attempts to end are over as soon as the last thread has polled.
__attribute__((noinline)) static void sit_out_verdict(lull_thread *self) {
    LULL_STALL(LULL_DELAY_WAIT, "lull_weak_settle", self->allocator.memory->epoch);
    for (int64_t spins_until_ns = lull_now_ns() + LULL_SPIN_NS; lull_verdict_is_withheld(self->barrier.marking);) {
        if (lull_now_ns() < spins_until_ns) {
            lull_spin_hint();
            lull_safepoint(self);
        } else {
            lull_call_native(self, await_verdict, self->mutators);
        }
    }
}

void lull_weak_settle(lull_thread *self) {
    lull_check_caller(self, __func__);
    lull_safepoint(self);
    if (lull_verdict_is_withheld(self->barrier.marking)) sit_out_verdict(self);
    self->has_settled = true;
}
