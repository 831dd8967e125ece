// Runs each row in a process of its own, and prints the median of its runs. docs/performance.md explains the columns.
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "bench/runtimes/rows.h"

enum { RUNS = 3 };

void require(bool ok) {
    if (ok) return;
    fprintf(stderr, "bench-runtimes: a row failed: %s\n", lull_last_error());
    exit(EXIT_FAILURE);
}

__attribute__((noreturn)) static void run_as_child(const row *chosen) {
    lull_heap *heap;
    lull_thread *self;
    require(lull_heap_create(NULL, &heap) == LULL_OK);
    require(lull_attach(heap, NULL, &self) == LULL_OK);
    chosen->run(heap, self, chosen->count);
    _exit(EXIT_SUCCESS);
}

static int64_t ns_in(struct timeval time) { return time.tv_sec * 1000 * LULL_MS + time.tv_usec * LULL_US; }

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static double median(int64_t figures[RUNS]) {
    qsort(figures, RUNS, sizeof *figures, ascending);
    int64_t middle = figures[RUNS / 2];
    return (double)middle;
}

static void measure(const row *chosen) {
    int64_t wall_ns[RUNS], cpu_ns[RUNS], peak_kib[RUNS];
    fflush(stdout);
    for (size_t i = 0; i < RUNS; i++) {
        int64_t start_ns = lull_now_ns();
        pid_t child = fork();
        if (!child) run_as_child(chosen);
        int status;
        struct rusage used;
        require(child > 0 && wait4(child, &status, 0, &used) == child && status == 0);
        wall_ns[i] = lull_now_ns() - start_ns;
        cpu_ns[i] = ns_in(used.ru_utime) + ns_in(used.ru_stime);
        peak_kib[i] = used.ru_maxrss;
    }
    double count = (double)chosen->count;
    printf("%-20s %9zu %8.1f %8.1f %8.1f\n", chosen->name, chosen->count, median(wall_ns) / count,
           median(cpu_ns) / count, median(peak_kib) / 1024);
}

int main(int argc, char **argv) {
    size_t measured = 0;
    for (const row *each = rows; argc <= 2 && each < rows + row_count; each++) {
        if (argc == 2 && strcmp(argv[1], each->name) != 0) continue;
        if (!measured++) printf("%-20s %9s %8s %8s %8s\n", "", "count", "wall ns", "CPU ns", "peak MiB");
        measure(each);
    }
    if (!measured) fputs("usage: bench-runtimes [ROW], such as: bench-runtimes 'weak keys'\n", stderr);
    return measured ? EXIT_SUCCESS : 2;
}
