// A request builds small trees. A few of them replace trees in a table, which is the live set, and the rest
// are garbage at once. With no collector the same code builds the same trees in a ring of plain memory.
#include "trial.h"

#include <errno.h>
#include <lull.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "recording.h"

typedef struct node {
    struct node *left, *right;
    uint64_t key, payload[5];
} node;

enum {
    TREE_DEPTH = 4, // 15 nodes under one more: 1 KiB
    TREE_BYTES = (1 << TREE_DEPTH) * sizeof(node),
    RING_NODES = 16384,
    SPAN_ABOVE_NS = 200000, // a span for every request would swamp the trace
};

typedef struct {
    const workload *load;
    lull_heap *heap; // NULL with no collector
    lull_type node_type, table_type;
    pthread_barrier_t ready;
    int64_t start_ns, measure_ns, end_ns; // written between the two waits at the barrier
} service;

typedef struct {
    service *shared;
    pthread_t id;
    int64_t index;
    uint64_t arrival_random, work_random;
    lull_thread *self; // NULL with no collector
    node **table, *ring;
    size_t table_trees, ring_used;
    uint64_t unserved;
    lull_histogram latency;
} server;

// SplitMix64, as a number in [0, 1).
static double next_random(uint64_t *state) {
    uint64_t z = *state += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return (double)((z ^ z >> 31) >> 11) * 0x1p-53;
}

static void *need(void *object) {
    if (!object) die("the heap is full; raise heap_limit_bytes or lower --live");
    return object;
}

static node *make_node(server *me, node *left, node *right, uint64_t key) {
    node *made = me->self ? need(lull_alloc(me->self, me->shared->node_type, sizeof *made))
                          : &me->ring[me->ring_used++ % RING_NODES];
    *made = (node){.left = left, .right = right, .key = key};
    return made;
}

static node *make_tree(server *me, int depth, uint64_t key) {
    node *left = depth > 1 ? make_tree(me, depth - 1, key) : NULL;
    node *right = depth > 1 ? make_tree(me, depth - 1, key) : NULL;
    return make_node(me, left, right, key);
}

static node *make_entry(server *me, size_t place) {
    return make_node(me, make_tree(me, TREE_DEPTH, place), NULL, place);
}

static void serve(server *me) {
    const workload *load = me->shared->load;
    for (int64_t bytes = 0; bytes < load->request_bytes; bytes += TREE_BYTES) {
        double draw = next_random(&me->work_random);
        bool survives = draw < load->survival && me->table_trees;
        size_t place = survives ? (size_t)(next_random(&me->work_random) * (double)me->table_trees) : 0;
        node *entry = make_entry(me, place);
        if (!survives) continue;
        // A figure from a collector that loses objects would be worthless.
        if (me->table[place]->key != place || me->table[place]->left->key != place) die("a live tree was overwritten");
        lull_store(me->self, me->table, &me->table[place], entry);
    }
}

static void *sleep_until(void *ns) {
    struct timespec until = lull_timespec(*(int64_t *)ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
    return NULL;
}

static void *meet(void *barrier) {
    pthread_barrier_wait(barrier);
    return NULL;
}

static void block(lull_thread *self, void *(*call)(void *), void *data) {
    if (self)
        lull_call_native(self, call, data);
    else
        call(data);
}

// Returns the time.
static int64_t wait_until(server *me, int64_t ns) {
    for (;;) {
        if (me->self) lull_safepoint(me->self);
        int64_t now_ns = lull_now_ns();
        if (now_ns >= ns) return now_ns;
        if (me->shared->load->wait == WAIT_SLEEP) block(me->self, sleep_until, &ns);
    }
}

static void serve_arrivals(server *me) {
    const service *shared = me->shared;
    const workload *load = shared->load;
    double gap_ns = 1e9 * (double)load->threads / load->rate;
    double offset_ns = load->even_arrivals ? ((double)me->index + 0.5) * 1e9 / load->rate - gap_ns : 0;
    int64_t give_up_ns = 2 * shared->end_ns - shared->start_ns + load->stall_ns + LULL_SECOND, done_ns = 0;
    int64_t stall_at_ns = load->stall_ns && !me->index ? shared->measure_ns + load->duration_ns / 2 : LULL_NEVER;
    for (;;) {
        offset_ns += load->even_arrivals ? gap_ns : -gap_ns * log1p(-next_random(&me->arrival_random));
        int64_t arrival_ns = shared->start_ns + llround(offset_ns);
        if (arrival_ns >= shared->end_ns) return;
        bool served = done_ns < give_up_ns;
        if (served) {
            int64_t begin_ns = wait_until(me, arrival_ns);
            if (arrival_ns >= stall_at_ns) {
                wait_until(me, begin_ns + load->stall_ns);
                stall_at_ns = LULL_NEVER;
            }
            serve(me);
            done_ns = lull_now_ns();
            if (me->self && done_ns - begin_ns > SPAN_ABOVE_NS)
                lull_span_record(me->self, "slow request", begin_ns, done_ns);
        }
        if (arrival_ns < shared->measure_ns) continue;
        lull_histogram_add(&me->latency, done_ns - arrival_ns);
        me->unserved += !served;
    }
}

static lull_thread *attach(lull_heap *heap, const char *name) {
    lull_thread *self = NULL;
    if (heap && lull_attach(heap, &(lull_thread_options){.name = name}, &self) != LULL_OK) die("%s", lull_last_error());
    return self;
}

static void *run_server(void *data) {
    server *me = data;
    service *shared = me->shared;
    char name[32];
    (void)snprintf(name, sizeof name, "server %d", (int)me->index + 1);
    me->self = attach(shared->heap, name);
    node **table = NULL; // this copy, on the stack, is the root
    if (me->self) {
        me->table_trees = (size_t)(shared->load->live_bytes / shared->load->threads / TREE_BYTES);
        me->table = table = need(lull_alloc(me->self, shared->table_type, me->table_trees * sizeof *table));
        for (size_t i = 0; i < me->table_trees; i++) lull_store(me->self, table, &table[i], make_entry(me, i));
    } else {
        me->ring = allocate(RING_NODES, sizeof(node));
        for (size_t i = 0; i < RING_NODES; i++) make_node(me, NULL, NULL, 1); // pages it in
    }
    block(me->self, meet, &shared->ready);
    block(me->self, meet, &shared->ready);
    serve_arrivals(me);
    lull_keep_alive(table);
    if (me->self) lull_detach(me->self);
    free(me->ring);
    return NULL;
}

static void create_heap(service *shared, const char *settings, const char *trace) {
    char *text = format_text("%s trace=%s trace_limit_bytes=unlimited trace_ring_bytes=off trace_threshold=off",
                             settings, trace);
    lull_layout nodes = {.name = "node", .ref_words = LULL_REF(node, left) | LULL_REF(node, right)};
    lull_layout tables = {.name = "table", .flags = LULL_ALL_REFS};
    if (lull_heap_create(&(lull_options){.settings = text}, &shared->heap) != LULL_OK ||
        lull_type_define(shared->heap, &nodes, &shared->node_type) != LULL_OK ||
        lull_type_define(shared->heap, &tables, &shared->table_type) != LULL_OK)
        die("%s", lull_last_error());
    free(text);
}

static int64_t collector_ns_at(const service *shared, int64_t ns) {
    lull_stats stats = {0};
    sleep_until(&ns);
    if (shared->heap) lull_heap_stats(shared->heap, &stats);
    return stats.collector_ns;
}

static void conduct(service *shared, trial *out) {
    meet(&shared->ready);
    shared->start_ns = lull_now_ns() + LULL_MS;
    shared->measure_ns = shared->start_ns + shared->load->warmup_ns;
    shared->end_ns = shared->measure_ns + shared->load->duration_ns;
    meet(&shared->ready);
    int64_t before_ns = collector_ns_at(shared, shared->measure_ns);
    out->collector_ns = collector_ns_at(shared, shared->end_ns) - before_ns;
    out->measured_ns = shared->load->duration_ns;
}

static void run_here(const configuration *of, uint64_t seed, const char *trace, trial *out) {
    service shared = {.load = &of->load};
    if (of->settings) create_heap(&shared, of->settings, trace);
    size_t count = (size_t)of->load.threads;
    server *servers = allocate(count, sizeof *servers);
    pthread_barrier_init(&shared.ready, NULL, (unsigned)count + 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t stream = seed << 16 | 2 * i;
        servers[i] =
            (server){.shared = &shared, .index = (int64_t)i, .arrival_random = stream, .work_random = stream + 1};
        int error = pthread_create(&servers[i].id, NULL, run_server, &servers[i]);
        if (error) die("cannot start thread %zu: %s", i + 1, strerror(error));
    }
    conduct(&shared, out);
    for (size_t i = 0; i < count; i++) {
        pthread_join(servers[i].id, NULL);
        lull_histogram_merge(&out->latency, &servers[i].latency);
        out->unserved += servers[i].unserved;
    }
    free(servers);
    if (!shared.heap) return;
    lull_events_flush(shared.heap); // an empty queue cannot drop the span
    lull_thread *self = attach(shared.heap, "main");
    lull_span_record(self, MEASURED_SPAN, shared.measure_ns, shared.end_ns);
    lull_detach(self);
    if (lull_heap_destroy(shared.heap) != LULL_OK) die("%s", lull_last_error());
}

void trial_run(const configuration *of, uint64_t seed, const char *directory, const char *trace, trial *out) {
    trial *mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    (void)fflush(NULL);
    pid_t child = mapped == MAP_FAILED ? -1 : fork();
    if (child < 0) die("cannot start a trial: %s", strerror(errno));
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_TIMERSLACK, 1); // or every sleep would be 50 us late
        unsetenv("LULL_SETTINGS");   // the plan holds it, beneath what varies
        if (chdir(directory) != 0) die("cannot enter %s: %s", directory, strerror(errno));
        run_here(of, seed, trace, mapped);
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (waitpid(child, &status, 0) < 0) die("cannot wait for a trial: %s", strerror(errno));
    if (WIFSIGNALED(status)) die("the trial of %s ended by a signal: %s", of->label, strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status)) die("the trial of %s failed", of->label);
    memcpy(out, mapped, sizeof *out);
    munmap(mapped, sizeof *mapped);
}
