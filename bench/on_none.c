// Gives each thread an arena in place of a collector.
#include "collector.h"

#include <sys/mman.h>

#define ARENA_BYTES ((size_t)2 << 30)

void gc_start(void) {}

mutator *gc_attach(void) {
    char *base = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) err(EXIT_FAILURE, "cannot map the arena");
    madvise(base, ARENA_BYTES, MADV_HUGEPAGE);
    memset(base, 0, ARENA_BYTES);
    mutator *m = or_die(malloc(sizeof *m));
    *m = (mutator){base, base + ARENA_BYTES};
    return m;
}

void gc_detach(mutator *m) {
    munmap(m->limit - ARENA_BYTES, ARENA_BYTES);
    free(m);
}
