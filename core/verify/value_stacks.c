// Checks that a parked value stack holds still. Its slots move and come and go, so it has one shadow for them all: that
// of its first word is a sum over the references that it was parked with, or 0 once a barrier has changed one.
#include "base/hash.h"
#include "core/verify/state.h"

typedef struct {
    lull_tracer tracer;
    const lull_arena *arena;
    uintptr_t sum;
} adder;

static void add_words(lull_tracer *tracer, const lull_slot *slots, size_t count) {
    adder *total = (adder *)tracer;
    for (size_t i = 0; i < count; i++) {
        size_t offset = lull_word_offset(total->arena, lull_slot_read(&slots[i]));
        if (offset < total->arena->most_bytes) total->sum += lull_hash(offset + 1) << 1;
    }
}

static uintptr_t sum_of(const lull_memory *memory, const void *stack) {
    adder total = {{add_words}, &memory->arena, 1};
    lull_type_of(&memory->arena, lull_offset_of(memory, stack))->layout.trace(stack, &total.tracer);
    return total.sum;
}

static void set_sum(lull_verifier *verifier, const void *stack, bool is_known) {
    size_t holder = lull_offset_of(verifier->memory, stack);
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, holder);
    lull_shadow_set(verifier, holder, is_known ? sum_of(verifier->memory, stack) : 0);
    lull_unlock(&stripe->lock);
}

void lull_verifier_stack_parked(lull_verifier *verifier, const void *stack) {
    set_sum(verifier, stack, verifier->concurrent || verifier->memory->generational);
}

void lull_verifier_forget_stack(lull_verifier *verifier, const void *stack) { set_sum(verifier, stack, false); }

void lull_verifier_check_stack(lull_verifier *verifier, const void *stack) {
    size_t holder = lull_offset_of(verifier->memory, stack);
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, holder);
    uintptr_t parked_with = lull_shadow_get(verifier, holder);
    bool has_changed = parked_with && parked_with != sum_of(verifier->memory, stack);
    lull_unlock(&stripe->lock);
    if (has_changed)
        lull_fatal("verify: missed write barrier: the value stack %s gained or lost a reference while it was parked; "
                   "switch to it first, or use lull_store",
                   lull_describe_object(verifier->memory, holder).text);
}
