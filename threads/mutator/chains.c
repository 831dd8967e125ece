#include "threads/mutator/chains.h"

// One call follows a chain for this many cycles, and beyond them for this long. That bounds the wait beside a chain of
// any length, or beside other threads whose garbage keeps showing the sign.
enum { LEAST_CYCLES = 16 };
#define PATIENCE_NS (100 * LULL_MS)

void lull_chains_after(lull_thread *self, lull_chain_signs before, bool has_survived) {
    if (self->dropped_handles == before.dropped_handles || lull_rc_destructions == before.destructions) return;
    lull_counter_add(&self->mutators->finalizer_queues->chain_links[self->is_service], 1);
    // Every link but the first has survived a cycle, which most other garbage has not.
    if (has_survived) lull_control_follow_up(self->mutators->control);
}

// The wait for finalizers is the one that gives up, since a drain's caller may hold a lock that they want.
static void *await_next_link(void *data) {
    const lull_mutators *mutators = data;
    uint64_t epoch = lull_control_request(mutators->control, true);
    lull_control_await(mutators->control, epoch);
    lull_finalizer_queues_await_room(mutators->finalizer_queues, epoch);
    return NULL;
}

static bool cycles_are_enabled(const lull_thread *self) {
    lull_stats stats;
    lull_control_read(self->mutators->control, &stats);
    return stats.enabled;
}

size_t lull_chains_follow(lull_thread *self, int64_t links, size_t (*drain)(lull_thread *self)) {
    int64_t deadline_ns = lull_now_ns() + PATIENCE_NS;
    size_t count = 0;
    for (int cycles = 0; cycles < LEAST_CYCLES || lull_now_ns() < deadline_ns; cycles++) {
        int64_t before = links;
        links = lull_chains_links(self, !drain);
        if (links == before || !cycles_are_enabled(self)) break;
        LULL_STALL(LULL_DELAY_WAIT, "a chain of finalizers", 0);
        lull_call_native(self, await_next_link, self->mutators);
        if (drain) count += drain(self);
    }
    return count;
}
