#include "core/memory/layout.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/race_window.h"
#include "base/section.h"
#include "core/memory/value_stack.h"

static lull_result check(const lull_layout *layout, unsigned known_flags, const char *their_names) {
    if (!layout) return lull_fail(LULL_INVALID, "layout is NULL");
    if (layout->flags & ~known_flags)
        return lull_fail(LULL_INVALID, "layout flags 0x%x: accepted are %s", layout->flags, their_names);
    if (layout->trace_entries ? !layout->entry_bytes || layout->entry_bytes % sizeof(lull_slot)
                              : layout->entry_bytes != 0)
        return lull_fail(LULL_INVALID, "layout entry_bytes %zu: accepted is a multiple of %zu, with trace_entries",
                         layout->entry_bytes, sizeof(lull_slot));
    if (layout->first_ref && !(layout->flags & LULL_ALL_REFS) && !layout->trace_entries)
        return lull_fail(LULL_INVALID, "layout first_ref %zu: accepted only with the flag LULL_ALL_REFS",
                         layout->first_ref);
    return LULL_OK;
}

lull_result lull_layout_check(const lull_layout *layout) {
    if (layout && layout->trace_entries)
        return lull_fail(LULL_INVALID, "layout trace_entries: accepted only in a traced type");
    return check(layout, LULL_ALL_REFS | LULL_PRIVATE_SLOTS, "LULL_ALL_REFS and LULL_PRIVATE_SLOTS");
}

lull_result lull_layout_check_traced(const lull_layout *layout) {
    lull_result result = check(layout, LULL_ALL_REFS | LULL_PRIVATE_SLOTS | LULL_VALUE_STACK,
                               "LULL_ALL_REFS, LULL_PRIVATE_SLOTS and LULL_VALUE_STACK");
    if (result != LULL_OK) return result;
    if (layout->trace_entries && (layout->trace || layout->flags & LULL_ALL_REFS))
        return lull_fail(LULL_INVALID, "layout trace_entries: accepted only without trace and LULL_ALL_REFS");
    if (layout->flags & LULL_VALUE_STACK && (!layout->trace || layout->ref_words & 1 || !lull_layout_tail(layout, 1)))
        return lull_fail(LULL_INVALID, "layout flag LULL_VALUE_STACK: accepted with a trace, and no slot in word 0");
    return LULL_OK;
}

static void visit_if_parked(const lull_layout *layout, const void *stack, lull_tracer *tracer) {
    LULL_SECTION(); // or it would stay borrowed in a child of fork
    uint64_t stamp;
    if (!lull_stack_claim(stack, LULL_STACK_BORROWED, &stamp)) return;
    LULL_RACE_WINDOW("value stack borrowed");
    layout->trace(stack, tracer);
    lull_stack_let_go(stack, stamp);
}

void lull_layout_visit(const lull_layout *layout, const void *object, size_t words, lull_tracer *tracer) {
    const lull_slot *slots = object;
    for (uint64_t mask = lull_layout_mask(layout, words); mask; mask &= mask - 1)
        tracer->visit(tracer, slots + __builtin_ctzll(mask), 1);
    size_t tail = lull_layout_tail(layout, words);
    if (tail < words) tracer->visit(tracer, slots + tail, words - tail);
    if (layout->flags & LULL_VALUE_STACK)
        visit_if_parked(layout, object, tracer);
    else if (layout->trace)
        layout->trace(object, tracer);
    else if (layout->trace_entries)
        lull_layout_visit_entries(layout, object, words * sizeof *slots, 0, words * sizeof *slots, tracer);
}

void lull_layout_visit_entries(const lull_layout *layout, const void *object, size_t bytes, size_t from, size_t to,
                               lull_tracer *tracer) {
    if (layout->first_ref >= lull_least(to, bytes) / sizeof(lull_slot)) return;
    size_t start = layout->first_ref * sizeof(lull_slot), each = layout->entry_bytes;
    size_t first = from > start ? (from - start) / each : 0, end = (lull_least(to, bytes) - start - 1) / each + 1;
    if (end * each > bytes - start) end--; // what is left over at the object's end is no entry
    if (first < end) layout->trace_entries(object, first, end, tracer);
}

void lull_layout_visit_weakly(const lull_layout *layout, const void *object, size_t words, lull_weak_tracer *tracer) {
    lull_tracer *used = layout->flags & LULL_VALUE_STACK ? tracer->strong : &tracer->tracer;
    if (used) lull_layout_visit(layout, object, words, used);
}

void lull_pass_strong_slots_on(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    lull_tracer *strong = ((lull_weak_tracer *)tracer)->strong;
    if (strong) strong->visit(strong, slots, count);
}

void lull_trace_slot(lull_tracer *tracer, const void *slot) { tracer->visit(tracer, slot, 1); }

void lull_trace_slots(lull_tracer *tracer, const void *first_slot, size_t count) {
    tracer->visit(tracer, first_slot, count);
}
