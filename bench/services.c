// The server's requests with no core to spare. Each thread has its own schedule and its share of the live data.
#include <pthread.h>

#include "workload.h"

enum { ENTRIES = 200000, MOST_THREADS = 8 };

typedef struct {
    int threads, units, requests; // a request does that many units of work
    int64_t period_ns;
    bool sleeps; // between requests; else it spins
} service;

typedef struct {
    const service *service;
    int64_t *latency_ns, sum;
} server;

static void *serve(void *data) {
    server *self = data;
    const service *plan = self->service;
    size_t entries = ENTRIES / (size_t)plan->threads;
    mutator *m = gc_attach();
    tree **table = table_new(m, entries);
    uint64_t random = 1;
    int64_t sum = 0, arrival_ns = lull_now_ns();
    for (int i = -plan->requests / 4; i < plan->requests; i++) {
        arrival_ns = (i ? arrival_ns : lull_now_ns()) + plan->period_ns;
        for (int64_t left_ns; (left_ns = arrival_ns - lull_now_ns()) > 0;)
            plan->sleeps ? gc_sleep(m, left_ns) : gc_poll(m);
        for (int unit = 0; unit < plan->units; unit++) sum += table_serve(m, table, entries, &random);
        if (i >= 0) self->latency_ns[i] = lull_now_ns() - arrival_ns;
    }
    self->sum = sum;
    gc_detach(m);
    return NULL;
}

static void run_service(service plan) {
    size_t count = (size_t)plan.threads * (size_t)plan.requests;
    int64_t *latency_ns = memset(or_die(malloc(count * sizeof *latency_ns)), 1, count * sizeof *latency_ns), sum = 0;
    pthread_t threads[MOST_THREADS];
    server servers[MOST_THREADS];
    gc_expect_threads(plan.threads);
    for (int i = 0; i < plan.threads; i++) {
        servers[i] = (server){&plan, latency_ns + (size_t)i * (size_t)plan.requests, 0};
        if (pthread_create(&threads[i], NULL, serve, &servers[i])) errx(EXIT_FAILURE, "cannot start a thread");
    }
    for (int i = 0; i < plan.threads; i++) {
        pthread_join(threads[i], NULL);
        sum += servers[i].sum;
    }
    report_latencies(sum, latency_ns, count);
    free(latency_ns);
}

static void busy(void) { run_service((service){2, 1, 60000, 100 * LULL_US, false}); }
static void pool(void) { run_service((service){MOST_THREADS, 5, 3000, 2 * LULL_MS, true}); }

const workload service_workloads[] = {{"busy", busy}, {"pool", pool}, {0}};
