// Calls on an object that exists: finding, freeing and resizing it.
#include <errno.h>
#include <string.h>
#include <wchar.h>

#include "base/hash.h"
#include "boehm/allocation.h"
#include "boehm/cycles.h"
#include "boehm/statistics.h"

enum { REPORT_FREED_BYTES = 64 << 10, KNOWN_ENDS = 64 };

// Where the zeroes begin in large objects that were resized in place since a cycle. Guard: the allocation lock.
static struct known_end {
    size_t object, bytes;
    uint64_t epoch;
} known_ends[KNOWN_ENDS];

static struct known_end *known_end_of(size_t object) { return &known_ends[lull_hash(object) % KNOWN_ENDS]; }

void *GC_base(void *address) { return boehm_is_ready() ? lull_object_start(boehm.heap, address) : NULL; }
size_t GC_size(const void *object) { return lull_object_size(boehm.heap, object); }

int GC_is_heap_ptr(const void *address) {
    return boehm_is_ready() && boehm_is_in_heap(address) &&
           lull_page_entry_at(&boehm.memory->arena, lull_offset_of(boehm.memory, address));
}

static size_t checked_object(const void *address, const char *call) {
    size_t object = boehm_is_ready() ? boehm_object_at(address) : LULL_NO_OBJECT;
    if (object == LULL_NO_OBJECT) boehm_abort("%s: %p is no object of the collector's", call, address);
    return object;
}

int GC_get_kind_and_size(const void *address, size_t *bytes) {
    size_t object = checked_object(address, __func__);
    if (bytes) *bytes = lull_object_bytes(&boehm.memory->arena, object);
    return boehm_kind_of(object)->number;
}

// The cell stays an object until a cycle finds nothing pointing at it, so a stale pointer harms nothing.
static void leave_sign(GC_word *cell, size_t bytes, uint8_t side) {
    if (!(side & LULL_SIDE_LEAF)) memset(cell, 0, bytes);
    cell[1] = boehm_freed_sign(cell);
}

static bool is_freeable(const void *address) {
    size_t offset = lull_offset_of(boehm.memory, address);
    uint8_t side = offset % LULL_GRANULE_BYTES ? 0 : lull_object_side(&boehm.memory->arena, offset);
    return side && !(side & boehm.memory->colours.condemned) && !boehm_is_freed(address);
}

// False for a large object.
static bool free_in_step(boehm_thread *own, GC_word *cell) {
    if (!is_freeable(cell)) return true;
    size_t object = lull_offset_of(boehm.memory, cell);
    const lull_shape *shape = lull_shape_of(&boehm.memory->arena, object);
    if (lull_shape_is_large(shape)) return false;
    leave_sign(cell, shape->cell_bytes, shape->traits);
    own->freed_bytes += shape->cell_bytes;
    if (own->freed_bytes > REPORT_FREED_BYTES) boehm_statistics_add_thread(own);
    uint32_t kind = shape->type->id - boehm_plain_kinds[0]->type.id;
    if (kind >= BOEHM_PLAIN_KINDS || !own->reuses_cells) return true;
    void **list = boehm_freed_list(own, (int)kind, shape->size_class);
    cell[0] = GC_HIDE_POINTER(*list);
    *list = cell;
    return true;
}

static void free_under_lock(GC_word *cell, bool may_recur) {
    BOEHM_LOCKED();
    if (!is_freeable(cell)) return;
    size_t object = lull_offset_of(boehm.memory, cell), bytes = lull_object_bytes(&boehm.memory->arena, object);
    boehm_statistics_add_freed(bytes);
    if (may_recur) boehm_cycles_note_freed(bytes);
    known_end_of(object)->object = LULL_NO_OBJECT;
    if (bytes > LULL_SMALL_MAX_BYTES && !boehm.mutators->marking->verifier &&
        !lull_counter(&boehm.memory->sample_period_bytes))
        lull_sweep_free_large(boehm.mutators->assists->sweep, object);
    else
        leave_sign(cell, bytes, lull_object_side(&boehm.memory->arena, object));
}

// Freeing twice, or what a cycle has found dead, does nothing.
static void free_object(void *object, bool may_recur) {
    boehm_thread *own = boehm_own.running;
    if (LULL_RARELY((!own && !boehm_is_ready()) || !boehm_is_in_heap(object))) checked_object(object, "GC_free");
    bool is_done = false;
    if (own) {
        lull_step_begin();
        is_done = free_in_step(own, object);
        if (lull_step_end()) lull_signals_catch_up();
    }
    if (!is_done) free_under_lock(object, may_recur);
}

void GC_free(void *object) {
    if (object) free_object(object, true);
}

// An array that grows by a little each time must not clear all its spare room each time.
static size_t move_end(size_t object, size_t bytes, size_t room) {
    BOEHM_LOCKED();
    struct known_end *known = known_end_of(object), before = *known;
    *known = (struct known_end){object, bytes, boehm.memory->epoch};
    return before.object == object && before.epoch == known->epoch ? before.bytes : room;
}

static void clear_past(char *start, size_t bytes, size_t room) {
    size_t end = room > LULL_SMALL_MAX_BYTES ? move_end(lull_offset_of(boehm.memory, start), bytes, room) : room;
    if (end > bytes) memset(start + bytes, 0, end - bytes);
}

void *GC_realloc(void *old, size_t bytes) {
    if (!old) return GC_malloc(bytes);
    if (!bytes) {
        GC_free(old);
        return NULL;
    }
    size_t object = checked_object(old, __func__), room = lull_object_bytes(&boehm.memory->arena, object);
    const boehm_kind *kind = boehm_kind_of(object);
    if (bytes <= room - boehm.extra_bytes && bytes >= room / 2) {
        if (!boehm_is_raw(kind)) clear_past(old, bytes, room);
        return old;
    }
    // Size classes end at large objects, and one that grew a little at a time would be copied each time.
    size_t least = bytes >= room && room > LULL_SMALL_MAX_BYTES ? room + room / 8 : 0;
    void *fresh = boehm_allocate(bytes < least ? least : bytes, kind);
    if (!fresh) return NULL;
    memcpy(fresh, old, lull_least(bytes, room));
    free_object(old, false);
    return fresh;
}

char *GC_strndup(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    char *copy = GC_malloc_atomic(length + 1);
    if (!copy) {
        errno = ENOMEM;
        return NULL;
    }
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

char *GC_strdup(const char *text) { return text ? GC_strndup(text, PTRDIFF_MAX) : NULL; }

wchar_t *GC_wcsdup(const wchar_t *text) {
    size_t bytes = (wcslen(text) + 1) * sizeof *text;
    wchar_t *copy = GC_malloc_atomic(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

static void run_closure(void *object, void *data) {
    const struct GC_finalizer_closure *closure = data;
    closure->proc(object, closure->cd);
}

void GC_init_finalized_malloc(void) { boehm_ensure_ready(); }

void *GC_finalized_malloc(size_t bytes, const struct GC_finalizer_closure *closure) {
    void *object = GC_malloc(bytes);
    GC_register_finalizer_no_order(object, run_closure, (void *)(uintptr_t)closure, NULL, NULL);
    return object;
}
