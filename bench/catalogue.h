// What `make bench` compares: the collectors, the workloads and Lull's goals.
#ifndef LULL_BENCH_CATALOGUE_H
#define LULL_BENCH_CATALOGUE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { LULL, BOEHM, GO, PARALLEL, G1, ZGC, FLOOR, COLLECTOR_COUNT } collector_id;

typedef struct {
    const char *name;
    const char *program;   // in the build folder; for the JVM, its folder of classes
    const char *needs;     // what to install when it is absent
    const char *java_flag; // NULL outside the JVM
} collector;
extern const collector collectors[COLLECTOR_COUNT];

// A workload prints the figures before CPU_MS; the kernel gives the rest, for the whole process.
typedef enum { WALL_MS, P50_US, P99_US, P999_US, MAX_US, END_MIB, CPU_MS, PEAK_MIB, FIGURE_COUNT } figure_id;

typedef struct {
    const char *name;
    int64_t checksum;
    // The JVM has no default in proportion to live data, so it gets about the memory that Go takes. With 0, the
    // workload exists only in C.
    int java_heap_mib;
    bool has_floor;             // a latency's ratio is then to that
    double goals[FIGURE_COUNT]; // the most that Lull's ratio should be; 0 for none
} benchmark;
enum { BENCHMARK_COUNT = 21 };
extern const benchmark benchmarks[BENCHMARK_COUNT];

bool benchmark_runs_on(const benchmark *work, collector_id on);

#endif
