#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arithmetic.h"

enum { PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

size_t lull_system_page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static void *map_aligned(size_t bytes, size_t alignment, int protection) {
    bytes = lull_round_up(bytes, lull_system_page_bytes());
    size_t slack = alignment > lull_system_page_bytes() ? alignment : 0;
    char *mapped = mmap(NULL, bytes + slack, protection, PRIVATE, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t before = lull_round_up((uintptr_t)mapped, alignment) - (uintptr_t)mapped;
    if (before) munmap(mapped, before);
    if (slack > before) munmap(mapped + before + bytes, slack - before);
    return mapped + before;
}

void *lull_pages_map(size_t bytes, size_t alignment) { return map_aligned(bytes, alignment, PROT_READ | PROT_WRITE); }

void *lull_pages_reserve(size_t bytes, size_t alignment) { return map_aligned(bytes, alignment, PROT_NONE); }

bool lull_pages_open(void *start, size_t bytes) { return !mprotect(start, bytes, PROT_READ | PROT_WRITE); }

bool lull_pages_reserve_at(void *start, size_t bytes) {
    void *mapped = mmap(start, bytes, PROT_NONE, PRIVATE, -1, 0);
    if (mapped != start && mapped != MAP_FAILED) munmap(mapped, bytes);
    return mapped == start;
}

bool lull_pages_close(void *start, size_t bytes) {
    return mmap(start, bytes, PROT_NONE, PRIVATE | MAP_FIXED, -1, 0) == start;
}

void lull_pages_unmap(void *start, size_t bytes) {
    if (start) munmap(start, bytes);
}

static bool advise(void *start, size_t bytes, int advice) {
    size_t page = lull_system_page_bytes();
    uintptr_t first = lull_round_up((uintptr_t)start, page), end = ((uintptr_t)start + bytes) / page * page;
    return first >= end || !madvise((void *)first, end - first, advice);
}

void lull_pages_prefer_huge(void *start, size_t bytes, bool huge) {
    advise(start, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void lull_pages_populate(void *start, size_t bytes) { advise(start, bytes, MADV_POPULATE_WRITE); }

bool lull_pages_release(void *start, size_t bytes) { return advise(start, bytes, MADV_DONTNEED); }
