#include "base/cores.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/lock.h"

static lull_mutex lock;
static cpu_set_t given; // guard: lock

static cpu_set_t cores_of(pid_t thread) {
    cpu_set_t cores = {0};
    sched_getaffinity(thread, sizeof cores, &cores);
    return cores;
}

static cpu_set_t own_and_main(void) {
    cpu_set_t cores = cores_of(0), of_main = cores_of(getpid());
    CPU_OR(&cores, &cores, &of_main);
    return cores;
}

void lull_cores_note(const cpu_set_t *cores) {
    lull_lock(&lock);
    given = *cores;
    lull_unlock(&lock);
}

// It runs before the program can pin a thread.
__attribute__((constructor(101))) static void note_first_cores(void) {
    cpu_set_t cores = own_and_main();
    lull_cores_note(&cores);
}

cpu_set_t lull_cores_allowed(void) {
    cpu_set_t cores = own_and_main();
    lull_lock(&lock);
    if (CPU_COUNT(&cores) == 1) CPU_OR(&cores, &cores, &given);
    lull_unlock(&lock);
    return cores;
}

unsigned lull_cores_count(void) {
    cpu_set_t cores = lull_cores_allowed();
    return (unsigned)(CPU_COUNT(&cores) ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN));
}

// The C library wraps neither call, and the kernel's header for their struct clashes with <sched.h>.
void lull_prefer_short_slices(void) {
    enum { SHORTEST_SLICE_NS = 100000 };
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) || attributes.policy != SCHED_OTHER) return;
    attributes.slice_ns = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
