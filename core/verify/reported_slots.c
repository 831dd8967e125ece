// Checks the slots that trace callbacks report. They may move, so they have no shadows: each check
// compares a holder's words with those that it reported to the last, and a difference needs a stamp.
#include "core/verify/state.h"

enum {
    REFERENCE = 1,     // its target was alive at every check since the word appeared
    OLD_TARGET = 2,    // and was marked at the last
    STILL_PRESENT = 4, // reported to the running check too
};

// A slot may be filled some time before its holder reports it, so the last two stamps count.
bool lull_was_stored_lately(const lull_verifier *verifier, size_t offset) {
    uint8_t stamp = atomic_load_explicit(&lull_note_at(verifier, offset)->stored, memory_order_relaxed);
    return stamp == lull_stamp(verifier->checks) || stamp == lull_stamp(verifier->checks - 1);
}

void lull_retrace_reported(lull_retrace *retrace, size_t holder, const void *slot, size_t offset, size_t target) {
    const lull_verifier *verifier = retrace->verifier;
    const lull_memory *memory = verifier->memory;
    uint8_t side = lull_object_side(&memory->arena, target);
    bool condemned = side & memory->colours.condemned;
    if (condemned && retrace->exact) lull_verifier_fault(verifier, LULL_FAULT_UNMARKED, holder, slot, target);
    if (retrace->exact && !memory->generational) return; // this collector needs no barrier

    uintptr_t owner = (uintptr_t)memory->arena.base + holder;
    lull_fact *before = lull_facts_find(&verifier->reported, owner, offset);
    if (before) before->flags |= STILL_PRESENT;
    if (side && lull_was_reached(&verifier->reached_before, holder) && !lull_was_stored_lately(verifier, offset)) {
        bool young = memory->generational && !lull_was_reached(&verifier->reached_before, target);
        if (!before && (condemned || young))
            lull_verifier_fault(verifier, LULL_FAULT_UNSEEN_STORE, holder, slot, target);
        if (before && before->flags & OLD_TARGET && condemned)
            lull_verifier_fault(verifier, LULL_FAULT_UNMARKED, holder, slot, target);
    }

    lull_fact *now = lull_facts_add(&retrace->reported, owner, offset);
    retrace->failed |= !now;
    if (!now) return;
    now->slot = slot;
    if (side && !condemned && (!before || before->flags & REFERENCE))
        now->flags = side & memory->colours.old ? REFERENCE | OLD_TARGET : REFERENCE;
}

// A slot may turn weak with no store, as when the other half of its entry is cleared.
void lull_retrace_reported_weakly(const lull_retrace *retrace, size_t holder, size_t offset) {
    const lull_verifier *verifier = retrace->verifier;
    lull_fact *before = lull_facts_find(&verifier->reported, (uintptr_t)verifier->memory->arena.base + holder, offset);
    if (before) before->flags |= STILL_PRESENT;
}

void lull_retrace_find_vanished(const lull_retrace *retrace) {
    const lull_verifier *verifier = retrace->verifier;
    for (size_t i = 0; verifier->concurrent && i < verifier->reported.capacity; i++) {
        const lull_fact *fact = &verifier->reported.entries[i];
        if ((fact->flags & (REFERENCE | STILL_PRESENT)) != REFERENCE) continue;
        size_t holder = lull_offset_of(verifier->memory, (void *)fact->owner);
        size_t target = lull_verifier_object_at(verifier, fact->key);
        uint8_t stamp = atomic_load_explicit(&lull_note_at(verifier, fact->key)->overwritten, memory_order_relaxed);
        if (lull_was_reached(&retrace->reached, holder) && stamp != lull_stamp(verifier->checks))
            lull_verifier_fault(verifier, LULL_FAULT_UNSEEN_DELETION, holder, fact->slot, target);
    }
}
