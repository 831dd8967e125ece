// What GC_DEBUG makes a program call. Objects get no debugging header, so overwrites are not checked.
#include "boehm/heap.h"

const size_t GC_debug_header_size = 0;

size_t GC_get_debug_header_size(void) { return 0; }

// Defines GC_debug_NAME as GC_NAME, less the caller's file and line.
#define LOCATED(type, name, arguments, ...)                         \
    type GC_debug_##name(__VA_ARGS__, const char *file, int line) { \
        (void)file, (void)line;                                     \
        return GC_##name arguments;                                 \
    }

LOCATED(void *, malloc, (bytes), size_t bytes)
LOCATED(void *, malloc_atomic, (bytes), size_t bytes)
LOCATED(void *, malloc_uncollectable, (bytes), size_t bytes)
LOCATED(void *, malloc_atomic_uncollectable, (bytes), size_t bytes)
LOCATED(void *, malloc_stubborn, (bytes), size_t bytes)
LOCATED(void *, malloc_ignore_off_page, (bytes), size_t bytes)
LOCATED(void *, malloc_atomic_ignore_off_page, (bytes), size_t bytes)
LOCATED(void *, generic_or_special_malloc, (bytes, kind), size_t bytes, int kind)
LOCATED(void *, gcj_malloc, (bytes, class), size_t bytes, void *class)
LOCATED(void *, realloc, (object, bytes), void *object, size_t bytes)
LOCATED(char *, strdup, (text), const char *text)
LOCATED(char *, strndup, (text, most), const char *text, size_t most)
LOCATED(wchar_t *, wcsdup, (text), const wchar_t *text)

void *GC_debug_malloc_replacement(size_t bytes) { return GC_malloc(bytes); }
void *GC_debug_realloc_replacement(void *object, size_t bytes) { return GC_realloc(object, bytes); }
void GC_debug_free(void *object) { GC_free(object); }
void GC_debug_register_displacement(size_t bytes) { GC_register_displacement(bytes); }
void GC_debug_change_stubborn(const void *object) { GC_change_stubborn(object); }
void GC_debug_end_stubborn_change(const void *object) { GC_end_stubborn_change(object); }
void GC_debug_ptr_store_and_dirty(void *slot, const void *value) { GC_ptr_store_and_dirty(slot, value); }

// ---- Checks of pointer arithmetic ----

static void report_two_objects(void *p, void *q) {
    boehm_abort("GC_same_obj: %p and %p are in different objects", p, q);
}
static void report_no_object(void *p) { boehm_abort("%p points into the heap, but at no object", p); }

void (*GC_same_obj_print_proc)(void *, void *) = report_two_objects;
void (*GC_is_valid_displacement_print_proc)(void *) = report_no_object;
void (*GC_is_visible_print_proc)(void *) = report_no_object;

void *GC_same_obj(void *p, void *q) {
    if (GC_base(p) != GC_base(q)) GC_same_obj_print_proc(p, q);
    return p;
}

void *GC_pre_incr(void **pointer, ptrdiff_t bytes) {
    return *pointer = GC_same_obj((char *)*pointer + bytes, *pointer);
}

void *GC_post_incr(void **pointer, ptrdiff_t bytes) {
    void *before = *pointer;
    GC_pre_incr(pointer, bytes);
    return before;
}

void *GC_is_valid_displacement(void *p) {
    if (GC_is_heap_ptr(p) && !GC_base(p)) GC_is_valid_displacement_print_proc(p);
    return p;
}

void *GC_is_visible(void *p) {
    if (GC_is_heap_ptr(p) && !GC_base(p)) GC_is_visible_print_proc(p);
    return p;
}
