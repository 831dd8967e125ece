// What a young cycle costs with and without a large old heap, which it should never visit.
#include "parts.h"

enum { OLD_NODES = 2000000, GARBAGE_NODES = 250000, CYCLES = 51, ROUNDS = 3 };

static double young_cycle_ns(size_t old_nodes) {
    gc_start();
    mutator *m = gc_attach();
    tree **table = table_new(m, (old_nodes + ENTRY_NODES - 1) / ENTRY_NODES);
    gc_collect(m);
    gc_collect(m);
    lull_disable(m); // so that each timed cycle finds all of the garbage
    double times_ns[CYCLES];
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        for (int i = 0; i < GARBAGE_NODES; i++) lull_keep_alive(tree_new(m, 0));
        int64_t start_ns = lull_now_ns();
        lull_collect_young(m);
        times_ns[cycle] = (double)(lull_now_ns() - start_ns);
    }
    lull_keep_alive(table);
    lull_enable(m);
    gc_detach(m);
    heap_end();
    return spread_of(times_ns, CYCLES).median;
}

void scale_young(void) {
    printf("lull_collect_young over %d dead nodes, medians of %d heaps of %d cycles.\n", GARBAGE_NODES, ROUNDS, CYCLES);
    double alone[ROUNDS], beside[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        alone[round] = young_cycle_ns(0);
        beside[round] = young_cycle_ns(OLD_NODES);
    }
    double alone_ns = spread_of(alone, ROUNDS).median, beside_ns = spread_of(beside, ROUNDS).median;
    printf("%10s %10s %8s\n", "old nodes", "cycle", "ratio");
    printf("%10d %10s\n", 0, TIME(alone_ns));
    printf("%10d %10s %8.2f\n", OLD_NODES, TIME(beside_ns), beside_ns / alone_ns);
}
