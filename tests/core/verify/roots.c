// What verify=on says of an object that no root held.
#include <sys/mman.h>

#include "tests/support/mistakes.h"
#include "tests/support/nodes.h"

#define POISON ((node *)UINT64_C(0xdbdbdbdbdbdbdbdb))

// The first line that was written must start so, and be the only one.
__attribute__((format(printf, 1, 2))) static void assert_warned_once(const char *format, ...) {
    char expected[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expected, sizeof expected, format, arguments);
    va_end(arguments);
    const char *said = captured_stderr();
    cr_assert(strncmp(said, expected, strlen(expected)) == 0 && strchr(said, '\n')[1] == '\0', "%s", said);
}

static node *lost_object(lull_heap *heap, lull_thread *self) {
    node *lost = node_new(self, define(heap, (lull_layout){.name = "lost"}), 1);
    lull_collect(self);
    return lost;
}

PRECISE_TEST(missed_roots, a_static_variable_is_named_though_it_follows_a_guard_page, "verify=on") {
    enum { PAGE = 64 << 10 };
    static volatile uintptr_t area[2 * PAGE / sizeof(uintptr_t) + 1] = {1}; // in .data, which comes first
    uintptr_t guard = ((uintptr_t)area + PAGE - 1) / PAGE * PAGE;
    volatile uintptr_t *variable = (uintptr_t *)(guard + PAGE);
    cr_assert_eq(mprotect((void *)guard, PAGE, PROT_NONE), 0);
    capture_stderr();
    for (int i = 0; i < 2; i++) {
        *variable = (uintptr_t)node_new(self, node_type(heap), 1);
        lull_collect(self);
    }
    cr_assert_eq(mprotect((void *)guard, PAGE, PROT_READ | PROT_WRITE), 0);
    assert_warned_once("lull: verify: static data at %p (", (void *)(uintptr_t)variable);
    cr_assert(strstr(captured_stderr(), "points at \"node\""));
}

PRECISE_TEST(missed_roots, a_variable_that_is_or_was_a_root_is_not, "verify=on") {
    static node *variable = POISON; // so that it is in .data
    variable = node_new(self, node_type(heap), 1);
    cr_assert_eq(lull_roots_add(heap, &variable, 1), LULL_OK);
    capture_stderr();
    lull_collect(self);
    cr_assert_eq(lull_roots_remove(heap, &variable), LULL_OK);
    lull_collect(self);
    cr_assert_eq(last_cycle(heap).swept_count, 1);
    cr_assert_str_empty(captured_stderr());
}

PRECISE_TEST(missed_roots, a_freed_object_is_named_when_its_address_is_stored, "verify=on") {
    ROOTS(self, node *, root, 1);
    root[0] = node_new(self, node_type(heap), 1);
    node *lost = lost_object(heap, self);
    capture_stderr();
    LULL_SET(self, root[0], other, lost);
    LULL_SET(self, root[0], next, lost);
    assert_warned_once("lull: verify: \"node\" %p, offset 8, points at \"lost\" %p, which has been freed",
                       (void *)root[0], (void *)lost);
}

PRECISE_TEST(missed_roots, and_when_it_reaches_a_root, "verify=on") {
    ROOTS(self, node *, root, 1);
    root[0] = lost_object(heap, self);
    capture_stderr();
    lull_collect(self);
    assert_warned_once("lull: verify: the slot %p in a frame of \"test\" points at \"lost\" %p, which has been freed",
                       (void *)root, (void *)root[0]);
}

PRECISE_TEST(missed_roots, poison_in_a_new_object_is_named, "verify=on") {
    ROOTS(self, node *, root, 1);
    root[0] = node_new(self, node_type(heap), 1);
    root[0]->next = POISON;
    capture_stderr();
    lull_collect(self);
    assert_warned_once("lull: verify: \"node\" %p, offset 0, holds poison", (void *)root[0]);
}

MISTAKE_TEST(missed_roots, a_freed_holder_is_named, "verify=on") {
    node *lost = lost_object(heap, self);
    expect_abort("is in a freed object, \"lost\" %p;", (void *)lost);
    LULL_SET(self, lost, next, NULL);
}

MISTAKE_TEST(missed_roots, poison_is_traced_to_a_freed_object_on_the_stack, "verify=on") {
    node *lost = lost_object(heap, self);
    expect_abort("is poison: it was read from a freed object, perhaps \"lost\" %p", (void *)lost);
    lull_handle_get(self, (lull_handle *)POISON);
    lull_keep_alive(lost);
}
