// AddressSanitizer can move locals off the machine stack.
#include "base/sanitizer.h"
#include "tests/support/nodes.h"

__attribute__((noinline)) static void fill(lull_heap *heap, lull_thread *self, node **locals, size_t count) {
    lull_type type = node_type(heap);
    for (size_t i = 0; i < count; i++) locals[i] = node_new(self, type, i);
}

COLLECTOR_TEST(fake_stacks, hide_no_root, "verify=on") {
    node *locals[32];
    cr_assert_eq(lull_asan_fake_stack() && lull_asan_fake_frame(lull_asan_fake_stack(), locals, NULL, NULL),
                 UNDER_ASAN);
    fill(heap, self, locals, 32);
    lull_collect_young(self);
    lull_collect(self);
    for (size_t i = 0; i < 32; i++) cr_assert(node_intact(locals[i], i));
}
