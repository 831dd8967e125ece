// The shadows of slots, and the lives of the objects that have them.
#include <stdlib.h>

#include "base/hash.h"
#include "core/verify/state.h"

// A shadow is 0 for a word that points outside the heap, and otherwise its offset above these bits.
enum { IN_HEAP = 1, TRUSTED = 2, FLAG_BITS = 2 };
enum { STRIPES = 1 << LULL_VERIFIER_STRIPE_BITS };

_Static_assert(sizeof(lull_granule_note) == LULL_SHADOW_NOTE_BYTES, "a shadow's size");

void lull_verifier_destroy(lull_verifier *verifier) {
    if (!verifier) return;
    lull_page_list_free(&verifier->retrace.reached.bits);
    lull_page_list_free(&verifier->retrace.stack);
    lull_facts_free(&verifier->retrace.reported);
    lull_facts_free(&verifier->retrace.lenders);
    lull_page_list_free(&verifier->reached_before.bits);
    lull_facts_free(&verifier->reported);
    lull_facts_free(&verifier->warned);
    for (size_t i = 0; i < STRIPES; i++) {
        lull_facts_free(&verifier->stripes[i].handles);
        lull_facts_free(&verifier->stripes[i].given_up);
    }
    free(verifier);
}

lull_verifier *lull_verifier_create(const lull_marking *marking) {
    const lull_arena *arena = &marking->memory->arena;
    lull_verifier *verifier = aligned_alloc(_Alignof(lull_verifier), sizeof *verifier);
    if (!verifier) return NULL;
    *verifier = (lull_verifier){.marking = marking,
                                .memory = marking->memory,
                                .concurrent = marking->concurrent,
                                .warned_lock = LULL_MUTEX,
                                .shadows = (uintptr_t *)arena->shadows,
                                .notes = (lull_granule_note *)arena->notes};
    for (size_t i = 0; i < STRIPES; i++) verifier->stripes[i].lock = LULL_MUTEX;
    lull_statics_find(&verifier->statics);
    return verifier;
}

lull_verifier_stripe *lull_verifier_lock(lull_verifier *verifier, size_t key) {
    lull_verifier_stripe *stripe = &verifier->stripes[lull_hash(key) >> (64 - LULL_VERIFIER_STRIPE_BITS)];
    lull_lock(&stripe->lock);
    return stripe;
}

// The words of an object that are slots: those in mask, and those from tail up to words.
typedef struct {
    uint64_t mask;
    size_t tail, words;
} fixed_slots;

static fixed_slots fixed_slots_of(const lull_memory *memory, size_t holder) {
    const lull_type_info *type = lull_type_of(&memory->arena, holder);
    const lull_layout *layout = &type->layout;
    size_t words = lull_object_bytes(&memory->arena, holder) / sizeof(lull_slot);
    if (type->id == LULL_EPHEMERON_TYPE) return (fixed_slots){LULL_REF(lull_ephemeron, value), words, words};
    return (fixed_slots){lull_layout_mask(layout, words), lull_layout_tail(layout, words), words};
}

void lull_each_fixed_slot(const lull_memory *memory, size_t holder, void (*visit)(void *, size_t, const lull_slot *),
                          void *data) {
    const lull_slot *slots = (const lull_slot *)(memory->arena.base + holder);
    fixed_slots fixed = fixed_slots_of(memory, holder);
    for (uint64_t mask = fixed.mask; mask; mask &= mask - 1) visit(data, holder, &slots[__builtin_ctzll(mask)]);
    for (size_t i = fixed.tail; i < fixed.words; i++) visit(data, holder, &slots[i]);
}

bool lull_is_fixed_slot(const lull_memory *memory, size_t holder, const void *slot) {
    fixed_slots fixed = fixed_slots_of(memory, holder);
    size_t index = (lull_offset_of(memory, slot) - holder) / sizeof(lull_slot);
    return index < fixed.words && (index >= fixed.tail || (index < 64 && fixed.mask >> index & 1));
}

static uintptr_t untrusted_shadow(const lull_arena *arena, uintptr_t word) {
    size_t offset = lull_word_offset(arena, word);
    return offset < lull_arena_bytes(arena) ? offset << FLAG_BITS | IN_HEAP : 0;
}

static size_t target_of(const lull_verifier *verifier, uintptr_t shadow) {
    return shadow ? lull_verifier_object_at(verifier, shadow >> FLAG_BITS) : LULL_NO_OBJECT;
}

void lull_shadow_learn(lull_verifier *verifier, size_t holder, const void *slot, uintptr_t word, bool barriered) {
    const lull_memory *memory = verifier->memory;
    uintptr_t learnt = untrusted_shadow(&memory->arena, word);
    uint8_t side = lull_object_side(&memory->arena, target_of(verifier, learnt));
    if (!side) lull_name_stale_word(verifier, (lull_place){.slot = slot, .holder = holder}, word, LULL_NO_OBJECT);
    // Only the barrier tells a young cycle of an older holder's newborn target.
    if (side & memory->colours.old ||
        (side & memory->colours.newborn && (barriered || lull_is_newborn(memory, holder))))
        learnt |= TRUSTED;
    size_t at = lull_offset_of(memory, slot);
    if (lull_shadow_get(verifier, at) != learnt) lull_shadow_set(verifier, at, learnt); // numbers take no memory
}

// The check of SHADOW-SEEN.
void lull_shadow_compare(lull_verifier *verifier, size_t holder, const void *slot, uintptr_t word) {
    const lull_memory *memory = verifier->memory;
    uintptr_t seen = lull_shadow_get(verifier, lull_offset_of(memory, slot)),
              found = untrusted_shadow(&memory->arena, word);
    if ((seen & ~(uintptr_t)TRUSTED) == found) return;
    size_t before = target_of(verifier, seen), now = target_of(verifier, found);
    if (before != now && now != LULL_NO_OBJECT && memory->generational)
        lull_verifier_fault(verifier, LULL_FAULT_UNSEEN_STORE, holder, slot, now);
    if (before != now && before != LULL_NO_OBJECT && verifier->concurrent)
        lull_verifier_fault(verifier, LULL_FAULT_UNSEEN_DELETION, holder, slot, before);
    lull_shadow_learn(verifier, holder, slot, word, false);
}

// The check of SHADOW-TRUSTED, and through it of SNAPSHOT-KEPT and REM-COMPLETE.
void lull_shadow_check_target(const lull_retrace *retrace, size_t holder, const void *slot, size_t target) {
    lull_verifier *verifier = retrace->verifier;
    const lull_memory *memory = verifier->memory;
    size_t at = lull_offset_of(memory, slot);
    uint8_t side = lull_object_side(&memory->arena, target);
    if (side & memory->colours.old) lull_shadow_set(verifier, at, lull_shadow_get(verifier, at) | TRUSTED);
    if (!(side & memory->colours.condemned)) return;
    if (retrace->exact || lull_shadow_get(verifier, at) & TRUSTED)
        lull_verifier_fault(verifier, LULL_FAULT_UNMARKED, holder, slot, target);
    lull_name_stale_word(verifier, (lull_place){.slot = slot, .holder = holder}, lull_slot_read(slot), target);
}

static void learn_slot(void *verifier, size_t holder, const lull_slot *slot) {
    lull_shadow_learn(verifier, holder, slot, lull_slot_read(slot), false);
}

void lull_shadow_seal(lull_verifier *verifier, size_t holder) {
    if (lull_cell_get_state(verifier, holder) != LULL_CELL_OPEN) return;
    lull_each_fixed_slot(verifier->memory, holder, learn_slot, verifier);
    lull_cell_set_state(verifier, holder, LULL_CELL_SEALED);
}

void lull_verifier_seal_newest(lull_verifier *verifier, void **newest) {
    if (!*newest) return;
    size_t holder = lull_offset_of(verifier->memory, *newest);
    *newest = NULL;
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, holder);
    lull_shadow_seal(verifier, holder);
    lull_unlock(&stripe->lock);
}

void lull_verifier_born(lull_verifier *verifier, void **newest, void *object) {
    // In this order, or an integer in the last object could be trusted for a reference to this one.
    lull_verifier_seal_newest(verifier, newest);
    lull_cell_set_state(verifier, lull_offset_of(verifier->memory, object), LULL_CELL_OPEN);
    *newest = object;
}
