// The words in which the verifier reports a fault, and how often it warns.
#include <stdio.h>

#include "base/error.h"
#include "core/verify/state.h"

enum { MOST_WARNINGS = 4 }; // so that an array of addresses does not flood the screen

lull_description lull_describe_as(const lull_memory *memory, const lull_type_info *type, size_t object) {
    lull_description out;
    (void)snprintf(out.text, sizeof out.text, "\"%.120s\" %p", type ? type->name : "?",
                   (void *)(memory->arena.base + object));
    return out;
}

lull_description lull_describe_object(const lull_memory *memory, size_t object) {
    return lull_describe_as(memory, lull_type_of(&memory->arena, object), object);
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

void lull_fault_freed(const char *call, const char *role, const void *address, lull_description object) {
    lull_fatal("%s: the %s %p is in a freed object, %s; no root or slot held it during a cycle", call, role, address,
               object.text);
}

bool lull_is_news(lull_verifier *verifier, lull_sign sign, uint32_t holder_type, size_t detail) {
    uintptr_t subject = ((uintptr_t)sign + 1) * LULL_MAX_TYPES + holder_type;
    lull_fact_table *warned = &verifier->warned;
    lull_lock(&verifier->warned_lock);
    lull_fact *tally = lull_facts_find(warned, subject, detail) ? NULL : lull_facts_add(warned, subject, SIZE_MAX);
    bool is_news = tally && tally->flags < MOST_WARNINGS;
    if (is_news) {
        tally->flags++;
        is_news = lull_facts_add(warned, subject, detail);
    }
    lull_unlock(&verifier->warned_lock);
    return is_news;
}
