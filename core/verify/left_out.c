// Names a field that its layout leaves out, or a static variable that is no root, when it points at an object that is
// about to be freed. It only warns, since a correct program may keep an address that it never follows.
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/error.h"
#include "base/futex.h"
#include "core/verify/state.h"
#include "safepoint/stack.h"

enum { MOST_WORDS = 512 }; // the rest of a larger object is data

// The object that a word points at the first granule of, if it is about to be freed.
static size_t doomed_target(const lull_verifier *verifier, uintptr_t word) {
    size_t offset = lull_word_offset(&verifier->memory->arena, word),
           target = lull_verifier_object_at(verifier, offset);
    return lull_is_condemned(verifier->memory, target) && offset - target < LULL_GRANULE_BYTES ? target
                                                                                               : LULL_NO_OBJECT;
}

// A native thread may be writing these bytes, and variables have redzones. Any value read from them will do.
static uintptr_t read_word(const volatile uintptr_t *word) {
    uintptr_t copy;
    lull_copy_conservatively(&copy, word, 1);
    return copy;
}

void lull_name_left_out_fields(lull_verifier *verifier, size_t holder) {
    const lull_memory *memory = verifier->memory;
    const lull_type_info *type = lull_type_of(&memory->arena, holder);
    if (type->id < LULL_FIRST_PROGRAM_TYPE || type->reports_roots) return;
    const uintptr_t *words = (const uintptr_t *)(memory->arena.base + holder);
    size_t count = lull_layout_tail(
        &type->layout, lull_least(lull_object_bytes(&memory->arena, holder) / sizeof *words, (size_t)MOST_WORDS));
    for (size_t i = 0; i < count; i++) {
        if (i < 64 && type->layout.ref_words >> i & 1) continue;
        size_t target = doomed_target(verifier, read_word(&words[i]));
        if (target == LULL_NO_OBJECT || !lull_is_news(verifier, LULL_SIGN_LEFT_OUT_FIELD, type->id, i)) continue;
        lull_warn("verify: %s, %s, points at %s, which is about to be freed; if that field is a reference, it was left "
                  "out of the layout",
                  lull_describe_object(memory, holder).text, lull_describe_slot(memory, holder, &words[i]).text,
                  lull_describe_object(memory, target).text);
    }
}

// The last writable segment has .data and .bss. dl_iterate_phdr would take a lock that a child of fork may find held.
void lull_statics_find(lull_statics *statics) {
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    for (const ElfW(Phdr) *each = segments; each < segments + getauxval(AT_PHNUM); each++) {
        if (each->p_type == PT_PHDR) statics->bias = (uintptr_t)segments - each->p_vaddr;
        if (each->p_type != PT_LOAD || !(each->p_flags & PF_W)) continue;
        statics->start = lull_round_up(statics->bias + each->p_vaddr, sizeof(lull_slot));
        statics->end =
            statics->bias + each->p_vaddr + lull_least((size_t)each->p_memsz, (size_t)LULL_MOST_STATIC_BYTES);
    }
}

void lull_statics_note_root(lull_statics *statics, const void *slot) {
    size_t index = ((uintptr_t)slot - statics->start) / sizeof(lull_slot);
    if (index < LULL_MOST_STATIC_BYTES / sizeof(lull_slot))
        statics->were_roots[index / 64] |= UINT64_C(1) << index % 64;
}

static bool was_a_root(const lull_statics *statics, uintptr_t address) {
    size_t index = (address - statics->start) / sizeof(lull_slot);
    return statics->were_roots[index / 64] >> index % 64 & 1;
}

// The program may have made a guard page among its variables. This call reads the word, and wakes nobody.
static bool is_readable(uintptr_t address) {
    return syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, NULL, address, 0) >= 0 || errno != EFAULT;
}

static void name_static(lull_verifier *verifier, uintptr_t address) {
    size_t target = doomed_target(verifier, read_word((const uintptr_t *)address));
    if (target == LULL_NO_OBJECT || was_a_root(&verifier->statics, address) ||
        !lull_is_news(verifier, LULL_SIGN_LEFT_OUT_STATIC, 0, address))
        return;
    lull_warn("verify: static data at %p (%#zx in the executable) points at %s, which is about to be freed; if that "
              "variable is a reference, it was left out of the roots",
              (void *)address, (size_t)(address - verifier->statics.bias),
              lull_describe_object(verifier->memory, target).text);
}

// Most of a large program's variables are zeroed buffers. The range lies within a page.
static bool are_zero(uintptr_t start, uintptr_t end) {
    uintptr_t words[LULL_PAGE_BYTES / sizeof(uintptr_t)], bits = 0;
    size_t count = (end - start + sizeof *words - 1) / sizeof *words;
    lull_copy_conservatively(words, (const uintptr_t *)start, count);
    for (size_t i = 0; i < count; i++) bits |= words[i];
    if (bits) explicit_bzero(words, sizeof words); // or a later scan of this stack would find the copies
    return !bits;
}

void lull_name_left_out_statics(lull_verifier *verifier) {
    for (uintptr_t start = verifier->statics.start, end; start < verifier->statics.end; start = end) {
        end = lull_least(lull_round_up(start + 1, LULL_PAGE_BYTES), verifier->statics.end);
        if (!is_readable(start) || are_zero(start, end)) continue;
        for (uintptr_t address = start; address < end; address += sizeof(lull_slot)) name_static(verifier, address);
    }
}
