#include "safepoint/member.h"

#include <stdio.h>

#include "base/race_window.h"

static uint32_t state_of(const lull_member *self) {
    // Acquire: pairs with post, resume and finish_duties.
    return __atomic_load_n(self->state, __ATOMIC_ACQUIRE);
}

static void do_duty(lull_member *self) {
    LULL_RACE_WINDOW("duty seen");
    lull_member_note_core(self);
    self->world->duty(self);
    // Relaxed: the count below publishes the duty, and no other is posted until that is zero.
    __atomic_fetch_and(self->state, ~(uint32_t)LULL_DUTY, __ATOMIC_RELAXED);
    lull_world_count_down(self->world, &self->world->duties);
}

// Returns the state that it left, with LULL_DUTY if it did one.
static uint32_t turn_native(lull_member *self) {
    for (uint32_t met = 0;;) {
        uint32_t state = state_of(self);
        LULL_RACE_WINDOW("turning native");
        if (state & LULL_DUTY) {
            do_duty(self);
            met = LULL_DUTY;
        } else if (__atomic_compare_exchange_n(self->state, &state, state | LULL_NATIVE, false, __ATOMIC_ACQ_REL,
                                               __ATOMIC_RELAXED)) {
            // Release: pairs with post and claim, for our stores, logs and roots. Acquire: as state_of.
            return state | met;
        }
    }
}

static void await_resume(lull_member *self) {
    lull_world *world = self->world;
    if (atomic_load_explicit(&world->running, memory_order_relaxed) <= world->cores) {
        int64_t until_ns = lull_now_ns() + LULL_SPIN_NS;
        while (state_of(self) & LULL_STOP && lull_now_ns() < until_ns) lull_spin_hint();
    }
    atomic_fetch_add(&world->sleepers, 1);
    // resume clears our stop before it counts, so a stop seen here ends with a later count.
    uint32_t resumes = atomic_load(&world->resumes);
    if (state_of(self) & LULL_STOP) lull_futex_wait(&world->resumes, resumes, LULL_NEVER);
    atomic_fetch_sub(&world->sleepers, 1);
}

static void await_unclaimed(lull_member *self) {
    int64_t until_ns = lull_now_ns() + LULL_SPIN_NS;
    uint32_t state;
    while ((state = state_of(self)) & LULL_CLAIMED && lull_now_ns() < until_ns) lull_spin_hint();
    // Relaxed: our caller reads the state again.
    if (state & LULL_CLAIMED && __atomic_compare_exchange_n(self->state, &state, state | LULL_WAITING, false,
                                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        lull_futex_wait(self->state, state | LULL_WAITING, LULL_NEVER);
}

// met has LULL_STOP if the caller is already counted as parked.
static uint32_t turn_managed(lull_member *self, uint32_t met) {
    lull_world *world = self->world;
    uint32_t state;
    for (;;) {
        state = state_of(self);
        LULL_RACE_WINDOW("turning managed");
        if (state & LULL_STOP) {
            if (!(met & LULL_STOP)) atomic_fetch_add(&world->parked, 1);
            met |= LULL_STOP;
            await_resume(self);
        } else if (state & LULL_CLAIMED) {
            met |= LULL_DUTY;
            await_unclaimed(self);
        } else if (__atomic_compare_exchange_n(self->state, &state, state & LULL_DUTY, false, __ATOMIC_ACQUIRE,
                                               __ATOMIC_RELAXED)) { // Acquire: as state_of.
            break;
        }
    }
    if (met & LULL_STOP) lull_world_count_down(world, &world->parked);
    if (state & LULL_DUTY) do_duty(self);
    return met | (state & (LULL_DUTY | LULL_NOTICE));
}

static void arrive(lull_member *self) {
    lull_world *world = self->world;
    if (lull_world_arrive(world, 1, self->name)) lull_world_count_down(world, &world->stop_open);
}

uint32_t lull_member_turn_native(lull_member *self) {
    uint32_t met = turn_native(self);
    if (met & LULL_STOP) arrive(self);
    return met & (LULL_STOP | LULL_DUTY);
}

uint32_t lull_member_turn_managed(lull_member *self) { return turn_managed(self, 0); }

static uint32_t park(lull_member *self) {
    lull_world *world = self->world;
    atomic_fetch_add(&world->parked, 1);
    turn_native(self);
    LULL_RACE_WINDOW("arriving");
    if (!lull_world_arrive(world, 1, self->name)) return turn_managed(self, LULL_STOP);
    if (!world->action) {
        lull_world_count_down(world, &world->stop_open);
        return turn_managed(self, LULL_STOP);
    }
    // We have ended the stop. Were the coordinator woken first, we might have to wait for its claim.
    uint32_t met = turn_managed(self, LULL_STOP);
    lull_world_count_down(world, &world->stop_open);
    return met;
}

uint32_t lull_member_poll(lull_member *self) {
    uint32_t state = state_of(self);
    if (state & LULL_STOP) return park(self);
    if (state & LULL_DUTY) do_duty(self);
    // Acquire: pairs with post, so that a notice merged into this one is seen too.
    if (state & LULL_NOTICE) __atomic_fetch_and(self->state, ~(uint32_t)LULL_NOTICE, __ATOMIC_ACQUIRE);
    return state;
}

void lull_member_join(lull_member *self, lull_world *world, uint32_t *state, const char *name) {
    self->state = state;
    self->world = world;
    self->system_id = gettid();
    lull_member_note_core(self);
    (void)snprintf(self->name, sizeof self->name, "%s", name);
    lull_lock(&world->lock);
    *state = world->stopping ? LULL_NATIVE | LULL_STOP : LULL_NATIVE;
    cds_list_add_tail(&self->link, &world->members);
    world->member_count++;
    lull_unlock(&world->lock);
}

void lull_member_leave(lull_member *self) {
    lull_world *world = self->world;
    lull_lock(&world->lock); // requests are posted under it
    uint32_t state = state_of(self);
    cds_list_del(&self->link);
    world->member_count--;
    lull_unlock(&world->lock);
    LULL_RACE_WINDOW("left the registry");
    if (state & LULL_DUTY) do_duty(self);
    if (state & LULL_STOP) arrive(self);
}
