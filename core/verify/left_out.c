// Names a field that its layout leaves out, when it points at an object that is about to be freed. It only warns,
// since a correct program may keep an address that it never follows.
#include "base/error.h"
#include "core/verify/state.h"

enum {
    MOST_WORDS = 512,  // the rest of a larger object is data
    MOST_WARNINGS = 4, // for each type, so that an array of addresses does not flood the screen
};

// A native thread may be writing these bytes. Any value read from them will do.
__attribute__((no_sanitize("thread"), noinline)) static uintptr_t read_word(const volatile uintptr_t *word) {
    return *word;
}

static bool is_news(lull_verifier *verifier, const lull_type_info *type, size_t index) {
    if (lull_facts_find(&verifier->named_fields, (uintptr_t)type, index)) return false;
    lull_fact *of_type = lull_facts_add(&verifier->named_fields, (uintptr_t)type, SIZE_MAX);
    return of_type && of_type->flags++ < MOST_WARNINGS &&
           lull_facts_add(&verifier->named_fields, (uintptr_t)type, index);
}

void lull_name_left_out_fields(lull_verifier *verifier, size_t holder) {
    const lull_memory *memory = verifier->memory;
    const lull_type_info *type = lull_type_of(&memory->arena, holder);
    if (type->id <= LULL_TABLE_ENTRY_TYPE || type->reports_roots) return;
    const uintptr_t *words = (const uintptr_t *)(memory->arena.base + holder);
    size_t count = lull_layout_tail(
        &type->layout, lull_least(lull_object_bytes(&memory->arena, holder) / sizeof *words, (size_t)MOST_WORDS));
    for (size_t i = 0; i < count; i++) {
        if (i < 64 && type->layout.ref_words >> i & 1) continue;
        size_t offset = lull_word_offset(&memory->arena, read_word(&words[i])),
               target = lull_verifier_object_at(verifier, offset);
        if (!lull_is_condemned(memory, target) || offset - target >= LULL_GRANULE_BYTES || !is_news(verifier, type, i))
            continue;
        lull_warn("verify: %s, %s, points at %s, which is about to be freed; if that field is a reference, it was left "
                  "out of the layout",
                  lull_describe_object(memory, holder).text, lull_describe_slot(memory, holder, &words[i]).text,
                  lull_describe_object(memory, target).text);
    }
}
