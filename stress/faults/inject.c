#include "stress/faults/inject.h"

#include <errno.h>
#include <execinfo.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

extern const char __executable_start[];

injection_state *injection;

static pthread_mutex_t paths_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t blocks, pages, threads; // relaxed: read when the library's threads have ended

static const call_path *note_path(const call_path *seen) {
    pthread_mutex_lock(&paths_lock);
    call_path *path = injection->paths, *end = path + injection->path_count;
    while (path < end && memcmp(path->returns, seen->returns, sizeof seen->returns) != 0) path++;
    if (path == end) {
        REQUIRE(injection->path_count++ < MOST_PATHS, "there are over %d call paths", MOST_PATHS);
        *path = *seen;
    }
    pthread_mutex_unlock(&paths_lock);
    return path;
}

static bool should_fail(const char *function, void *site, size_t frames) {
    if (atomic_load_explicit(&run.retrying, memory_order_relaxed) ||
        atomic_load_explicit(&run.auditing, memory_order_relaxed))
        return false;
    void *stack[PATH_FRAMES + 4];
    size_t depth = (size_t)backtrace(stack, PATH_FRAMES + 4), first = 0;
    while (first < depth && stack[first] != site) first++;
    REQUIRE(first + frames <= depth, "cannot unwind from a call of %s", function);
    call_path seen = {.function = function, .workload = injection->workload};
    for (size_t i = 0; i < frames; i++) seen.returns[i] = (uintptr_t)stack[first + i] - (uintptr_t)__executable_start;
    if (note_path(&seen) != injection->failing) return false;
    if (atomic_fetch_add_explicit(&injection->failures, 1, memory_order_relaxed) && !injection->keeps_failing)
        return false;
    atomic_store_explicit(&run.system_has_failed, true, memory_order_relaxed);
    errno = ENOMEM;
    return true;
}

#define FAILS(frames) should_fail(&__func__[strlen("__wrap_")], __builtin_return_address(0), frames)

// The linker diverts only the library's calls, so this file may call the system by the usual names.
#define WRAP(type, name, ...)        \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

static void *count_block(void *block, bool is_new) {
    count(&blocks, block && is_new);
    return block;
}

WRAP(void *, malloc, size_t bytes) { return FAILS(2) ? NULL : count_block(malloc(bytes), true); }
WRAP(void *, calloc, size_t many, size_t bytes) { return FAILS(2) ? NULL : count_block(calloc(many, bytes), true); }
WRAP(char *, strdup, const char *text) { return FAILS(2) ? NULL : count_block(strdup(text), true); }

WRAP(void *, aligned_alloc, size_t alignment, size_t bytes) {
    return FAILS(2) ? NULL : count_block(aligned_alloc(alignment, bytes), true);
}

WRAP(void *, realloc, void *old, size_t bytes) {
    bool is_new = !old;
    return FAILS(2) ? NULL : count_block(realloc(old, bytes), is_new);
}

WRAP(void *, reallocarray, void *old, size_t many, size_t bytes) {
    bool is_new = !old;
    return FAILS(2) ? NULL : count_block(reallocarray(old, many, bytes), is_new);
}

WRAP(void, free, void *block) {
    if (block) count(&blocks, UINT64_MAX);
    free(block);
}

static uint64_t pages_of(size_t bytes) { return (bytes + (size_t)getpagesize() - 1) / (size_t)getpagesize(); }

WRAP(void *, mmap, void *at, size_t bytes, int protection, int flags, int fd, off_t offset) {
    void *mapped = FAILS(3) ? MAP_FAILED : mmap(at, bytes, protection, flags, fd, offset);
    if (mapped != MAP_FAILED && !(flags & MAP_FIXED)) count(&pages, pages_of(bytes));
    return mapped;
}

WRAP(int, munmap, void *at, size_t bytes) {
    count(&pages, -pages_of(bytes));
    return munmap(at, bytes);
}

WRAP(int, mprotect, void *at, size_t bytes, int protection) { return FAILS(3) ? -1 : mprotect(at, bytes, protection); }
WRAP(int, madvise, void *at, size_t bytes, int advice) { return FAILS(1) ? -1 : madvise(at, bytes, advice); }
WRAP(int, timerfd_create, clockid_t clock, int flags) { return FAILS(1) ? -1 : timerfd_create(clock, flags); }

WRAP(int, pthread_getattr_np, pthread_t thread, pthread_attr_t *out) {
    return FAILS(1) ? ENOMEM : pthread_getattr_np(thread, out);
}

typedef struct {
    void *(*start)(void *), *data;
} thread_call;

static void *run_counted(void *data) {
    thread_call call = *(thread_call *)data;
    free(data);
    void *result = call.start(call.data);
    count(&threads, UINT64_MAX);
    return result;
}

WRAP(int, pthread_create, pthread_t *out, const pthread_attr_t *attributes, void *(*start)(void *), void *data) {
    if (FAILS(2)) return EAGAIN;
    thread_call *call = must_allocate(sizeof *call);
    *call = (thread_call){start, data};
    count(&threads, 1);
    REQUIRE(!pthread_create(out, attributes, run_counted, call), "the system has no more threads");
    return 0;
}

static size_t entries(const char *pattern) {
    glob_t found;
    REQUIRE(!glob(pattern, GLOB_NOSORT, NULL, &found), "cannot list %s", pattern);
    size_t many = found.gl_pathc;
    globfree(&found);
    return many;
}

void run_without_leaks(void (*workload)(void)) {
    size_t descriptors = entries("/proc/self/fd/*");
    workload();
    REQUIRE(!counted(&blocks) && !counted(&pages), "the library leaked %" PRId64 " malloc blocks and %" PRId64 " pages",
            (int64_t)counted(&blocks), (int64_t)counted(&pages));
    REQUIRE(!counted(&threads), "a thread of the library is still running");
    REQUIRE(entries("/proc/self/fd/*") == descriptors, "the library leaked a file descriptor");
}
