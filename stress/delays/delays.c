// What the stress build does at the points that LULL_RACE_WINDOW marks.
//
// In each round the seed makes a quarter of the points hot, because a race needs one thread held up while
// the others run freely. The rest delay seldom.
#include <errno.h>
#include <sched.h>

#include "base/race_window.h"
#include "stress/driver/run.h"

enum { BUCKETS = 64, PRETENDED_CORES = 8 };

static _Atomic uint64_t threads_seen; // relaxed: only tells threads apart
static _Thread_local uint64_t random_state;
static _Thread_local int64_t calm_until_ns[BUCKETS]; // by point: a busy one takes a third of the time at most

static uint64_t hash_name(const char *name) {
    uint64_t hash = 0;
    while (*name) hash = hash * 31 + (unsigned char)*name++;
    return scramble(hash);
}

static void delay(uint64_t choice, int64_t start_ns) {
    int64_t amount = (int64_t)(choice >> 8);
    if (choice % 4 == 0) {
        sched_yield();
    } else if (choice % 4 == 1) {
        while (lull_now_ns() < start_ns + amount % (20 * LULL_US)) {
        }
    } else {
        struct timespec nap = lull_timespec(amount % (choice % 32 == 2 ? 4 * LULL_MS : 400 * LULL_US));
        nanosleep(&nap, NULL);
    }
}

void lull_race_window(const char *name) {
    if (!random_state)
        random_state = scramble(run.plan.seed + atomic_fetch_add_explicit(&threads_seen, 1, memory_order_relaxed) + 1);
    uint64_t point = hash_name(name);
    bool hot = scramble(point + run.plan.seed + counted(&board->done.audits)) % 4 == 0;
    if (next_random(&random_state) % (hot ? 2 : 128)) return;
    int64_t start_ns = lull_now_ns();
    if (start_ns < calm_until_ns[point % BUCKETS]) return;
    int saved_errno = errno;
    delay(next_random(&random_state), start_ns);
    errno = saved_errno;
    calm_until_ns[point % BUCKETS] = start_ns + 3 * (lull_now_ns() - start_ns);
}

// Workers run only on idle cores, which a small machine under stress never has.
unsigned __real_lull_cores_count(void);
unsigned __wrap_lull_cores_count(void);
unsigned __wrap_lull_cores_count(void) {
    unsigned cores = __real_lull_cores_count();
    return cores > PRETENDED_CORES ? cores : PRETENDED_CORES;
}
