// The coordinator's side of stops and handshakes.
#include "safepoint/world.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/check.h"
#include "base/race_window.h"

void lull_world_init(lull_world *world, unsigned cores) {
    *world = (lull_world){.lock = LULL_MUTEX, .cores = cores};
    CDS_INIT_LIST_HEAD(&world->members);
}

void lull_world_after_fork(lull_world *world, lull_member *survivor, void (*bury)(lull_member *)) {
    lull_member *member, *next;
    cds_list_for_each_entry_safe (member, next, &world->members, link)
        if (member != survivor) bury(member);
    int64_t patience_ns = lull_counter(&world->watchdog.patience_ns);
    void (*interrupt)(lull_world *) = world->interrupt;
    lull_world_init(world, world->cores);
    world->interrupt = interrupt;
    lull_counter_set(&world->watchdog.patience_ns, patience_ns);
    if (!survivor) return;
    cds_list_add(&survivor->link, &world->members);
    world->member_count = 1;
    survivor->system_id = gettid();
    *survivor->state &= LULL_NATIVE | LULL_NOTICE;
}

void lull_world_count_down(lull_world *world, _Atomic uint32_t *count) {
    uint32_t before = atomic_fetch_sub(count, 1);
    LULL_CHECK(before);
    if (before == 1 && atomic_load(&world->coordinator_sleeps)) lull_futex_wake_all(count);
}

static void report_if_late(lull_member *member, void *waited_ns) {
    uint32_t state = __atomic_load_n(member->state, __ATOMIC_RELAXED); // relaxed: only reported
    if (!(state & LULL_NATIVE) && state & (LULL_STOP | LULL_DUTY))
        lull_watchdog_report(member->name, member->system_id, state & LULL_STOP ? "stop" : "handshake",
                             *(int64_t *)waited_ns);
}

static void await_zero(lull_world *world, _Atomic uint32_t *count) {
    if (!atomic_load(count)) return;
    int64_t start_ns = lull_now_ns();
    // With no core to spare, spinning would keep a thread that we wait for off this one.
    if (atomic_load_explicit(&world->running, memory_order_relaxed) < world->cores)
        while (atomic_load(count) && lull_now_ns() < start_ns + LULL_SPIN_NS) lull_spin_hint();

    atomic_store(&world->coordinator_sleeps, true);
    int64_t report_ns = lull_watchdog_deadline(&world->watchdog, start_ns);
    for (uint32_t left; (left = atomic_load(count));) {
        if (lull_now_ns() >= report_ns) {
            if (atomic_load(&world->parked) || lull_counter(&world->watchdog.waiters))
                lull_world_each(world, report_if_late, &(int64_t){lull_now_ns() - start_ns});
            report_ns = lull_watchdog_deadline(&world->watchdog, lull_now_ns());
        }
        lull_futex_wait(count, left, report_ns);
    }
    atomic_store(&world->coordinator_sleeps, false);
}

// Sets a request in every state word and returns how many members were native. Needs the lock.
static uint32_t post(lull_world *world, uint32_t request) {
    uint32_t native = 0;
    lull_member *member;
    cds_list_for_each_entry (member, &world->members, link) {
        // Acquire: pairs with turn_native, for all that a native member did before.
        // Release: pairs with the member's loads of its state, for the request's fields.
        native += __atomic_fetch_or(member->state, request, __ATOMIC_ACQ_REL) & LULL_NATIVE;
        LULL_RACE_WINDOW("request posted");
    }
    return native;
}

static void resume(lull_world *world, bool with_duty) {
    lull_lock(&world->lock);
    LULL_CHECK(world->stopping && !atomic_load(&world->absent));
    world->stopping = false;
    if (with_duty) atomic_store(&world->duties, world->member_count);
    lull_member *member;
    cds_list_for_each_entry (member, &world->members, link) {
        // One step, so that no member runs between losing its stop and gaining its duty.
        // Release: pairs with turn_managed, for all that was done in the pause.
        __atomic_fetch_xor(member->state, with_duty ? LULL_STOP | LULL_DUTY : LULL_STOP, __ATOMIC_RELEASE);
        LULL_RACE_WINDOW("member resumed");
    }
    lull_unlock(&world->lock);
    world->stop.end_ns = lull_now_ns();
    atomic_fetch_add(&world->resumes, 1);
    if (atomic_load(&world->sleepers)) lull_futex_wake_all(&world->resumes);
}

bool lull_world_arrive(lull_world *world, uint32_t count, const char *name) {
    if (atomic_fetch_sub(&world->absent, count) != count) return false;
    world->stop.start_ns = lull_now_ns();
    memcpy(world->stop.last_thread, name, strlen(name) + 1);
    if (world->action) {
        world->action(world->action_data);
        resume(world, true);
    }
    return true;
}

static void request_stop(lull_world *world) {
    await_zero(world, &world->parked); // a thread makes progress between two stops
    world->stop = (lull_stop_times){.request_ns = lull_now_ns()};
    atomic_store(&world->stop_open, 1);

    lull_lock(&world->lock);
    LULL_CHECK(!world->stopping && !atomic_load(&world->duties));
    world->stopping = true;
    uint32_t members = world->member_count;
    atomic_store(&world->absent, members);
    uint32_t native = post(world, LULL_STOP);
    atomic_store_explicit(&world->running, members - native, memory_order_relaxed);
    lull_unlock(&world->lock);

    if ((native || !members) && lull_world_arrive(world, native, "")) atomic_store(&world->stop_open, 0);
    if (world->interrupt && native < members) world->interrupt(world);
    await_zero(world, &world->stop_open);
    if (world->interrupt) atomic_store(&world->is_signalling, false);
}

static bool claim(lull_member *member) {
    // Acquire: pairs with turn_native.
    uint32_t state = __atomic_load_n(member->state, __ATOMIC_RELAXED);
    while ((state & LULL_NATIVE) && (state & LULL_DUTY))
        if (__atomic_compare_exchange_n(member->state, &state, state | LULL_CLAIMED, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED))
            return true;
    return false;
}

// One pass is enough: a member that it finds managed does its own duty before it turns native.
static void finish_duties(lull_world *world) {
    lull_lock(&world->lock);
    lull_member *member;
    cds_list_for_each_entry (member, &world->members, link) {
        if (!claim(member)) continue;
        lull_unlock(&world->lock); // a claimed member cannot leave the list
        LULL_RACE_WINDOW("member claimed");
        world->duty(member);
        lull_lock(&world->lock);
        // Release: pairs with turn_managed, for what the duty changed.
        uint32_t done = LULL_DUTY | LULL_CLAIMED | LULL_WAITING;
        if (__atomic_fetch_and(member->state, ~done, __ATOMIC_RELEASE) & LULL_WAITING)
            lull_futex_wake_all(member->state);
        atomic_fetch_sub(&world->duties, 1);
    }
    lull_unlock(&world->lock);
    await_zero(world, &world->duties);
}

void lull_world_pause(lull_world *world, void (*action)(void *), void *data, lull_duty *duty) {
    world->action = action;
    world->action_data = data;
    world->duty = duty;
    request_stop(world);
    finish_duties(world);
}

void lull_world_stop(lull_world *world) {
    world->action = NULL;
    request_stop(world);
}

void lull_world_resume(lull_world *world) { resume(world, false); }

void lull_world_handshake(lull_world *world, lull_duty *duty) {
    world->duty = duty;
    lull_lock(&world->lock);
    LULL_CHECK(!atomic_load(&world->duties));
    atomic_store(&world->duties, world->member_count);
    atomic_store_explicit(&world->running, world->member_count - post(world, LULL_DUTY), memory_order_relaxed);
    lull_unlock(&world->lock);
    finish_duties(world);
}

void lull_world_notify(lull_world *world) {
    lull_lock(&world->lock);
    post(world, LULL_NOTICE);
    lull_unlock(&world->lock);
}

unsigned lull_world_idle_cores(lull_world *world, cpu_set_t *cores) {
    unsigned idle = CPU_COUNT(cores) ? (unsigned)lull_least(CPU_COUNT(cores), (int64_t)world->cores) : world->cores;
    lull_lock(&world->lock);
    lull_member *member;
    cds_list_for_each_entry (member, &world->members, link) {
        // Relaxed: an estimate.
        if (__atomic_load_n(member->state, __ATOMIC_RELAXED) & LULL_NATIVE) continue;
        if (!--idle) break;
        CPU_CLR(atomic_load_explicit(&member->core, memory_order_relaxed), cores);
    }
    lull_unlock(&world->lock);
    return idle;
}

bool lull_world_has_several_managed(lull_world *world) {
    unsigned managed = 0;
    lull_lock(&world->lock);
    lull_member *member;
    cds_list_for_each_entry (member, &world->members, link) // Relaxed: an estimate.
        if (!(__atomic_load_n(member->state, __ATOMIC_RELAXED) & LULL_NATIVE) && ++managed > 1) break;
    lull_unlock(&world->lock);
    return managed > 1;
}

void lull_world_each(lull_world *world, void (*visit)(lull_member *, void *), void *data) {
    lull_lock(&world->lock);
    lull_member *member;
    cds_list_for_each_entry (member, &world->members, link) visit(member, data);
    lull_unlock(&world->lock);
}
