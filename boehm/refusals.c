// Calls whose meaning Lull does not give. Each stops the program with its name, unless it asks for nothing.
#include "boehm/heap.h"

#define REFUSE() boehm_abort("%s is not supported under lull-run or Lull's libgc", __func__)

int GC_find_leak;

void GC_set_find_leak(int wanted) {
    if (wanted) REFUSE();
}

void GC_set_pages_executable(int wanted) {
    if (wanted) REFUSE();
}

void GC_set_toggleref_func(GC_toggleref_func decide) {
    if (decide) REFUSE();
}

// These follow from the three above, and from GC_suspend_thread.
int GC_get_find_leak(void) { return 0; }
int GC_get_pages_executable(void) { return 0; }
GC_toggleref_func GC_get_toggleref_func(void) { return NULL; }

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
int GC_toggleref_add(void *object, int is_strong) { return GC_SUCCESS; }
int GC_is_thread_suspended(pthread_t thread) { return 0; }

void GC_suspend_thread(pthread_t thread) { REFUSE(); }
void GC_resume_thread(pthread_t thread) { REFUSE(); }
void GC_stop_world_external(void) { REFUSE(); }
void GC_start_world_external(void) { REFUSE(); }
void GC_register_disclaim_proc(int kind, GC_disclaim_proc disclaim, int marks_from_all) { REFUSE(); }
void GC_clear_mark_bit(const void *object) { REFUSE(); }
int GC_is_tmp_root(void *address) { REFUSE(); }
void GC_dump_regions(void) { REFUSE(); }
void GC_dump_finalization(void) { REFUSE(); }
void GC_print_free_list(int kind, size_t granules) { REFUSE(); }
// NOLINTEND(misc-unused-parameters)
