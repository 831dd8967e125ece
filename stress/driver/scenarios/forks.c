// A mutator forks while the others go on. The child finishes whatever cycle it inherits, and checks what it holds.
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress/driver/scenario.h"

// ThreadSanitizer lets the child of a threaded process start no thread, and the locks of qemu and of
// AddressSanitizer's malloc do not survive a fork.
#if !defined __SANITIZE_THREAD__ && !defined __SANITIZE_ADDRESS__ && !defined UNDER_QEMU

enum { MOST_CHECKED = 4096, CHILD_SECONDS = 30 };

// Each has a protocol that a fork can cut short, and holds no lock that the child would take.
static const char *const COMPANIONS[] = {"slots", "late", "stacks", "resizing"};
enum { COMPANION_COUNT = sizeof COMPANIONS / sizeof *COMPANIONS };

static void notify(mutator *main, moment now) {
    for (size_t i = 0; i < COMPANION_COUNT; i++)
        if (scenario_named(COMPANIONS[i])->at[now]) scenario_named(COMPANIONS[i])->at[now](main);
}

// A lost thread may have been between a store and its model's, so this follows only the edges on which both agree.
static void check_reachable(mutator *m) {
    static const record *found[MOST_CHECKED];
    size_t count = 0;
    for (size_t i = 0; i < REGISTERS; i++) {
        if (!root_table_is_on_a_stack(root_table(i))) found[count++] = root_table(i);
        if (m->targets[i]) found[count++] = m->targets[i];
    }
    for (size_t next = 0; next < count; next++) {
        const record *holder = found[next];
        check_intact(holder);
        for (size_t i = 0; !holder->shape->load && i < holder->count && count < MOST_CHECKED; i++) {
            const record *target = holder->edges[i].target;
            if (target && holder->slots[i] == (uintptr_t)target->object) found[count++] = target;
        }
    }
}

__attribute__((noreturn)) static void live_as_child(mutator *m) {
    alarm(CHILD_SECONDS);
    for (int round = 0; round < 2; round++) {
        (one_in(m, 2) ? lull_collect : lull_collect_young)(m->self);
        for (int i = 0; i < 500; i++) make_garbage(m->self, below(m, 256));
        check_reachable(m);
        notify(m, CHILD_HAS_COLLECTED);
    }
    _exit(EXIT_SUCCESS);
}

static void *await_child(void *child) {
    int status;
    REQUIRE(waitpid(*(pid_t *)child, &status, 0) > 0 && status == 0, "a child of fork ended with status %#x", status);
    return NULL;
}

static void begin_run(mutator *main) { notify(main, RUN_BEGINS); }
static void begin_round(mutator *main) { notify(main, ROUND_BEGINS); }
static void end_round(mutator *main) { notify(main, ROUND_ENDS); }
static void end_run(mutator *main) { notify(main, RUN_ENDS); }

static void step(mutator *m) {
    if (!one_in(m, 500)) {
        scenario_named(COMPANIONS[below(m, COMPANION_COUNT)])->step(m);
        return;
    }
    pid_t child = fork();
    REQUIRE(child >= 0, "the driver cannot fork: error %d", errno);
    if (!child) live_as_child(m);
    doing(m, "waiting for a child of fork");
    lull_call_native(m->self, await_child, &child);
}

SCENARIO(.name = "forks", .summary = "forks at any point of a cycle, whose children go on collecting", .step = step,
         .period = 16, .at = {begin_run, begin_round, end_round, end_run}, .alone = true)

#endif
