// Follows the code of docs/migrating.md: a plain store keeps an object alive, but not one into atomic memory.
#include <assert.h>

lull_heap *heap;
lull_thread *self;

enum { COUNT = 1000 };

int main(void) {
    assert(gc_init());
    char **scanned = gc_malloc(COUNT * sizeof *scanned), **atomic = gc_malloc_atomic(COUNT * sizeof *atomic);
    lull_collect(self);
    for (int i = 0; i < COUNT; i++) {
        scanned[i] = strcpy(gc_malloc_atomic(5), "kept");
        atomic[i] = gc_malloc_atomic(5);
    }
    lull_collect(self);
    lull_cycle_info info;
    assert(lull_last_cycle(heap, &info) && info.kept_count >= COUNT + 2 && info.kept_count < COUNT + 50);
    for (int i = 0; i < COUNT; i++) assert(!strcmp(scanned[i], "kept"));
    lull_keep_alive(atomic);
    lull_detach(self);
    return lull_heap_destroy(heap);
}
