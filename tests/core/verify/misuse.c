// Other mistakes that verify=on names.
#include "tests/support/mistakes.h"
#include "tests/support/nodes.h"

// Leaves root holding a neighbour, so that the block stays in use.
static node *freed_node(lull_heap *heap, lull_thread *self, node **root) {
    lull_type type = node_type(heap);
    *root = node_new(self, type, 1);
    node *freed = node_new(self, type, 2);
    lull_collect(self);
    return freed;
}

MISTAKE_TEST(misuse, a_holder_inside_an_object, "verify=on") {
    node *object = node_new(self, node_type(heap), 1);
    expect_abort("is not an object's start: it is 8 bytes into \"node\" %p", (void *)object);
    lull_store(self, &object->other, &object->other, NULL);
}

MISTAKE_TEST(misuse, a_holder_outside_the_heap_for_a_slot_inside, "verify=on") {
    node local = {0}, *object = node_new(self, node_type(heap), 1);
    expect_abort("lull_store: the holder %p is not an object of this heap", (void *)&local);
    lull_store(self, &local, &object->next, NULL);
}

MISTAKE_TEST(misuse, a_slot_that_the_layout_leaves_out, "verify=on") {
    node *object = node_new(self, node_type(heap), 1);
    expect_abort("lull_fill: \"node\" %p, offset 16, is not a reference slot", (void *)object);
    lull_fill(self, object, &object->next, NULL, 3);
}

MISTAKE_TEST(misuse, a_slot_of_another_object, "verify=on") {
    node *list = list_new(self, node_type(heap), 2);
    expect_abort("\"node\" %p, outside slot %p, is not a reference slot", (void *)list, (void *)list->next);
    lull_compare_exchange(self, list, &list->next->next, NULL, NULL);
}

MISTAKE_TEST(misuse, a_store_to_a_freed_object, "verify=on") {
    ROOTS(self, node *, root, 1);
    node *freed = freed_node(heap, self, root);
    expect_abort("lull_store: the holder %p is in a freed object", (void *)freed);
    LULL_SET(self, freed, next, NULL);
}

MISTAKE_TEST(misuse, a_copy_from_a_freed_object, "verify=on") {
    ROOTS(self, node *, root, 1);
    node *freed = freed_node(heap, self, root);
    expect_abort("lull_copy: the source %p is in a freed object", (void *)&freed->other);
    lull_copy(self, root[0], &root[0]->other, &freed->other, 1);
}

MISTAKE_TEST(misuse, using_what_a_freed_object_holds, "verify=on") {
    ROOTS(self, node *, root, 1);
    node *freed = freed_node(heap, self, root);
    expect_abort(UNDER_ASAN ? "AddressSanitizer: use-after-poison" : "it was read from a freed object");
    LULL_SET(self, root[0], next, freed->next);
}

MISTAKE_TEST(misuse, a_double_handle_free, "verify=on") {
    lull_handle *handle = lull_handle_new(self, NULL);
    lull_handle_free(self, handle);
    expect_abort("lull_handle_free: double free: the handle %p", (void *)handle);
    lull_handle_free(self, handle);
}

MISTAKE_TEST(misuse, reading_a_freed_handle, "verify=on") {
    lull_handle *handle = lull_handle_new(self, NULL);
    lull_handle_free(self, handle);
    expect_abort("lull_handle_get: use after free: the handle %p", (void *)handle);
    lull_handle_get(self, handle);
}

MISTAKE_TEST(misuse, two_frames_popped_out_of_order, "verify=on") {
    lull_frame frames[2];
    for (int i = 0; i < 2; i++) lull_frame_push(self, &frames[i], NULL, 0);
    lull_frame_pop(self, &frames[0]);
    expect_abort("frames popped out of order: the frame at %p", (void *)&frames[1]);
    lull_frame_pop(self, &frames[1]);
}

MISTAKE_TEST(misuse, a_popped_frame_left_on_the_list, "verify=on") {
    lull_frame frames[3];
    for (int i = 0; i < 3; i++) lull_frame_push(self, &frames[i], NULL, 0);
    lull_frame_pop(self, &frames[0]);
    lull_frame_pop(self, &frames[2]);
    expect_abort("frames popped out of order: the frame at %p", (void *)&frames[0]);
    lull_collect(self);
}

static void *poll_as(void *thread) {
    lull_safepoint_slow(thread);
    return NULL;
}

MISTAKE_TEST(misuse, a_call_from_the_wrong_thread, "verify=on") {
    expect_abort("called from the wrong thread: this lull_thread belongs to \"test\"");
    pthread_t other;
    CHECK(pthread_create(&other, NULL, poll_as, self) == 0);
    pthread_join(other, NULL);
}

MISTAKE_TEST(misuse, a_store_in_the_native_state, "verify=on") {
    node *object = node_new(self, node_type(heap), 1);
    lull_native_enter(self);
    expect_abort("lull_store: called in the native state, by thread \"test\"");
    LULL_SET(self, object, next, NULL);
}
