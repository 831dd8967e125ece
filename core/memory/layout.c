#include "core/memory/layout.h"

#include "base/error.h"

lull_result lull_layout_check(const lull_layout *layout) {
    if (!layout) return lull_fail(LULL_INVALID, "layout is NULL");
    if (layout->flags & ~(unsigned)(LULL_ALL_REFS | LULL_PRIVATE_SLOTS))
        return lull_fail(LULL_INVALID, "layout flags 0x%x: accepted are LULL_ALL_REFS and LULL_PRIVATE_SLOTS",
                         layout->flags);
    if (layout->first_ref && !(layout->flags & LULL_ALL_REFS))
        return lull_fail(LULL_INVALID, "layout first_ref %zu: accepted only with the flag LULL_ALL_REFS",
                         layout->first_ref);
    return LULL_OK;
}

void lull_layout_visit(const lull_layout *layout, const void *object, size_t words, lull_tracer *tracer) {
    const lull_slot *slots = object;
    for (uint64_t mask = lull_layout_mask(layout, words); mask; mask &= mask - 1)
        tracer->visit(tracer, slots + __builtin_ctzll(mask), 1);
    size_t tail = lull_layout_tail(layout, words);
    if (tail < words) tracer->visit(tracer, slots + tail, words - tail);
    if (layout->trace) layout->trace(object, tracer);
}

void lull_trace_slot(lull_tracer *tracer, const void *slot) { tracer->visit(tracer, slot, 1); }

void lull_trace_slots(lull_tracer *tracer, const void *first_slot, size_t count) {
    tracer->visit(tracer, first_slot, count);
}
