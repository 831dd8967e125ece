// Total throughput as busy threads come to outnumber the cores. They share out the same live data.
#include <stdatomic.h>

#include "parts.h"

enum { ENTRIES = 1 << 16, MOST_THREADS = 64, ROUNDS = 3 };

typedef struct {
    size_t entries_each;
    pthread_barrier_t ready;
    atomic_bool over;             // relaxed: it publishes nothing
    atomic_uint_fast64_t served;  // relaxed: read after the joins
    atomic_uint_fast64_t numbers; // relaxed: gives each thread its seed
} race;

static void *wait_until_ready(void *ready) {
    pthread_barrier_wait(ready);
    pthread_barrier_wait(ready);
    return NULL;
}

static void *serve(void *data) {
    race *shared = data;
    size_t entries = shared->entries_each;
    uint64_t served = 0, random = atomic_fetch_add_explicit(&shared->numbers, 1, memory_order_relaxed);
    mutator *m = gc_attach();
    tree **table = table_new(m, entries);
    lull_call_native(m, wait_until_ready, &shared->ready);
    for (; !atomic_load_explicit(&shared->over, memory_order_relaxed); served++)
        if (table_serve(m, table, entries, &random) != REQUEST_NODES) die("a live tree has changed");
    gc_detach(m);
    atomic_fetch_add_explicit(&shared->served, served, memory_order_relaxed);
    return NULL;
}

static double requests_per_second(unsigned thread_count) {
    race shared = {.entries_each = ENTRIES / thread_count};
    pthread_t threads[MOST_THREADS];
    pthread_barrier_init(&shared.ready, NULL, thread_count + 1);
    gc_start();
    for (unsigned i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, serve, &shared)) die("cannot start a thread");

    // The clock starts between two rounds of the barrier: every table is built, and nobody has served yet.
    pthread_barrier_wait(&shared.ready);
    int64_t start_ns = lull_now_ns();
    pthread_barrier_wait(&shared.ready);
    nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    atomic_store_explicit(&shared.over, true, memory_order_relaxed);
    for (unsigned i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
    int64_t ns = lull_now_ns() - start_ns;

    heap_end();
    pthread_barrier_destroy(&shared.ready);
    return (double)atomic_load_explicit(&shared.served, memory_order_relaxed) * LULL_SECOND / (double)ns;
}

void scale_threads(void) {
    static const unsigned counts[] = {2, 8, MOST_THREADS};
    printf("requests served flat out over %d entries in all, medians of %d.\n", ENTRIES, ROUNDS);
    double rates[LENGTH(counts)][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < LENGTH(counts); i++) rates[i][round] = requests_per_second(counts[i]);
    printf("%10s %12s %8s\n", "threads", "requests/s", "ratio");
    for (size_t i = 0; i < LENGTH(counts); i++) {
        double rate = spread_of(rates[i], ROUNDS).median;
        printf("%10u %12.0f %8.2f\n", counts[i], rate, rate / spread_of(rates[0], ROUNDS).median);
    }
}
