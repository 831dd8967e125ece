// Random graphs, changed while cycles of every kind run, against a model in malloc memory.
#include "tests/support/mutators.h"

enum { THREADS = 3, ROOT_COUNT = 32, STEPS = SCALED(200000, 20000), AUDITS = 10 };

// By id. Id 0 is NULL.
typedef struct {
    uint32_t edges[2], seen;
} model_node;

typedef struct {
    model_node nodes[STEPS + 1];
    node *to_visit[2 * STEPS + ROOT_COUNT];
    uint32_t count;
    uint64_t seed;
    int64_t reachable;
    lull_handle *roots;
} model;

static uint32_t id_of(const node *object) { return object ? (uint32_t)object->id : 0; }

static node **edge(node *of, uint64_t which) { return which ? &of->other : &of->next; }

static node *follow(model *graph, node *from, uint64_t which) {
    node *to = *edge(from, which);
    uint32_t expected = graph->nodes[from->id].edges[which];
    CHECK(expected ? node_intact(to, expected) : !to);
    return to;
}

static node *wander(model *graph, node **roots, uint64_t *random) {
    node *at = roots[random_below(random, ROOT_COUNT)];
    for (uint64_t hops = random_below(random, 8); at && hops > 0; hops--) {
        node *next = follow(graph, at, random_below(random, 2));
        if (next) at = next;
    }
    return at;
}

static void point(model *graph, lull_thread *self, node *from, uint64_t which, node *to) {
    lull_store(self, from, edge(from, which), to);
    graph->nodes[from->id].edges[which] = id_of(to);
}

// Checks every reachable node and counts them.
static int64_t audit(model *graph, node **roots, uint32_t visit) {
    int64_t reachable = 0;
    size_t pending = 0;
    for (size_t i = 0; i < ROOT_COUNT; i++) graph->to_visit[pending++] = roots[i];
    while (pending > 0) {
        node *at = graph->to_visit[--pending];
        CHECK(!at || node_intact(at, at->id));
        if (!at || graph->nodes[at->id].seen == visit) continue;
        graph->nodes[at->id].seen = visit;
        reachable++;
        for (uint64_t which = 0; which < 2; which++) graph->to_visit[pending++] = follow(graph, at, which);
    }
    return reachable;
}

static void mutate(lull_thread *self, mutator *own) {
    model *graph = own->data;
    lull_type type = node_type(own->heap), arrays = array_type(own->heap);
    uint64_t random = graph->seed;
    ROOTS(self, node *, roots, ROOT_COUNT);
    for (uint32_t step = 1; step <= STEPS; step++) {
        uint64_t choice = random_below(&random, 100), which = random_below(&random, 2);
        node *fresh = choice < 70 ? node_new(self, type, ++graph->count) : NULL;
        node *from = wander(graph, roots, &random), *to = wander(graph, roots, &random);
        if (!from) {
            roots[random_below(&random, ROOT_COUNT)] = fresh;
        } else if (fresh) {
            point(graph, self, fresh, 0, *edge(from, which));
            point(graph, self, from, which, fresh);
        } else if (choice < 95) {
            // A swap keeps both reachable, but may hide either from the marker.
            node *moved = *edge(from, which);
            point(graph, self, from, which, to ? to->next : NULL);
            if (to) point(graph, self, to, 0, moved);
        } else if (choice < 99) {
            point(graph, self, from, which, to);
        } else {
            roots[random_below(&random, ROOT_COUNT)] = follow(graph, from, which);
        }
        if (step % 4001 == 0) lull_collect_young(self);
        if (step % 1499 == 0 && which) lull_schedule(own->heap);
        if (step % (STEPS / AUDITS) == 0) graph->reachable = audit(graph, roots, step);
    }
    void *array = lull_alloc(self, arrays, sizeof roots);
    lull_copy(self, array, array, roots, ROOT_COUNT);
    graph->roots = lull_handle_new(self, array);
}

PRECISE_TEST(graphs, the_collector_keeps_exactly_what_the_model_reaches, "verify=on workers=3") {
    model *graphs = calloc(THREADS, sizeof *graphs);
    mutator threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        graphs[i].seed = random_seed() * THREADS + i;
        threads[i] = (mutator){.heap = heap, .body = mutate, .data = &graphs[i]};
        threads[i].options.flags = i % 2 ? 0 : LULL_PRECISE_ROOTS;
        mutator_start(&threads[i]);
    }
    int64_t expected = 0;
    for (unsigned i = 0; i < THREADS; i++) {
        mutator_join(self, &threads[i]);
        expected += graphs[i].reachable * NODE_BYTES + ROOT_COUNT * (int64_t)sizeof(void *);
    }
    cr_assert_eq(live_bytes(heap, self), expected, "with seed %ju", (uintmax_t)random_seed());
    for (unsigned i = 0; i < THREADS; i++)
        cr_assert_eq(audit(&graphs[i], lull_handle_get(self, graphs[i].roots), STEPS + 1), graphs[i].reachable);
    free(graphs);
}
