#include "safepoint/watchdog.h"

#include <inttypes.h>

#include "base/error.h"

int64_t lull_watchdog_deadline(const lull_world *world, int64_t since_ns) {
    int64_t patience_ns = atomic_load_explicit(&world->watchdog_ns, memory_order_relaxed);
    return patience_ns ? lull_add_saturating(since_ns, patience_ns) : LULL_NEVER;
}

static void name_if_late(lull_member *member, void *waited_ns) {
    uint32_t state = __atomic_load_n(member->state, __ATOMIC_RELAXED); // relaxed: only reported
    if (state & LULL_NATIVE || !(state & (LULL_STOP | LULL_DUTY))) return;
    lull_warn("watchdog: thread \"%s\" (tid %d) has held up a %s for %" PRId64
              " ms; it must call lull_safepoint, or block inside lull_call_native",
              member->name, member->system_id, state & LULL_STOP ? "stop" : "handshake",
              *(int64_t *)waited_ns / LULL_MS);
}

void lull_watchdog_report(lull_world *world, int64_t waited_ns) { lull_world_each(world, name_if_late, &waited_ns); }
