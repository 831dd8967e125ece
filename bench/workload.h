// What the workloads share. A run prints one line of name=value pairs, which compare.c reads.
#ifndef LULL_BENCH_WORKLOAD_H
#define LULL_BENCH_WORKLOAD_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "collector.h"

typedef struct {
    const char *name;
    void (*run)(void);
} workload;

// Each list ends with a NULL name.
extern const workload yardstick_workloads[], shape_workloads[], store_workloads[], footprint_workloads[],
    service_workloads[], floor_workloads[];

void yardstick_server(void);

static inline void report(int64_t checksum, int64_t ns) {
    printf("checksum=%" PRId64 " ms=%.1f\n", checksum, (double)ns / LULL_MS);
}

static inline int by_latency(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static inline double in_us(int64_t ns) { return (double)ns / LULL_US; }

// It sorts them.
static inline void report_latencies(int64_t checksum, int64_t *latency_ns, size_t count) {
    qsort(latency_ns, count, sizeof *latency_ns, by_latency);
    printf("checksum=%" PRId64 " p50_us=%.1f p99_us=%.1f p999_us=%.1f max_us=%.1f\n", checksum,
           in_us(latency_ns[count / 2]), in_us(latency_ns[count / 100 * 99]), in_us(latency_ns[count / 1000 * 999]),
           in_us(latency_ns[count - 1]));
}

static inline int64_t resident_bytes(void) {
    char line[128];
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (!sizes || !fgets(line, sizeof line, sizes)) err(EXIT_FAILURE, "cannot read /proc/self/statm");
    fclose(sizes);
    return strtoll(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

// 31 bits. The Go and Java twins draw the same sequence.
static inline uint64_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 33;
}

typedef struct cell {
    struct cell *next;
    int64_t number;
} cell;

static inline cell *cons(mutator *m, int64_t number, cell *next) {
    cell *head = gc_refs(m, sizeof *head);
    *head = (cell){next, number};
    return head;
}

typedef struct tree {
    struct tree *left, *right;
} tree;

// These two are not declared inline, because gcc would then unroll their recursion further.
__attribute__((unused)) static tree *tree_new(mutator *m, int depth) {
    tree *left = depth ? tree_new(m, depth - 1) : NULL;
    tree *right = depth ? tree_new(m, depth - 1) : NULL;
    tree *node = gc_refs(m, sizeof *node);
    node->left = left; // initialising stores need no barrier
    node->right = right;
    return node;
}

__attribute__((unused)) static int64_t tree_size(const tree *node) {
    return node->left ? 1 + tree_size(node->left) + tree_size(node->right) : 1;
}

enum { ENTRY_DEPTH = 4, ENTRY_NODES = (2 << ENTRY_DEPTH) - 1 };
enum { SCRATCH_DEPTH = 7, REQUEST_NODES = (2 << SCRATCH_DEPTH) - 1 + ENTRY_NODES };

// A server's live data: a small tree for each entry.
static inline tree **table_new(mutator *m, size_t entries) {
    tree **table = gc_refs(m, entries * sizeof *table);
    for (size_t i = 0; i < entries; i++) gc_store(m, table, &table[i], tree_new(m, ENTRY_DEPTH));
    return table;
}

// One request: it makes 4 KiB of garbage, reads an entry and replaces it. Returns the REQUEST_NODES it read.
static inline int64_t table_serve(mutator *m, tree **table, size_t entries, uint64_t *random) {
    tree **slot = &table[next_random(random) % entries];
    int64_t sum = tree_size(tree_new(m, SCRATCH_DEPTH)) + tree_size(*slot);
    gc_store(m, table, slot, tree_new(m, ENTRY_DEPTH));
    return sum;
}

#endif
