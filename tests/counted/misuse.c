// Mistakes that end the program with a message.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counted/cells.h"
#include "tests/counted/fixture.h"

SPACE_SUITE(misuse, open_space);

static void expect_abort(void (*mistake)(void), const char *message) {
    int ends[2], status;
    cr_assert_eq(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        signal(SIGABRT, SIG_DFL);
        mistake();
        _exit(0);
    }
    close(ends[1]);
    char output[1024] = "";
    cr_assert_gt(read(ends[0], output, sizeof output - 1), 0, "it went unnoticed");
    close(ends[0]);
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    cr_assert(strstr(output, message), "%s", output);
}

static void overflow(void) {
    node *object = new_node(space, &node_class);
    LULL_RC_HEAD(object)->count = UINT32_MAX;
    lull_rc_retain(object);
}

Test(misuse, overflowing_a_count) { expect_abort(overflow, "reference count overflow"); }

static void release_twice(void) {
    node *object = new_node(space, &node_class);
    lull_rc_release(space, object);
    lull_rc_release(space, object);
}

Test(misuse, releasing_twice) {
    expect_abort(release_twice, "double release: counted object 0x");
    expect_abort(release_twice, "of class node");
}

#if LULL_RC_CHECKING
static void release_twice_around_allocations(void) {
    void *object = new_object(space, &array_class, 100000);
    lull_rc_release(space, object);
    for (int i = 0; i < 10; i++) new_object(space, &array_class, 100000);
    lull_rc_release(space, object);
}

Test(misuse, releasing_twice_long_apart) { expect_abort(release_twice_around_allocations, "double release"); }
#endif

static void release_what_a_slot_owns(void) {
    node *child = new_node(space, &node_class);
    drop_loops(space, &node_class, child, 1);
    lull_rc_release(space, child);
    lull_rc_release(space, child);
    lull_rc_collect_cycles(space);
}

Test(misuse, releasing_what_a_slot_owns) { expect_abort(release_what_a_slot_owns, "a slot still holds a freed"); }

static void fill_slots_without_retaining(void) {
    node *object = new_chain(space, 1);
    object->peer = object->other = object;
    lull_rc_collect_cycles(space);
}

Test(misuse, filling_slots_without_retaining) { expect_abort(fill_slots_without_retaining, "more slots hold"); }

static void release_in_own_destructor(void) {
    static const lull_rc_class of = {.destructor = lull_rc_release};
    lull_rc_release(space, new_node(space, &of));
}

Test(misuse, releasing_in_ones_own_destructor) { expect_abort(release_in_own_destructor, "in a destructor"); }

static void destroy_space(lull_rc *in, void *object __attribute__((unused))) { lull_rc_destroy(in); }

static void destroy_in_destructor(void) {
    static const lull_rc_class of = {.destructor = destroy_space};
    lull_rc_release(space, new_node(space, &of));
}

Test(misuse, destroying_the_space_in_a_destructor) { expect_abort(destroy_in_destructor, "from a destructor"); }
