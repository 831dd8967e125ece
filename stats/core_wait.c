#include "stats/core_wait.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

// A reading takes about a microsecond, so this holds the cost to a fiftieth of a thread that marks spans all the time.
#define FRESH_NS (50 * LULL_US)

// Further threads open the file for each reading, so that a program with thousands keeps its descriptors.
enum { MOST_OPEN = 64 };
static _Atomic int open_count; // relaxed: only a count

// The file has the time run, the time waited and the number of turns. -1 if the kernel does not keep them.
// These are bare system calls, because the C library's are cancellation points.
static int64_t read_total(int fd) {
    char line[96];
    long length = syscall(SYS_pread64, fd, line, sizeof line, 0L);
    int64_t fields[3] = {0};
    size_t field = 0;
    for (long i = 0; i < length && field < 3; i++) {
        if (line[i] >= '0' && line[i] <= '9')
            fields[field] = 10 * fields[field] + (line[i] - '0');
        else
            field++;
    }
    return fields[2] ? fields[1] : -1;
}

void lull_core_wait_close(lull_core_wait *wait) {
    if (!wait->is_open) return;
    wait->is_open = false;
    syscall(SYS_close, wait->fd);
    atomic_fetch_sub_explicit(&open_count, 1, memory_order_relaxed);
}

int64_t lull_core_wait_update(lull_core_wait *wait, int64_t now_ns) {
    if (now_ns - wait->read_ns < FRESH_NS) return now_ns;
    int saved_errno = errno;
    bool may_keep = true;
    if (!wait->is_open) {
        wait->fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
        wait->is_open = wait->fd >= 0;
        may_keep = wait->is_open && atomic_fetch_add_explicit(&open_count, 1, memory_order_relaxed) < MOST_OPEN;
    }
    int64_t total_ns = wait->is_open ? read_total(wait->fd) : -1;
    wait->is_known = total_ns >= 0;
    if (wait->is_known) wait->total_ns = total_ns;
    if (!may_keep) lull_core_wait_close(wait);
    errno = saved_errno;
    return wait->read_ns = lull_now_ns();
}
