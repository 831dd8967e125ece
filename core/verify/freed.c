// Freed objects: their poison, and the signs that a program still uses one. A word in a slot or a root may be an
// integer, so those signs are only warnings.
//
// FREED-NAMED: until its memory is reused, the shadow of a freed object's first word is its type's id.
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "core/verify/state.h"

enum { MOST_SUSPECTS = 3 };

static lull_cell_state state_at(const lull_verifier *verifier, size_t offset) {
    return offset < lull_arena_bytes(&verifier->memory->arena) ? lull_cell_get_state(verifier, offset)
                                                               : LULL_CELL_UNUSED;
}

void lull_verifier_freed(void *data, size_t object, size_t bytes) {
    lull_verifier *verifier = data;
    const lull_arena *arena = &verifier->memory->arena;
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, object); // against lull_verifier_compare_all
    memset(arena->base + object, LULL_POISON, bytes);
    // Smaller objects may have started inside it before, and their names have been overwritten.
    for (size_t inner = object + LULL_GRANULE_BYTES; inner < object + bytes; inner += LULL_GRANULE_BYTES)
        if (lull_cell_get_state(verifier, inner) != LULL_CELL_UNUSED)
            lull_cell_set_state(verifier, inner, LULL_CELL_UNUSED);
    lull_shadow_set(verifier, object, lull_type_of(arena, object)->id);
    lull_cell_set_state(verifier, object, LULL_CELL_FREED);
    lull_fact *given_up = lull_facts_find(&stripe->given_up, object + 1, 0);
    if (given_up) given_up->flags = 0;
    lull_unlock(&stripe->lock);
}

// With no memory for the fact, it goes unchecked.
void lull_verifier_given_up(lull_verifier *verifier, const void *object) {
    size_t offset = lull_offset_of(verifier->memory, object);
    lull_flag_set(&verifier->has_given_up, true);
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, offset);
    lull_fact *fact = lull_facts_add(&stripe->given_up, offset + 1, 0);
    if (fact && fact->flags++)
        lull_fatal("lull_free: double free: %s was already given to lull_free or lull_realloc",
                   lull_describe_object(verifier->memory, offset).text);
    lull_unlock(&stripe->lock);
}

// Where the freed object started that an offset lies in, or LULL_NO_OBJECT if there was none or something lives there.
static size_t freed_object_at(const lull_verifier *verifier, size_t offset) {
    const lull_arena *arena = &verifier->memory->arena;
    if (offset >= lull_arena_bytes(arena) || lull_verifier_object_at(verifier, offset) != LULL_NO_OBJECT)
        return LULL_NO_OBJECT;
    offset -= offset % LULL_GRANULE_BYTES;
    size_t cell = state_at(verifier, offset) == LULL_CELL_FREED ? offset : lull_arena_find_cell(arena, offset);
    // A free page no longer says where its cells were, so the nearest start before the offset stands in.
    for (size_t at = offset; cell == LULL_NO_OBJECT && at <= offset && offset - at < LULL_PAGE_BYTES;
         at -= LULL_GRANULE_BYTES)
        if (state_at(verifier, at) != LULL_CELL_UNUSED) cell = at;
    return state_at(verifier, cell) == LULL_CELL_FREED ? cell : LULL_NO_OBJECT;
}

// The same for a word that points at an object's first granule, as few integers do.
static size_t freed_object_starting(const lull_verifier *verifier, size_t offset) {
    return state_at(verifier, offset) == LULL_CELL_FREED ? freed_object_at(verifier, offset) : LULL_NO_OBJECT;
}

// NULL if another thread has just reused the memory.
static const lull_type_info *type_of_freed(const lull_verifier *verifier, size_t object) {
    uintptr_t id = lull_shadow_get(verifier, object);
    return id < LULL_MAX_TYPES ? lull_types_find(&verifier->memory->types, (lull_type){(uint32_t)id}) : NULL;
}

static lull_description describe_freed(const lull_verifier *verifier, size_t object) {
    return lull_describe_as(verifier->memory, type_of_freed(verifier, object), object);
}

// The freed objects that the calling thread's stack and registers point at, the innermost first.
typedef struct {
    const lull_verifier *verifier;
    lull_stack stack;
    size_t objects[MOST_SUSPECTS], count;
} suspects;

static void add_suspects(void *data, uintptr_t *words, size_t count) {
    suspects *found = data;
    for (size_t i = 0; i < count && found->count < MOST_SUSPECTS; i++) {
        size_t offset = lull_word_offset(&found->verifier->memory->arena, words[i]);
        size_t object = freed_object_starting(found->verifier, offset);
        bool is_new = object != LULL_NO_OBJECT;
        for (size_t j = 0; j < found->count; j++) is_new &= found->objects[j] != object;
        if (is_new) found->objects[found->count++] = object;
    }
}

static void *find_suspects(void *data) {
    suspects *found = data;
    bool is_on_a_fiber = found->stack.top < found->stack.low || found->stack.top > found->stack.high;
    if (!is_on_a_fiber) lull_stack_scan(&found->stack, add_suspects, found);
    return NULL;
}

// Not inlined, since the stale words in its buffer would be the first suspects.
__attribute__((noinline, noreturn)) static void report_poison(const char *call, const char *role,
                                                              const suspects *found) {
    char list[2 * sizeof(lull_description) * MOST_SUSPECTS] = "";
    for (size_t i = 0, length = 0; i < found->count; i++)
        length += (size_t)snprintf(list + length, sizeof list - length, "%s %s", i ? " or" : ", perhaps",
                                   describe_freed(found->verifier, found->objects[i]).text);
    lull_fatal("%s: the %s %p is poison: it was read from a freed object%s", call, role, (void *)LULL_POISON_WORD,
               list);
}

// Poison does not say where it came from, but the thread that read it often still has the address.
void lull_check_not_poison(const lull_verifier *verifier, const char *call, const char *role, uintptr_t word) {
    if (word != LULL_POISON_WORD) return;
    suspects found = {.verifier = verifier};
    if (lull_stack_find(&found.stack) == LULL_OK) lull_stack_capture(&found.stack, find_suspects, &found);
    report_poison(call, role, &found);
}

void lull_verifier_check_not_freed(const lull_verifier *verifier, const char *call, const char *role,
                                   const void *address) {
    lull_check_not_poison(verifier, call, role, (uintptr_t)address);
    size_t object = freed_object_at(verifier, lull_offset_of(verifier->memory, address));
    if (object != LULL_NO_OBJECT) lull_fault_freed(call, role, address, describe_freed(verifier, object));
}

static lull_description describe_root(const lull_root_origin *origin, const void *slot) {
    static const char *const kinds[] = {[LULL_ROOT_FRAME] = "a frame",
                                        [LULL_ROOT_CALLBACK] = "trace_roots",
                                        [LULL_ROOT_RANGE] = "a root range",
                                        [LULL_ROOT_HANDLE] = "a handle",
                                        [LULL_ROOT_FINALIZER] = "a finalizer"};
    lull_description out;
    if (*origin->owner)
        (void)snprintf(out.text, sizeof out.text, "the slot %p in %s of \"%.64s\"", slot, kinds[origin->kind],
                       origin->owner);
    else
        (void)snprintf(out.text, sizeof out.text, "the slot %p in %s", slot, kinds[origin->kind]);
    return out;
}

void lull_name_stale_word(lull_verifier *verifier, lull_place place, uintptr_t word, size_t condemned) {
    const lull_memory *memory = verifier->memory;
    size_t offset = lull_word_offset(&memory->arena, word);
    size_t dead = condemned == LULL_NO_OBJECT ? freed_object_starting(verifier, offset) : condemned;
    if (word != LULL_POISON_WORD && (dead == LULL_NO_OBJECT || offset - dead >= LULL_GRANULE_BYTES)) return;
    const lull_type_info *type = dead == LULL_NO_OBJECT        ? NULL
                                 : condemned == LULL_NO_OBJECT ? type_of_freed(verifier, dead)
                                                               : lull_type_of(&memory->arena, dead);
    if (!lull_is_news(verifier, LULL_SIGN_STALE_WORD, place.root ? 0 : lull_type_of(&memory->arena, place.holder)->id,
                      type ? type->id : 0))
        return;

    char where[3 * sizeof(lull_description)];
    if (place.root)
        (void)snprintf(where, sizeof where, "%s", describe_root(place.root, place.slot).text);
    else
        (void)snprintf(where, sizeof where, "%s, %s,", lull_describe_object(memory, place.holder).text,
                       lull_describe_slot(memory, place.holder, place.slot).text);
    int cancel_state; // the caller may hold a lock, and writing is a cancellation point
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (dead == LULL_NO_OBJECT)
        lull_warn("verify: %s holds poison, which was read from a freed object", where);
    else
        lull_warn("verify: %s points at %s, which %s freed; if that word is a reference, no root or slot held it "
                  "during a cycle",
                  where, lull_describe_as(memory, type, dead).text,
                  condemned == LULL_NO_OBJECT ? "has been" : "is about to be");
    pthread_setcancelstate(cancel_state, &cancel_state);
}

void lull_name_given_up(lull_verifier *verifier, lull_place place, size_t target) {
    if (target == LULL_NO_OBJECT || !lull_flag(&verifier->has_given_up)) return;
    const lull_memory *memory = verifier->memory;
    lull_verifier_stripe *stripe = lull_verifier_lock(verifier, target);
    const lull_fact *fact = lull_facts_find(&stripe->given_up, target + 1, 0);
    bool is_given_up = fact && fact->flags;
    lull_unlock(&stripe->lock);
    if (!is_given_up || !lull_is_news(verifier, LULL_SIGN_GIVEN_UP, lull_type_of(&memory->arena, place.holder)->id,
                                      lull_type_of(&memory->arena, target)->id))
        return;
    lull_warn("verify: %s, %s, still refers to %s, which was given to lull_free or lull_realloc",
              lull_describe_object(memory, place.holder).text,
              lull_describe_slot(memory, place.holder, place.slot).text, lull_describe_object(memory, target).text);
}
