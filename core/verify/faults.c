// The words in which the verifier reports a missed barrier.
#include <stdio.h>

#include "base/error.h"
#include "core/verify/state.h"

lull_description lull_describe_object(const lull_memory *memory, size_t object) {
    lull_description out;
    (void)snprintf(out.text, sizeof out.text, "\"%.120s\" %p", lull_type_of(&memory->arena, object)->name,
                   (void *)(memory->arena.base + object));
    return out;
}

lull_description lull_describe_slot(const lull_memory *memory, size_t holder, const void *slot) {
    lull_description out;
    size_t offset = lull_offset_of(memory, slot) - holder;
    if (offset < lull_object_bytes(&memory->arena, holder))
        (void)snprintf(out.text, sizeof out.text, "offset %zu", offset);
    else
        (void)snprintf(out.text, sizeof out.text, "outside slot %p", slot);
    return out;
}

void lull_verifier_fault(const lull_verifier *verifier, lull_fault fault, size_t holder, const void *slot,
                         size_t target) {
    const lull_memory *memory = verifier->memory;
    lull_description to = lull_describe_object(memory, target);
    if (holder == LULL_NO_OBJECT)
        lull_fatal("verify: the root at %p refers to %s, which the cycle did not mark; does trace_roots report the "
                   "same slots each time?",
                   slot, to.text);
    lull_description from = lull_describe_object(memory, holder), at = lull_describe_slot(memory, holder, slot);
    if (fault == LULL_FAULT_UNSEEN_STORE)
        lull_fatal("verify: missed write barrier: %s, %s, refers to %s, which was stored without lull_store", from.text,
                   at.text, to.text);
    if (fault == LULL_FAULT_UNSEEN_DELETION)
        lull_fatal("verify: missed write barrier: %s, %s, referred to %s, which was overwritten or dropped without "
                   "lull_store",
                   from.text, at.text, to.text);
    lull_fatal("verify: %s, %s, refers to %s, which the cycle did not mark: a missed write barrier, a trace callback "
               "that skipped the slot, or a fault in the collector",
               from.text, at.text, to.text);
}
