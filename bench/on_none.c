// Gives each thread an arena in place of a collector.
#include "collector.h"

#include <sys/mman.h>

static size_t arena_bytes = (size_t)2 << 30;

void gc_expect_threads(int count) { arena_bytes /= (size_t)count; }

void gc_start(void) {}

mutator *gc_attach(void) {
    char *base = mmap(NULL, arena_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) err(EXIT_FAILURE, "cannot map the arena");
    madvise(base, arena_bytes, MADV_HUGEPAGE);
    memset(base, 0, arena_bytes);
    mutator *m = or_die(malloc(sizeof *m));
    *m = (mutator){base, base + arena_bytes};
    return m;
}

void gc_detach(mutator *m) {
    munmap(m->limit - arena_bytes, arena_bytes);
    free(m);
}
