// Starts the Boehm collector for the workloads. Its header has pthread_create attach each thread.
#include "collector.h"

void gc_start(void) {
    // Without interior pointers Boehm adds no padding byte, which is its faster setting.
    GC_set_all_interior_pointers(0);
    GC_INIT();
    GC_REGISTER_DISPLACEMENT(TAG_BOX);
}

mutator *gc_attach(void) { return NULL; }
void gc_detach(mutator *m) { (void)m; }
