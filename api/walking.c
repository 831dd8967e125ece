// The walk over the objects of a type. They are listed in a stop between cycles, when no cell is in a run or condemned,
// and shown to the program after it.
#include <inttypes.h>

#include "api/heap.h"
#include "base/page_list.h"

typedef struct {
    const lull_memory *memory;
    const lull_type_info *type;
    lull_page_list found;
    bool failed;
    lull_frame *frame; // the caller's, which is at rest
} listing;

static void list_objects(void *data) {
    listing *list = data;
    const lull_memory *memory = list->memory;
    uint32_t end = lull_pool_frontier(&memory->pool);
    for (uint32_t block = 0; (block = lull_next_watched(memory, block, end, LULL_WATCH_ANY_BLOCK)) < end; block++) {
        if (lull_block_shape(&memory->arena, block)->type != list->type) continue;
        lull_cells cells = lull_block_cells(&memory->arena, block);
        for (size_t at = cells.first; at < cells.end && !list->failed; at += cells.bytes)
            if (lull_object_side(&memory->arena, at))
                list->failed = !lull_page_list_add(&list->found, &(void *){memory->arena.base + at}, sizeof(void *));
    }
    list->frame->slots = list->found.items;
    list->frame->count = list->failed ? 0 : list->found.bytes / sizeof(void *);
}

lull_result lull_each_object(lull_thread *self, lull_type type, void (*visit)(lull_thread *, void *, void *),
                             void *data) {
    lull_check_caller(self, __func__);
    lull_heap *heap = self->mutators->heap;
    lull_frame frame, data_frame;
    listing list = {.memory = &heap->memory, .type = lull_types_find(&heap->memory.types, type), .frame = &frame};
    if (!visit) return lull_fail(LULL_INVALID, "lull_each_object: visit is NULL");
    if (!list.type || type.id < LULL_FIRST_PROGRAM_TYPE)
        return lull_fail(LULL_INVALID, "type id %" PRIu32 ": accepted are types from lull_type_define on this heap",
                         type.id);
    lull_frame_push(self, &data_frame, &data, 1);
    lull_frame_push(self, &frame, NULL, 0);
    {
        LULL_STALL(LULL_DELAY_INSPECT, __func__, 0);
        lull_control_hurry(heap->control);
        lull_inspect(&heap->collector.inspections, self, list_objects, &list);
    }
    for (void **objects = frame.slots; frame.count; frame.count--) {
        visit(self, objects[frame.count - 1], data);
        lull_safepoint(self);
    }
    lull_frame_pop(self, &frame);
    lull_frame_pop(self, &data_frame);
    lull_page_list_free(&list.found);
    return list.failed ? lull_fail(LULL_NO_MEMORY, "lull_each_object: no memory to list the objects") : LULL_OK;
}
