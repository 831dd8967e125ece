// Each thread hoards memory until an allocation fails, and then lets go.
#include "stress/driver/scenario.h"

enum { HOARD = STRAYS };

static void step(mutator *m) {
    for (size_t left = below(m, 64); left; left--) {
        record *goods = new_bytes(m, below(m, one_in(m, 16) ? 32768 : 1024));
        hold(m, SCRATCH, value_of(goods));
        record *link = goods ? new_array(m, 2) : NULL;
        if (link) {
            slot_replace(m->self, link, 0, held(m, HOARD));
            slot_replace(m->self, link, 1, held(m, SCRATCH));
            hold(m, HOARD, value_of(link));
            continue;
        }
        for (link = held(m, HOARD).target; link; link = slot_get(m->self, link, 0).target)
            check_contents(m->self, link);
        hold(m, HOARD, (value){0});
    }
}

// The hoards are gone, so there is room again.
static void check_recovery(mutator *main) {
    lull_stats stats;
    lull_heap_stats(run.heap, &stats);
    REQUIRE(stats.footprint_bytes <= stats.limit_bytes, "the footprint is %lld bytes, over the limit",
            (long long)stats.footprint_bytes);
    if (stats.footprint_bytes > stats.limit_bytes / 2 ||
        atomic_load_explicit(&run.system_has_failed, memory_order_relaxed))
        return;
    REQUIRE(new_bytes(main, (size_t)stats.limit_bytes / 4 / sizeof(uint64_t)), "a half-empty heap refuses: %s",
            lull_last_error());
}

SCENARIO(.name = "limit", .summary = "a heap at its hard limit", .step = step, .period = 32, .alone = true,
         .settings = "heap_limit_bytes=8M", .runs_short = true, .at[ROUND_BEGINS] = check_recovery)
