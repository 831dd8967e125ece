#include "core/marking/roots.h"

#include <stdlib.h>

#include "base/error.h"

// Neither loop here has a branch on a word, since none can be predicted.
size_t lull_sift_words(const lull_arena *arena, uintptr_t *words, size_t count) {
    size_t kept = 0, bytes = lull_arena_bytes(arena);
    uintptr_t base = (uintptr_t)arena->base, untagged = arena->address_mask;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = words[kept] = words[i];
        kept += (word - base <= bytes) | ((word & untagged) - base <= bytes);
    }
    return kept;
}

typedef struct {
    lull_root_visitor *visitor;
    lull_tracer *tracer;
} stack_reader;

// STACK-ENDS.
static void visit_words(void *data, uintptr_t *words, size_t count) {
    const stack_reader *reader = data;
    reader->visitor->stack_words += count;
    count = lull_sift_words(reader->visitor->arena, words, count);
    if (!count) return;
    lull_trace_slots(reader->tracer, words, count);
    size_t ends = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = words[i];
        words[ends] = word - 1;
        ends += lull_may_be_an_end(word);
    }
    lull_trace_slots(reader->tracer, words, ends);
}

static lull_tracer *tracer_for(lull_root_visitor *visitor, lull_root_origin origin, lull_root_kind kind) {
    origin.kind = kind;
    return visitor->tracer_for(visitor, origin);
}

void lull_stack_roots_visit(const lull_stack_roots *roots, const lull_frame *top_frame, lull_root_origin origin,
                            lull_root_visitor *visitor) {
    lull_tracer *words = roots->precise ? NULL : tracer_for(visitor, origin, LULL_ROOT_STACK);
    if (words) lull_stack_scan(&roots->stack, visit_words, &(stack_reader){visitor, words});
    lull_tracer *frames = tracer_for(visitor, origin, LULL_ROOT_FRAME);
    for (const lull_frame *frame = top_frame; frames && frame; frame = frame->below) {
        if (frame->count == LULL_FRAME_POPPED)
            lull_fatal("frames popped out of order: the frame at %p was popped before one above it", (void *)frame);
        lull_trace_slots(frames, frame->slots, frame->count);
    }
    lull_tracer *callback = roots->trace_roots ? tracer_for(visitor, origin, LULL_ROOT_CALLBACK) : NULL;
    if (callback) roots->trace_roots(roots->data, callback);
}
