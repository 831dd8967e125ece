#include "threads/collector/placement.h"

// On a machine with more cores than a cpu_set_t the sets stay empty, and every move is refused.
void lull_placement_init(lull_placement *placement) {
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    placement->current = placement->allowed;
}

static void move_to(lull_placement *placement, const cpu_set_t *cores) {
    if (CPU_EQUAL(cores, &placement->current)) return;
    cpu_set_t actual = placement->current;
    sched_getaffinity(0, sizeof actual, &actual);
    if (!CPU_EQUAL(&actual, &placement->current))
        placement->allowed = placement->current = actual;
    else if (!sched_setaffinity(0, sizeof *cores, cores))
        placement->current = *cores;
}

unsigned lull_placement_update(lull_placement *placement, lull_world *world) {
    cpu_set_t cores = placement->allowed;
    unsigned idle = lull_world_idle_cores(world, &cores);
    move_to(placement, idle && CPU_COUNT(&cores) ? &cores : &placement->allowed);
    return idle;
}

cpu_set_t lull_placement_for_workers(const lull_placement *placement) {
    cpu_set_t cores = placement->current;
    if (CPU_COUNT(&cores) > 1) CPU_CLR((unsigned)sched_getcpu(), &cores);
    return cores;
}

void lull_placement_widen(lull_placement *placement) { move_to(placement, &placement->allowed); }
