// The registry of threads, and the two ways to reach them all: a stop and a handshake.
//
// Each member has one state word, changed only by read-modify-writes, which are therefore totally
// ordered. A request either finds the member native, and is served for it, or finds it managed, and
// the member cannot turn native without seeing the request.
//
// Threads: one coordinator makes all stops and handshakes, one at a time.
#ifndef LULL_SAFEPOINT_WORLD_H
#define LULL_SAFEPOINT_WORLD_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <urcu/list.h>

#include "base/lock.h"
#include "safepoint/watchdog.h"

// The state word. It is 0 for a managed thread of which nothing is asked, so it is also the poll word.
enum {
    LULL_NATIVE = 1,   // at rest: it touches no slot, and its roots hold still
    LULL_STOP = 2,     // may not turn managed
    LULL_DUTY = 4,     // the world's duty is still to be done for it
    LULL_CLAIMED = 8,  // the coordinator is doing that duty; may not turn managed
    LULL_WAITING = 16, // asleep until the claim ends
    LULL_NOTICE = 32,  // its owner has news for it
};

enum { LULL_NAME_BYTES = 64 };

typedef struct lull_world lull_world;

typedef struct {
    uint32_t *state;
    lull_world *world;
    struct cds_list_head link; // guard: world->lock
    char name[LULL_NAME_BYTES];
    int system_id;
    _Atomic unsigned on_errand; // see signals.h
    _Atomic unsigned core;      // where it was last seen running; relaxed: an estimate
} lull_member;

// Runs once for each member while that member is at rest, on its own thread or on the coordinator's.
typedef void lull_duty(lull_member *member);

typedef struct {
    int64_t request_ns, start_ns, end_ns;
    char last_thread[LULL_NAME_BYTES];
} lull_stop_times;

struct lull_world {
    lull_mutex lock;
    struct cds_list_head members; // guard: lock
    uint32_t member_count;        // guard: lock
    bool stopping;                // guard: lock
    unsigned cores;
    lull_watchdog watchdog;
    void (*interrupt)(lull_world *world); // NULL if members poll: see signals.h
    _Atomic bool is_signalling;           // sequentially consistent

    // Written by the coordinator before it posts a request, and read by whoever sees that request.
    void (*action)(void *data);
    void *action_data;
    lull_duty *duty;
    lull_stop_times stop; // completed by the last to arrive

    _Atomic uint32_t running; // managed members at the last request; relaxed: only decides who spins

    // Counts that the coordinator waits on. All are sequentially consistent, with coordinator_sleeps.
    _Atomic uint32_t absent;    // members that have not arrived at the stop
    _Atomic uint32_t stop_open; // 1 until the last to arrive has done its part
    _Atomic uint32_t duties;    // duties not yet done
    _Atomic uint32_t parked;    // members held by a stop that have not run since
    _Atomic bool coordinator_sleeps;

    _Atomic uint32_t resumes, sleepers; // members sleep on resumes; both sequentially consistent
};

void lull_world_init(lull_world *world, unsigned cores);

// Stops every member, runs action on the last to arrive and resumes them all, so the pause does not
// wait for the coordinator to get a core. Each member's duty is done before it runs on.
void lull_world_pause(lull_world *world, void (*action)(void *), void *data, lull_duty *duty);

// In a child of fork: ends any request, and takes out every member but survivor, which may be NULL. bury gets each.
void lull_world_after_fork(lull_world *world, lull_member *survivor, void (*bury)(lull_member *));

// A stop that lasts until the coordinator ends it. Handshakes work in between.
void lull_world_stop(lull_world *world);
void lull_world_resume(lull_world *world);

// Has duty done for each member, without a stop, and waits for that.
void lull_world_handshake(lull_world *world, lull_duty *duty);

// Whether the last request found more managed members than cores.
static inline bool lull_world_was_crowded(const lull_world *world) {
    return atomic_load_explicit(&world->running, memory_order_relaxed) > world->cores;
}

// These may be called by any thread.
void lull_world_notify(lull_world *world);
void lull_world_each(lull_world *world, void (*visit)(lull_member *, void *), void *data); // under the lock
bool lull_world_has_several_managed(lull_world *world);
// The cores of the set, less the managed members. Also takes the cores that those were last seen on out of the set.
unsigned lull_world_idle_cores(lull_world *world, cpu_set_t *cores);

// For member.c: the parts of a request that a member carries out.
bool lull_world_arrive(lull_world *world, uint32_t count, const char *name); // true for the last
void lull_world_count_down(lull_world *world, _Atomic uint32_t *count);

#endif
