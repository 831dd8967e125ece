// The one clock that all of Lull's times come from.
#ifndef LULL_BASE_CLOCK_H
#define LULL_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define LULL_US INT64_C(1000)
#define LULL_MS INT64_C(1000000)
#define LULL_SECOND INT64_C(1000000000)
#define LULL_NEVER INT64_MAX

static inline int64_t lull_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * LULL_SECOND + now.tv_nsec;
}

static inline struct timespec lull_timespec(int64_t ns) {
    return (struct timespec){.tv_sec = ns / LULL_SECOND, .tv_nsec = ns % LULL_SECOND};
}

#endif
