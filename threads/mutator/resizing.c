// Growing objects, and giving them up. Only a cycle frees a cell, so a program that goes on using one that it has given
// up finds zeros there, and never another object.
#include <string.h>

#include "base/error.h"
#include "base/pages.h"
#include "base/race_window.h"
#include "threads/mutator/take.h"

enum {
    STEP_BYTES = LULL_TRACT_BYTES,         // between two polls, and given back at once
    LEAST_RELEASED_BYTES = 2 * STEP_BYTES, // the pages of a smaller object are soon used again
};

// Some words of one object.
typedef struct {
    lull_thread *self;
    lull_slot *words; // the whole object's
    const lull_layout *layout;
    size_t count;
} object_view;

// Its words are NULL, and the last error is set, if the address is no start of one of the program's objects.
static object_view view_of(lull_thread *self, const char *call, void *object) {
    const lull_memory *memory = self->allocator.memory;
    if (LULL_RARELY(self->verifier)) lull_verifier_check_not_freed(self->verifier, call, "object", object);
    size_t offset = lull_arena_resolve(&memory->arena, (uintptr_t)object);
    if (offset == LULL_NO_OBJECT || offset != lull_offset_of(memory, object) ||
        lull_type_of(&memory->arena, offset)->id < LULL_FIRST_PROGRAM_TYPE) {
        lull_fail(LULL_INVALID, "%s: %p: accepted is an address that lull_alloc returned on this heap", call, object);
        return (object_view){0};
    }
    return (object_view){self, object, &lull_type_of(&memory->arena, offset)->layout,
                         lull_object_bytes(&memory->arena, offset) / sizeof(lull_slot)};
}

static bool is_newborn(const object_view *view) {
    const lull_memory *memory = view->self->allocator.memory;
    return lull_is_newborn(memory, lull_offset_of(memory, view->words));
}

// A word that points outside the heap needs no barrier, but a marker may be reading its slot.
static inline void write_word(const object_view *view, size_t index, uintptr_t word) {
    const lull_arena *arena = &view->self->allocator.memory->arena;
    lull_slot *slot = &view->words[index];
    uintptr_t old = lull_slot_read(slot);
    if (old == word) return;
    if ((lull_word_offset(arena, old) < arena->most_bytes || lull_word_offset(arena, word) < arena->most_bytes) &&
        (index >= lull_layout_tail(view->layout, view->count) || (index < 64 && view->layout->ref_words >> index & 1)))
        lull_store_word(view->self, view->words, slot, word);
    else
        __atomic_store_n(slot, word, __ATOMIC_RELAXED); // Relaxed: it publishes nothing.
}

// Whether no marker reads it, and no barrier need see what is overwritten in it, until the thread's next safepoint.
static bool is_unwatched(const object_view *view) {
    const lull_thread *self = view->self;
    return lull_layout_is_leaf(view->layout) ||
           (!self->verifier && (is_newborn(view) || lull_grey_stage(&self->barrier.marking->grey) == LULL_STAGE_IDLE));
}

// Zeroes the words from first up to end. Pages that go back to the system read as zero.
static void wipe(const object_view *view, size_t first, size_t end) {
    bool is_zero = !is_unwatched(view);
    for (size_t i = first; is_zero && i < end; i++) write_word(view, i, 0);
    char *from = (char *)&view->words[first], *to = (char *)&view->words[end];
    size_t page = view->count * sizeof(lull_slot) < LEAST_RELEASED_BYTES ? 0 : lull_system_page_bytes();
    char *low = page ? (char *)lull_round_up((uintptr_t)from, page) : to, *high = page ? to - (uintptr_t)to % page : to;
    if (low >= high || !lull_pages_release(low, (size_t)(high - low))) low = high = to;
    if (is_zero) return;
    memset(from, 0, (size_t)(low - from));
    memset(high, 0, (size_t)(to - high));
}

static void note_given_up(const object_view *view) {
    if (LULL_RARELY(view->self->verifier)) lull_verifier_given_up(view->self->verifier, view->words);
}

void lull_free(lull_thread *self, void *object) {
    lull_check_caller(self, __func__);
    if (!object) return;
    object_view view = view_of(self, __func__, object);
    if (!view.words) lull_fatal("%s", lull_last_error());
    LULL_STALL_IF(view.count * sizeof(lull_slot) > LULL_SMALL_MAX_BYTES, LULL_DELAY_OTHER, __func__, 0);
    note_given_up(&view);
    if (!lull_layout_calls_back(view.layout)) wipe(&view, 0, view.count); // a callback could find it half zeroed
}

// The old object is wiped as the new one fills, so the two together take little more memory than one. But the program
// may be reporting its plain words as roots, so those stay until the last poll. A lone thread need not poll at all.
static void move_words(const object_view *from, const object_view *to) {
    lull_thread *self = from->self;
    size_t count = lull_least(from->count, to->count);
    bool polls = from->count * sizeof(lull_slot) > STEP_BYTES && lull_world_has_several_managed(self->mutators->world);
    size_t lasting = polls ? lull_layout_tail(from->layout, from->count) : 0;
    for (size_t first = 0, end; first < from->count; first = end) {
        if (first && polls) lull_safepoint(self);
        LULL_RACE_WINDOW("moving an object");
        size_t step_bytes =
            STEP_BYTES -
            (from->count * sizeof(lull_slot) > STEP_BYTES ? (uintptr_t)&from->words[first] % STEP_BYTES : 0);
        end = lull_least(first + step_bytes / sizeof(lull_slot), from->count);
        size_t copied_end = first < count ? lull_least(end, count) : first;
        bool is_plain =
            lull_layout_is_leaf(to->layout) || (self->verifier ? self->newest == to->words : is_newborn(to));
        if (is_plain && first < copied_end)
            memcpy(&to->words[first], &from->words[first], (copied_end - first) * sizeof(lull_slot));
        for (size_t i = first; !is_plain && i < copied_end; i++) write_word(to, i, lull_slot_read(&from->words[i]));
        if (end > lasting) wipe(from, first > lasting ? first : lasting, end);
    }
    if (lasting) wipe(from, 0, lasting);
}

// Whatever lay beyond the new size reads as zero if the object grows again.
static void cut_to(const object_view *view, size_t size) {
    size_t whole_words = size / sizeof(lull_slot), odd_bytes = size % sizeof(lull_slot);
    if (odd_bytes) {
        uintptr_t kept = 0;
        memcpy(&kept, &view->words[whole_words], odd_bytes);
        write_word(view, whole_words++, kept);
    }
    wipe(view, whole_words, view->count);
}

static void *resize(const object_view *old, size_t size, void **kept) {
    lull_thread *self = old->self;
    size_t bytes = old->count * sizeof(lull_slot);
    if (size <= bytes && (size > bytes / 2 || bytes == LULL_GRANULE_BYTES)) {
        lull_safepoint(self); // first, since a value stack's trace still goes by the old size
        cut_to(old, size);
        return old->words;
    }
    // Under the verifier it always moves, which shows a program's stale pointers.
    if (size > bytes && bytes > LULL_SMALL_MAX_BYTES && !self->verifier && lull_extend(self, old->words, size))
        return old->words;
    lull_type type = lull_object_type(self->mutators->heap, old->words);
    void *moved = kept[1] = lull_alloc(self, type, size);
    if (!moved) return NULL;
    object_view fresh = {self, moved, old->layout, lull_object_size(self->mutators->heap, moved) / sizeof(lull_slot)};
    move_words(old, &fresh);
    if (size < bytes) cut_to(&fresh, size);
    note_given_up(old);
    return moved;
}

void *lull_realloc(lull_thread *self, void *object, size_t size) {
    lull_check_caller(self, __func__);
    object_view old = view_of(self, __func__, object);
    if (!old.words) return NULL;
    if (lull_layout_calls_back(old.layout)) {
        lull_fail(LULL_INVALID, "lull_realloc: the type \"%s\" has a callback, so only the program can copy it",
                  old.layout->name);
        return NULL;
    }
    LULL_STALL_IF(old.count * sizeof(lull_slot) > LULL_SMALL_MAX_BYTES, LULL_DELAY_ALLOCATE, __func__, 0);
    void *kept[] = {object, NULL};
    lull_frame frame;
    lull_frame_push(self, &frame, kept, 2);
    void *resized = resize(&old, size, kept);
    lull_frame_pop(self, &frame);
    return resized;
}
