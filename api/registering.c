// The public calls that register something with a heap, or look it up: threads, types, root ranges and objects.
#include "api/heap.h"
#include "threads/mutator/attach.h"

lull_result lull_attach(lull_heap *heap, const lull_thread_options *options, lull_thread **out) {
    if (!heap || !out) return lull_fail(LULL_INVALID, "lull_attach: %s is NULL", heap ? "out" : "heap");
    return lull_thread_attach(&heap->mutators, options ? options : &(lull_thread_options){0}, false, out);
}

lull_result lull_type_define(lull_heap *heap, const lull_layout *layout, lull_type *out) {
    if (!heap || !out) return lull_fail(LULL_INVALID, "lull_type_define: %s is NULL", heap ? "out" : "heap");
    return lull_types_add(&heap->memory.types, layout, out);
}

lull_result lull_roots_add(lull_heap *heap, void *slots, size_t count) {
    return lull_root_ranges_add(&heap->roots.ranges, slots, count, false);
}

lull_result lull_roots_add_barriered(lull_thread *self, void *slots, size_t count) {
    lull_check_caller(self, __func__);
    lull_result result = lull_root_ranges_add(&self->mutators->roots->ranges, slots, count, true);
    for (size_t i = 0; result == LULL_OK && i < count; i++)
        lull_barrier_stored_value(&self->barrier, lull_slot_read((lull_slot *)slots + i));
    return result;
}

lull_result lull_roots_remove(lull_heap *heap, void *slots) {
    return lull_root_ranges_remove(&heap->roots.ranges, slots);
}

bool lull_finalizers_available(const lull_heap *heap) {
    return lull_finalizer_queues_have_designated(&lull_heap_to_lock(heap)->finalizer_queues);
}

int lull_finalizers_fd(lull_heap *heap) { return lull_finalizer_queues_fd(&heap->finalizer_queues); }

void *lull_object_start(const lull_heap *heap, const void *address) {
    size_t object = lull_arena_resolve(&heap->memory.arena, (uintptr_t)address);
    return object == LULL_NO_OBJECT ? NULL : heap->memory.arena.base + object;
}

lull_type lull_object_type(const lull_heap *heap, const void *address) {
    size_t object = lull_arena_resolve(&heap->memory.arena, (uintptr_t)address);
    return (lull_type){object == LULL_NO_OBJECT ? 0 : lull_type_of(&heap->memory.arena, object)->id};
}

size_t lull_object_size(const lull_heap *heap, const void *address) {
    size_t object = lull_arena_resolve(&heap->memory.arena, (uintptr_t)address);
    return object == LULL_NO_OBJECT ? 0 : lull_object_bytes(&heap->memory.arena, object);
}
