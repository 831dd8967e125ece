// Why an object is alive. The walk is breadth first, so the first path that finds an object is a shortest.
#include <stdlib.h>
#include <string.h>

#include "core/inspect/census.h"
#include "core/marking/weak_slots.h"

bool lull_reach_search(lull_reach *reach, size_t object) {
    size_t next;
    do next = lull_reach_next(reach);
    while (next != object && next != LULL_NO_OBJECT);
    return next == object;
}

// The finding of an object, among those below end; NULL if there is none.
static const lull_finding *finding_of(const lull_reach *reach, size_t object, size_t end) {
    const lull_finding *findings = reach->findings.items;
    while (end--)
        if (findings[end].object == object) return &findings[end];
    return NULL;
}

// A holder is found before what it holds, so a whole path costs one pass.
static const lull_finding *step_before(const lull_reach *reach, const lull_finding *found) {
    return found->root
               ? NULL
               : finding_of(reach, found->holder, (size_t)(found - (const lull_finding *)reach->findings.items));
}

static lull_path_step step_of(const lull_memory *memory, const lull_finding *found) {
    const lull_arena *arena = &memory->arena;
    lull_path_step step = {arena->base + found->object, lull_type_of(arena, found->object)->name,
                           lull_object_bytes(arena, found->object), -1, NULL};
    if (found->root) return step;

    size_t offset = lull_offset_of(memory, found->slot) - found->holder;
    if (lull_type_of(arena, found->holder)->id == LULL_EPHEMERON_TYPE) {
        size_t key = lull_weak_referent(&((const lull_ephemeron *)(arena->base + found->holder))->key);
        if (key != LULL_NO_OBJECT) step.key = arena->base + key;
    }
    const lull_slot *key_slot = lull_slot_role_of(memory, found->holder, found->slot).key;
    size_t own_key = key_slot ? lull_arena_resolve(arena, lull_slot_read(key_slot)) : LULL_NO_OBJECT;
    if (own_key != LULL_NO_OBJECT) step.key = arena->base + own_key;
    if (!step.key && offset < lull_object_bytes(arena, found->holder)) step.offset = (ptrdiff_t)offset;
    return step;
}

void lull_path_draft(lull_reach *reach, size_t object, lull_page_list *draft) {
    if (reach->failed) return;
    const lull_finding *last = finding_of(reach, object, lull_reach_finding_count(reach)), *first = NULL;
    size_t length = 0;
    for (const lull_finding *each = last; each; each = step_before(reach, each), length++) first = each;

    // The path, its steps, and a copy of the name of a thread that may since have gone.
    const char *thread = first ? first->thread : "";
    size_t name_bytes = strlen(thread) + 1;
    size_t bytes = sizeof(lull_path) + length * sizeof(lull_path_step) + name_bytes;
    if (!lull_page_list_reserve(draft, bytes)) return;
    draft->bytes = bytes;
    lull_path *path = draft->items;
    lull_path_step *steps = (lull_path_step *)(path + 1);
    *path = (lull_path){.length = length};
    memcpy(steps + length, thread, name_bytes);
    if (first) path->root = first->root;
    // A stack is read through copies, and a finalizer's slot is the library's own.
    if (first && path->root != LULL_ROOT_STACK && path->root != LULL_ROOT_FINALIZER) path->root_slot = first->slot;
    for (const lull_finding *each = last; each; each = step_before(reach, each))
        steps[--length] = step_of(reach->memory, each);
}

lull_path *lull_path_finish(lull_page_list *draft) {
    lull_path *path = draft->bytes ? malloc(draft->bytes) : NULL;
    if (path) {
        memcpy(path, draft->items, draft->bytes);
        path->steps = (const lull_path_step *)(path + 1);
        path->thread = (const char *)(path->steps + path->length);
    }
    lull_page_list_free(draft);
    return path;
}

void lull_path_free(lull_path *path) { free(path); }
