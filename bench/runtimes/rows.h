// The work on which dynamic languages spend their time, each in the shape that an interpreter would give it.
#ifndef LULL_BENCH_RUNTIMES_ROWS_H
#define LULL_BENCH_RUNTIMES_ROWS_H

#include <lull.h>

typedef struct {
    const char *name;
    size_t count;
    void (*run)(lull_heap *heap, lull_thread *self, size_t count);
} row;

extern const row rows[];
extern const size_t row_count;

void require(bool ok);

#endif
