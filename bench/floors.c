// What workloads cost when the collector's job is given away: the floors to approach.
#include "workload.h"

// Every tree goes into an arena that is reset when it dies.
static void trees(void) {
    enum { DEPTH = 18 };
    mutator *m = gc_attach();
    int64_t sum = 0, start_ns = lull_now_ns();
    tree *kept = tree_new(m, DEPTH);
    char *arena = m->cursor;
    for (int depth = 4; depth <= DEPTH; depth += 4)
        for (int i = 0; i < 1 << (DEPTH - depth + 5); i++, m->cursor = arena) sum += tree_size(tree_new(m, depth));
    sum += tree_size(kept);
    report(sum, lull_now_ns() - start_ns);
    gc_detach(m);
}

enum { NODES = 2000000, EDGES = 4, COLLECTIONS = 3, RING = 32, STEPS = 1000000 };

typedef struct vertex {
    struct vertex *edges[EDGES];
} vertex;

static void mark(vertex *nodes, vertex **stack, uint8_t *marks, uint8_t colour) {
    vertex *ring[RING], **top = stack;
    size_t head = 0, tail = 0;
    *top++ = nodes;
    marks[0] = colour;
    while (top > stack || head < tail) {
        while (top > stack && tail - head < RING) __builtin_prefetch(ring[tail++ % RING] = *--top);
        vertex *node = ring[head++ % RING];
        for (int e = 0; e < EDGES; e++) {
            uint8_t *seen = &marks[node->edges[e] - nodes];
            *top = node->edges[e];
            top += *seen != colour;
            *seen = colour;
        }
    }
}

// One thread marks with a prefetch ring on huge pages, with no barrier, sweep or type lookup.
static void graph(void) {
    mutator *m = gc_attach();
    vertex *nodes = gc_refs(m, NODES * sizeof *nodes), **stack = gc_refs(m, NODES * sizeof *stack);
    uint8_t *marks = gc_bytes(m, NODES);
    uint64_t random = 1;
    for (int i = 0; i < NODES; i++)
        for (int e = 0; e < EDGES; e++) nodes[i].edges[e] = &nodes[next_random(&random) % NODES];

    int64_t start_ns = lull_now_ns();
    for (int colour = 1; colour <= COLLECTIONS; colour++) mark(nodes, stack, marks, (uint8_t)colour);
    int64_t ns = lull_now_ns() - start_ns, sum = 0;

    // The yardstick's walk, which gives its checksum only if every node that it sees is marked.
    vertex *root = nodes;
    for (int i = 0; i < STEPS; i++) {
        root = root->edges[next_random(&random) % EDGES];
        for (int e = 0; e < EDGES; e++) sum += marks[root->edges[e] - nodes] == COLLECTIONS;
    }
    report(sum, ns);
    gc_detach(m);
}

// The server frees nothing here, so its latency is the machine's own noise.
const workload floor_workloads[] = {{"trees", trees}, {"graph", graph}, {"server", yardstick_server}, {0}};
