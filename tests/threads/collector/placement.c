// The collector narrows its own affinity, and no other thread inherits that.
#include "tests/support/mutators.h"

#include <glob.h>
#include <sched.h>

#include "api/heap.h"

static cpu_set_t own_cores(void) {
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
    return cores;
}

// Whether every thread of the process is kept to those cores.
static bool threads_keep_to(const cpu_set_t *cores) {
    glob_t tasks;
    CHECK(glob("/proc/self/task/*", 0, NULL, &tasks) == 0);
    bool all_do = true;
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        cpu_set_t its, both;
        if (sched_getaffinity((pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, NULL, 10), sizeof its, &its) != 0)
            continue;
        CPU_AND(&both, &its, cores);
        all_do &= CPU_EQUAL(&both, &its);
    }
    globfree(&tasks);
    return all_do;
}

static cpu_set_t one_core(void) {
    cpu_set_t cores = {0};
    CPU_SET((unsigned)sched_getcpu(), &cores);
    return cores;
}

PRECISE_TEST(placement, its_threads_stay_where_the_operator_moves_the_process, "") {
    cpu_set_t cores = one_core();
    glob_t tasks;
    CHECK(glob("/proc/self/task/*", 0, NULL, &tasks) == 0);
    for (size_t i = 0; i < tasks.gl_pathc; i++)
        sched_setaffinity((pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, NULL, 10), sizeof cores, &cores);
    globfree(&tasks);
    lull_type type = node_type(heap);
    while (stats_of(heap).runs < 5) litter(self, type, 1000);
    lull_collect(self);
    cr_assert(threads_keep_to(&cores));
}

Test(placement, a_pinned_creator_does_not_pin_them, .timeout = TEST_TIMEOUT_S) {
    cpu_set_t all = own_cores(), pinned = one_core();
    CHECK(sched_setaffinity(0, sizeof pinned, &pinned) == 0);
    lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){0});
    cpu_set_t witnessed = lull_witness_cores(&heap->witness);
    cr_assert(CPU_EQUAL(&witnessed, &all));
    cr_assert_eq(lull_heap_destroy(heap), LULL_OK);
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
