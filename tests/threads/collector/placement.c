// The collector narrows its own affinity, and no other thread inherits that.
#include "tests/support/mutators.h"

#include <sched.h>

static cpu_set_t own_cores(void) {
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
    return cores;
}

static cpu_set_t finalizer_cores;
static atomic_bool finalized;

static void note_cores(lull_thread *self, void *object, void *data) {
    (void)self, (void)object, (void)data;
    finalizer_cores = own_cores();
    finalized = true;
}

PRECISE_TEST(placement, the_program_and_its_finalizers_keep_every_core, "") {
    cpu_set_t before = own_cores();
    lull_type type = node_type(heap);
    cr_assert_eq(lull_finalizer_add(self, lull_alloc(self, type, NODE_BYTES), note_cores, NULL, 0), LULL_OK);
    while (!finalized) litter(self, type, 1000);
    cpu_set_t after = own_cores();
    cr_assert(CPU_EQUAL(&before, &after) && CPU_EQUAL(&before, &finalizer_cores));
}
