// The interface's plain variables. Some programs set them directly, so they are read wherever they matter.
#include "boehm/heap.h"

static void *return_null(size_t bytes) {
    (void)bytes;
    return NULL;
}

GC_oom_func GC_oom_fn = return_null;
GC_on_heap_resize_proc GC_on_heap_resize;
GC_finalizer_notifier_proc GC_finalizer_notifier;
int GC_all_interior_pointers = 1, GC_java_finalization = 1, GC_finalize_on_demand, GC_no_dls, GC_dont_gc, GC_parallel;
GC_word GC_free_space_divisor = 3, GC_gc_no;
char *GC_stackbottom;
void *GC_least_plausible_heap_addr, *GC_greatest_plausible_heap_addr;

BOEHM_ACCESSORS(GC_oom_func, oom_fn, GC_oom_fn)
BOEHM_ACCESSORS(GC_on_heap_resize_proc, on_heap_resize, GC_on_heap_resize)
BOEHM_ACCESSORS(GC_finalizer_notifier_proc, finalizer_notifier, GC_finalizer_notifier)
BOEHM_ACCESSORS(int, all_interior_pointers, GC_all_interior_pointers)
BOEHM_ACCESSORS(int, java_finalization, GC_java_finalization)
BOEHM_ACCESSORS(int, finalize_on_demand, GC_finalize_on_demand)
BOEHM_ACCESSORS(int, no_dls, GC_no_dls)
BOEHM_ACCESSORS(GC_word, free_space_divisor, GC_free_space_divisor)

GC_word GC_get_gc_no(void) { return BOEHM_GET(GC_gc_no); }
int GC_get_parallel(void) { return BOEHM_GET(GC_parallel); }
unsigned GC_get_version(void) { return GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 | GC_VERSION_MICRO; }
