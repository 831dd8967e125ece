// Layouts: which words of an object are reference slots. Traced and counted objects share them.
#ifndef LULL_CORE_MEMORY_LAYOUT_H
#define LULL_CORE_MEMORY_LAYOUT_H

#include <lull/objects.h>

// Whoever walks slots puts this first in its own state. visit reads the slots before it returns.
struct lull_tracer {
    void (*visit)(lull_tracer *tracer, const lull_slot *slots, size_t count);
};

// LULL_INVALID, with the cause, for a layout that cannot be used.
lull_result lull_layout_check(const lull_layout *layout);

static inline bool lull_layout_is_leaf(const lull_layout *layout) {
    return !layout->ref_words && !(layout->flags & LULL_ALL_REFS) && !layout->trace;
}

// Whether an object may report another's slots, and so gain references with no store.
static inline bool lull_layout_may_share(const lull_layout *layout) {
    return layout->trace && !(layout->flags & LULL_PRIVATE_SLOTS);
}

// The index from which every word is a slot; words, if there is no such tail.
static inline size_t lull_layout_tail(const lull_layout *layout, size_t words) {
    return layout->flags & LULL_ALL_REFS && layout->first_ref < words ? layout->first_ref : words;
}

// The bits of ref_words that lie before the tail, so that no slot is visited twice.
static inline uint64_t lull_layout_mask(const lull_layout *layout, size_t words) {
    size_t tail = lull_layout_tail(layout, words);
    return tail < 64 ? layout->ref_words & ((UINT64_C(1) << tail) - 1) : layout->ref_words;
}

// Visits the slots of an object of that many words: the mask's, the tail's, then the callback's.
void lull_layout_visit(const lull_layout *layout, const void *object, size_t words, lull_tracer *tracer);

#endif
