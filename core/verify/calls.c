// What the verifier checks as the program calls: stores, and the use of handles.

#include "base/error.h"
#include "core/marking/weak_slots.h"
#include "core/verify/state.h"

static size_t check_holder(const lull_verifier *verifier, const char *call, const void *holder) {
    const lull_memory *memory = verifier->memory;
    size_t offset = lull_address_offset(&memory->arena, holder), object = lull_verifier_object_at(verifier, offset);
    if (object == LULL_NO_OBJECT) {
        lull_verifier_check_not_freed(verifier, call, "holder", holder);
        lull_fatal("%s: the holder %p is not an object of this heap; pass what lull_alloc returned, with no tag, or "
                   "NULL for a thread's roots",
                   call, holder);
    }
    if (object != offset)
        lull_fatal("%s: the holder %p is not an object's start: it is %zu bytes into %s", call, holder, offset - object,
                   lull_describe_object(memory, object).text);
    // The stage first: only after marking has ended is a side byte final.
    if (!lull_grey_takes_logs(&verifier->marking->grey) && lull_is_condemned(memory, object))
        lull_fault_freed(call, "holder", holder, lull_describe_object(memory, object));
    return object;
}

static uintptr_t swap(void *slot, const uintptr_t *expected, uintptr_t value) {
    // The orders are those of lull_exchange.
    if (!expected) return __atomic_exchange_n((lull_slot *)slot, value, __ATOMIC_ACQ_REL);
    uintptr_t old = *expected;
    __atomic_compare_exchange_n((lull_slot *)slot, &old, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return old;
}

// A trace callback's slots move and come and go, so the stamps go by where the words point.
static uintptr_t store_unshadowed(lull_verifier *verifier, void *slot, const uintptr_t *expected, uintptr_t value) {
    const lull_arena *arena = &verifier->memory->arena;
    LULL_SECTION(); // or a child of fork could find the word without its stamp
    uintptr_t old = swap(slot, expected, value);
    if (expected && old != *expected) return old;
    size_t in = lull_word_offset(arena, value), out = lull_word_offset(arena, old);
    uint8_t stamp = lull_stamp(verifier->checks);
    if (in < lull_arena_bytes(arena))
        atomic_store_explicit(&lull_note_at(verifier, in)->stored, stamp, memory_order_relaxed);
    if (out < lull_arena_bytes(arena))
        atomic_store_explicit(&lull_note_at(verifier, out)->overwritten, stamp, memory_order_relaxed);
    return old;
}

// See value_stacks.c. It needs the holder's stripe.
static void forget_sum_of_stack(lull_verifier *verifier, size_t holder) {
    if (lull_type_of(&verifier->memory->arena, holder)->layout.flags & LULL_VALUE_STACK)
        lull_shadow_set(verifier, holder, 0);
}

static uintptr_t store_in_stack(lull_verifier *verifier, size_t holder, void *slot, const uintptr_t *expected,
                                uintptr_t value) {
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, holder);
    uintptr_t old = store_unshadowed(verifier, slot, expected, value);
    forget_sum_of_stack(verifier, holder);
    lull_unlock(&stripe->lock);
    return old;
}

static bool may_report(const lull_memory *memory, size_t holder, const void *slot) {
    const lull_layout *layout = &lull_type_of(&memory->arena, holder)->layout;
    return layout->trace ||
           (layout->trace_entries && lull_offset_of(memory, slot) - holder < lull_object_bytes(&memory->arena, holder));
}

static uintptr_t store_shadowed(lull_verifier *verifier, size_t holder, void *slot, const uintptr_t *expected,
                                uintptr_t value) {
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, holder);
    // A callback may report a slot that the layout has too.
    uintptr_t old = lull_layout_calls_back(&lull_type_of(&verifier->memory->arena, holder)->layout)
                        ? store_unshadowed(verifier, slot, expected, value)
                        : swap(slot, expected, value);
    forget_sum_of_stack(verifier, holder);
    if (lull_cell_get_state(verifier, holder) == LULL_CELL_SEALED) {
        lull_shadow_compare(verifier, holder, slot, old);
        if (!expected || old == *expected) lull_shadow_learn(verifier, holder, slot, value, true);
    }
    lull_unlock(&stripe->lock);
    return old;
}

uintptr_t lull_verifier_store(lull_verifier *verifier, const char *call, const void *holder, void *slot,
                              const uintptr_t *expected, uintptr_t value) {
    const lull_memory *memory = verifier->memory;
    if (lull_address_offset(&memory->arena, holder) >= lull_arena_bytes(&memory->arena) &&
        (uintptr_t)holder != LULL_POISON_WORD &&
        lull_address_offset(&memory->arena, slot) >= lull_arena_bytes(&memory->arena))
        holder = NULL; // static data or malloc memory
    slot = (void *)lull_plain_address(slot);
    size_t object =
        holder ? check_holder(verifier, call, holder) : lull_verifier_object_at(verifier, lull_offset_of(memory, slot));
    if (!slot || (uintptr_t)slot % sizeof(lull_slot))
        lull_fatal("%s: the slot %p is NULL or not aligned to a word", call, slot);
    // Any other word is allowed, even one that points at a freed object: it may be an integer.
    lull_check_not_poison(verifier, call, "value", value);
    if (object != LULL_NO_OBJECT && lull_is_fixed_slot(memory, object, slot))
        return store_shadowed(verifier, object, slot, expected, value);
    if (holder && !may_report(memory, object, slot))
        lull_fatal("%s: %s, %s, is not a reference slot in the layout of its type, so it keeps nothing alive", call,
                   lull_describe_object(memory, object).text, lull_describe_slot(memory, object, slot).text);
    lull_verifier_check_not_freed(verifier, call, "slot", slot);
    if (holder && lull_type_of(&memory->arena, object)->layout.flags & LULL_VALUE_STACK)
        return store_in_stack(verifier, object, slot, expected, value);
    return store_unshadowed(verifier, slot, expected, value);
}

// Only trace_entries can tell of one slot at little cost.
void lull_verifier_weak_load(const lull_verifier *verifier, const void *slot, bool has_settled) {
    const lull_memory *memory = verifier->memory;
    lull_verifier_check_not_freed(verifier, "lull_weak_load", "slot", slot);
    size_t holder = lull_verifier_object_at(verifier, lull_offset_of(memory, slot));
    if (has_settled || holder == LULL_NO_OBJECT || !lull_type_of(&memory->arena, holder)->layout.trace_entries) return;
    if (lull_slot_role_of(memory, holder, slot).is_late)
        lull_fatal("lull_weak_load: %s, %s, is a late slot; call lull_weak_settle first, with no safepoint in between",
                   lull_describe_object(memory, holder).text, lull_describe_slot(memory, holder, slot).text);
}

void lull_verifier_handle(lull_verifier *verifier, const char *call, const void *handle, lull_handle_event event) {
    if (!handle) lull_fatal("%s: the handle is NULL", call);
    lull_check_not_poison(verifier, call, "handle", (uintptr_t)handle);
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, (uintptr_t)handle);
    lull_fact *fact = event == LULL_HANDLE_FREED ? lull_facts_add(&stripe->handles, (uintptr_t)handle, 0)
                                                 : lull_facts_find(&stripe->handles, (uintptr_t)handle, 0);
    if (fact && fact->flags == LULL_HANDLE_FREED && event != LULL_HANDLE_MADE)
        lull_fatal("%s: %s: the handle %p was already freed", call,
                   event == LULL_HANDLE_FREED ? "double free" : "use after free", handle);
    if (fact) fact->flags = event;
    lull_unlock(&stripe->lock);
    if (!fact && event == LULL_HANDLE_FREED)
        lull_warn("verify: no memory to note that the handle %p is freed, so its use goes unchecked", handle);
}
