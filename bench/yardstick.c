// Five workloads. yardstick.go and Yardstick.java do the same work and print the same checksums.
#include <pthread.h>

#include "workload.h"

// Short-lived trees of every size beside one long-lived tree.
static void *trees_thread(void *sum_out) {
    enum { DEPTH = 18 };
    mutator *m = gc_attach();
    tree *kept = tree_new(m, DEPTH);
    int64_t sum = 0;
    for (int depth = 4; depth <= DEPTH; depth += 4)
        for (int i = 0; i < 1 << (DEPTH - depth + 5); i++) sum += tree_size(tree_new(m, depth));
    *(int64_t *)sum_out = sum + tree_size(kept);
    gc_detach(m);
    return NULL;
}

static void trees_on(int thread_count) {
    pthread_t threads[2];
    int64_t sums[2] = {0}, start_ns = lull_now_ns();
    for (int i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, trees_thread, &sums[i])) errx(EXIT_FAILURE, "cannot start a thread");
    for (int i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
    report(sums[0] + sums[1], lull_now_ns() - start_ns);
}

static void trees(void) { trees_on(1); }
static void trees2(void) { trees_on(2); }

// A window of 1 KiB messages. The oldest dies first, which is a generational collector's worst case.
static void queue(void) {
    enum { WINDOW = 200000, MESSAGES = 3000000, BYTES = 1024 };
    mutator *m = gc_attach();
    int64_t sum = 0, start_ns = lull_now_ns();
    unsigned char **window = gc_refs(m, WINDOW * sizeof *window);
    for (int i = 0; i < MESSAGES; i++) {
        unsigned char *message = gc_bytes(m, BYTES), **slot = &window[i % WINDOW];
        memset(message, i & 127, BYTES);
        if (*slot) sum += (*slot)[i % BYTES];
        gc_store(m, window, slot, message);
    }
    report(sum, lull_now_ns() - start_ns);
    gc_detach(m);
}

// Full collections of a random graph, where nearly every edge misses the cache.
static void graph(void) {
    enum { NODES = 2000000, EDGES = 4, COLLECTIONS = 3, STEPS = 1000000 };
    mutator *m = gc_attach();
    void ***nodes = gc_refs(m, NODES * sizeof *nodes);
    uint64_t random = 1;
    for (int i = 0; i < NODES; i++) gc_store(m, nodes, &nodes[i], gc_refs(m, EDGES * sizeof(void *)));
    for (int i = 0; i < NODES; i++)
        for (int e = 0; e < EDGES; e++) gc_store(m, nodes[i], &nodes[i][e], nodes[next_random(&random) % NODES]);
    void **root = nodes[0];
    for (int i = 0; i < NODES; i++) gc_store(m, nodes, &nodes[i], NULL);
    gc_collect(m);

    int64_t start_ns = lull_now_ns();
    for (int i = 0; i < COLLECTIONS; i++) gc_collect(m);
    int64_t ns = lull_now_ns() - start_ns, sum = 0;

    // A freed node keeps its contents, so only the collector can say that it was lost. Each step asks about four.
    for (int i = 0; i < STEPS; i++) {
        root = root[next_random(&random) % EDGES];
        for (int e = 0; e < EDGES; e++) sum += gc_kept(root[e]);
    }
    report(sum, ns);
    gc_detach(m);
}

// Requests arrive on a fixed schedule over a large live graph. Latency counts from the scheduled arrival, so it
// holds every pause, assist and stall, and the queue behind it.
void yardstick_server(void) {
    enum { ENTRIES = 200000, PERIOD_NS = 100000, WARM_UP = 20000, REQUESTS = 80000 };
    static int64_t latency_ns[REQUESTS];
    memset(latency_ns, 1, sizeof latency_ns); // pages it in
    mutator *m = gc_attach();
    tree **table = table_new(m, ENTRIES);
    uint64_t random = 1;
    int64_t sum = 0, arrival_ns = lull_now_ns();
    for (int i = -WARM_UP; i < REQUESTS; i++) {
        arrival_ns = (i ? arrival_ns : lull_now_ns()) + PERIOD_NS;
        while (lull_now_ns() < arrival_ns) gc_poll(m);
        sum += table_serve(m, table, ENTRIES, &random);
        if (i >= 0) latency_ns[i] = lull_now_ns() - arrival_ns;
    }
    gc_detach(m);
    report_latencies(sum, latency_ns, REQUESTS);
}

const workload yardstick_workloads[] = {
    {"trees", trees}, {"trees2", trees2}, {"queue", queue}, {"graph", graph}, {"server", yardstick_server}, {0},
};
