#include "threads/collector/placement.h"

// On a machine with more cores than a cpu_set_t the sets stay empty, and every move is refused.
void lull_placement_init(lull_placement *placement, lull_service *witness) {
    *placement = (lull_placement){.witness = witness};
}

void lull_placement_heed_operator(lull_placement *placement) {
    cpu_set_t actual = {0}, witnessed = lull_witness_cores(placement->witness);
    if (!lull_own_service()) {
        placement->allowed = witnessed;
        return;
    }
    sched_getaffinity(0, sizeof actual, &actual);
    bool moved_alone = CPU_EQUAL(&witnessed, &placement->allowed) && !CPU_EQUAL(&actual, &placement->current);
    if (moved_alone) lull_service_move(placement->witness, &actual);
    placement->allowed = moved_alone ? actual : witnessed;
    placement->current = actual;
}

static unsigned choose(const lull_placement *placement, lull_world *world, cpu_set_t *cores) {
    *cores = placement->allowed;
    unsigned idle = lull_world_idle_cores(world, cores);
    if (!idle || !CPU_COUNT(cores)) *cores = placement->allowed;
    return idle;
}

unsigned lull_placement_update(lull_placement *placement, lull_world *world) {
    cpu_set_t cores;
    unsigned idle = choose(placement, world, &cores);
    if (CPU_EQUAL(&cores, &placement->current) || !lull_own_service()) return idle;
    lull_placement_heed_operator(placement);
    idle = choose(placement, world, &cores);
    if (!sched_setaffinity(0, sizeof cores, &cores)) placement->current = cores;
    return idle;
}

cpu_set_t lull_placement_for_workers(const lull_placement *placement) {
    cpu_set_t cores = lull_own_service() ? placement->current : placement->allowed;
    if (CPU_COUNT(&cores) > 1) CPU_CLR((unsigned)sched_getcpu(), &cores);
    return cores;
}
