// Layouts: which words of an object are reference slots. Traced and counted objects share them.
#ifndef LULL_CORE_MEMORY_LAYOUT_H
#define LULL_CORE_MEMORY_LAYOUT_H

#include <lull/objects.h>

// Whoever walks slots puts this first in its own state. visit reads the slots before it returns.
struct lull_tracer {
    void (*visit)(lull_tracer *tracer, const lull_slot *slots, size_t count);
};

// One that tells weak slots from strong ones.
typedef struct lull_weak_tracer lull_weak_tracer;
// value is NULL unless the slot is the key of a pair. The result is lull_trace_weak's.
typedef bool lull_weak_visit(lull_weak_tracer *tracer, const lull_slot *slot, const lull_slot *value, unsigned flags);
struct lull_weak_tracer {
    lull_tracer tracer;
    lull_tracer *strong; // gets the other slots; or NULL
    lull_weak_visit *visit_weak;
};

void lull_pass_strong_slots_on(lull_tracer *tracer, const lull_slot *slots, size_t count);

static inline lull_weak_tracer lull_weak_tracer_over(lull_tracer *strong, lull_weak_visit *visit_weak) {
    return (lull_weak_tracer){{lull_pass_strong_slots_on}, strong, visit_weak};
}

// NULL for any other kind.
static inline lull_weak_tracer *lull_as_weak_tracer(lull_tracer *tracer) {
    return tracer->visit == lull_pass_strong_slots_on ? (lull_weak_tracer *)tracer : NULL;
}

// LULL_INVALID, with the cause, for a layout that cannot be used. The first is for counted objects.
lull_result lull_layout_check(const lull_layout *layout);
lull_result lull_layout_check_traced(const lull_layout *layout);

static inline bool lull_layout_calls_back(const lull_layout *layout) { return layout->trace || layout->trace_entries; }

static inline bool lull_layout_is_leaf(const lull_layout *layout) {
    return !layout->ref_words && !(layout->flags & LULL_ALL_REFS) && !lull_layout_calls_back(layout);
}

// Whether an object may report another's slots, and so gain references with no store.
static inline bool lull_layout_may_share(const lull_layout *layout) {
    return layout->trace && !(layout->flags & (LULL_PRIVATE_SLOTS | LULL_VALUE_STACK));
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

// Visits the slots of an object of that many words: the mask's, the tail's, then the callback's. It leaves
// out those of a value stack that is in use.
void lull_layout_visit(const lull_layout *layout, const void *object, size_t words, lull_tracer *tracer);
// Only the entries that have a byte from `from` up to `to`, in an object of that many bytes.
void lull_layout_visit_entries(const lull_layout *layout, const void *object, size_t bytes, size_t from, size_t to,
                               lull_tracer *tracer);
void lull_layout_visit_weakly(const lull_layout *layout, const void *object, size_t words, lull_weak_tracer *tracer);

#endif
