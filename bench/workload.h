// What the workloads share. A run prints one line of name=value pairs, which compare.c reads.
#ifndef LULL_BENCH_WORKLOAD_H
#define LULL_BENCH_WORKLOAD_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/clock.h"
#include "collector.h"

typedef struct {
    const char *name;
    void (*run)(void);
} workload;

// Each list ends with a NULL name.
extern const workload yardstick_workloads[], shape_workloads[], floor_workloads[];

void yardstick_server(void);

static inline void report(int64_t checksum, int64_t ns) {
    printf("checksum=%" PRId64 " ms=%.1f\n", checksum, (double)ns / LULL_MS);
}

// 31 bits. The Go and Java twins draw the same sequence.
static inline uint64_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 33;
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
