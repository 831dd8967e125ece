#include "threads/control/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>

enum { MARKS = 4 }; // past the last, a cycle would be run for each handful of files

static bool is_open(int fd) {
    int saved_errno = errno;
    bool found = fcntl(fd, F_GETFD) >= 0;
    errno = saved_errno;
    return found;
}

void lull_descriptors_settle(lull_descriptor_watch *watch) {
    struct rlimit allowed;
    getrlimit(RLIMIT_NOFILE, &allowed);
    int limit = allowed.rlim_cur < INT_MAX ? (int)allowed.rlim_cur : INT_MAX, mark = 0;
    for (int halvings = 1; !mark && halvings <= MARKS; halvings++)
        if (!is_open(limit - (limit >> halvings))) mark = limit - (limit >> halvings);
    atomic_store_explicit(&watch->mark, mark, memory_order_relaxed);
}

bool lull_descriptors_run_low(lull_descriptor_watch *watch, uint64_t epoch) {
    int mark = atomic_load_explicit(&watch->mark, memory_order_relaxed);
    if (mark && is_open(mark)) return true;
    if (atomic_load_explicit(&watch->epoch, memory_order_relaxed) == epoch + 1) return false;
    atomic_store_explicit(&watch->epoch, epoch + 1, memory_order_relaxed);
    lull_descriptors_settle(watch);
    return false;
}
