#include "core/marking/roots.h"

#include <stdlib.h>

#include "base/error.h"

typedef struct {
    struct cds_list_head link;
    const lull_slot *slots;
    size_t count;
} root_range;

void lull_root_ranges_init(lull_root_ranges *roots) {
    roots->lock = LULL_MUTEX;
    CDS_INIT_LIST_HEAD(&roots->ranges);
}

void lull_root_ranges_destroy(lull_root_ranges *roots) {
    root_range *range, *next;
    cds_list_for_each_entry_safe (range, next, &roots->ranges, link) free(range);
}

lull_result lull_root_ranges_add(lull_root_ranges *roots, const void *slots, size_t count) {
    if (!slots || (uintptr_t)slots % sizeof(lull_slot))
        return lull_fail(LULL_INVALID, "root slots %p: accepted is a non-NULL address aligned to a word", slots);
    if (count > (UINTPTR_MAX - (uintptr_t)slots) / sizeof(lull_slot))
        return lull_fail(LULL_INVALID, "root count %zu: that many slots from %p pass the end of memory", count, slots);
    root_range *range = malloc(sizeof *range);
    if (!range) return lull_fail(LULL_NO_MEMORY, "no memory to record the root range at %p", slots);
    *range = (root_range){.slots = slots, .count = count};
    lull_lock(&roots->lock);
    cds_list_add(&range->link, &roots->ranges);
    lull_unlock(&roots->lock);
    return LULL_OK;
}

lull_result lull_root_ranges_remove(lull_root_ranges *roots, const void *slots) {
    root_range *range, *found = NULL;
    lull_lock(&roots->lock);
    cds_list_for_each_entry (range, &roots->ranges, link) {
        if (range->slots != slots) continue;
        cds_list_del(&range->link);
        found = range;
        break;
    }
    lull_unlock(&roots->lock);
    if (!found) return lull_fail(LULL_INVALID, "root slots %p: accepted is an address given to lull_roots_add", slots);
    free(found);
    return LULL_OK;
}

void lull_root_ranges_visit(lull_root_ranges *roots, lull_tracer *tracer) {
    root_range *range;
    lull_lock(&roots->lock);
    cds_list_for_each_entry (range, &roots->ranges, link) tracer->visit(tracer, range->slots, range->count);
    lull_unlock(&roots->lock);
}

// STACK-ENDS. The loop has no branch, since alignment cannot be predicted.
static void visit_words(void *tracer, uintptr_t *words, size_t count) {
    lull_trace_slots(tracer, words, count);
    size_t ends = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = words[i];
        words[ends] = word - 1;
        ends += lull_may_be_an_end(word);
    }
    lull_trace_slots(tracer, words, ends);
}

static lull_tracer *tracer_for(lull_root_visitor *visitor, lull_root_origin origin, lull_root_kind kind) {
    origin.kind = kind;
    return visitor->tracer_for(visitor, origin);
}

void lull_stack_roots_visit(const lull_stack_roots *roots, const lull_frame *top_frame, lull_root_origin origin,
                            lull_root_visitor *visitor) {
    lull_tracer *words = roots->precise ? NULL : tracer_for(visitor, origin, LULL_ROOT_STACK);
    if (words) lull_stack_scan(&roots->stack, visit_words, words);
    lull_tracer *frames = tracer_for(visitor, origin, LULL_ROOT_FRAME);
    for (const lull_frame *frame = top_frame; frames && frame; frame = frame->below) {
        if (frame->count == LULL_FRAME_POPPED)
            lull_fatal("frames popped out of order: the frame at %p was popped before one above it", (void *)frame);
        lull_trace_slots(frames, frame->slots, frame->count);
    }
    lull_tracer *callback = roots->trace_roots ? tracer_for(visitor, origin, LULL_ROOT_CALLBACK) : NULL;
    if (callback) roots->trace_roots(roots->data, callback);
}
