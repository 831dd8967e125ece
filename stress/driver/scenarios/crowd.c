#include <sched.h>

#include "stress/driver/scenario.h"

enum { CORES = 2 };

// Threads that start later inherit it, the workers among them.
static void keep_to_few_cores(mutator *main) {
    (void)main;
    cpu_set_t cores;
    REQUIRE(!sched_getaffinity(0, sizeof cores, &cores), "cannot read the affinity");
    for (size_t core = CPU_SETSIZE; CPU_COUNT(&cores) > CORES;) {
        core--;
        CPU_CLR(core, &cores);
    }
    REQUIRE(!sched_setaffinity(0, sizeof cores, &cores), "cannot set the affinity");
}

static void step(mutator *m) {
    (void)m;
    sched_yield();
}

SCENARIO(.name = "crowd", .summary = "64 threads on two cores", .step = step, .period = 256, .threads = 64,
         .alone = true, .at[RUN_BEGINS] = keep_to_few_cores)
