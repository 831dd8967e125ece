// Throughput and pauses as busy threads come to outnumber the cores. They share out the same live data.
#include <stdatomic.h>

#include "base/cores.h"
#include "parts.h"

enum { ENTRIES = 1 << 16, ROUNDS = 3 };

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

enum { RATE, CYCLES, PAUSE_P50, PAUSE_P99, FIGURES };

static void measure(unsigned thread_count, double figures[FIGURES][ROUNDS], int round) {
    race shared = {.entries_each = ENTRIES / thread_count};
    pthread_t *threads = allocate(thread_count, sizeof *threads);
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

    lull_summary pauses;
    lull_delays(gc_heap, LULL_DELAY_PAUSE, &pauses);
    figures[RATE][round] =
        (double)atomic_load_explicit(&shared.served, memory_order_relaxed) * LULL_SECOND / (double)ns;
    figures[CYCLES][round] = (double)heap_stats().runs;
    figures[PAUSE_P50][round] = (double)pauses.p50_ns;
    figures[PAUSE_P99][round] = (double)pauses.p99_ns;
    heap_end();
    pthread_barrier_destroy(&shared.ready);
    free(threads);
}

void scale_threads(void) {
    static const unsigned per_core[] = {1, 4, 32};
    printf("requests served flat out for a second over %d entries in all, medians of %d.\n", ENTRIES, ROUNDS);
    double figures[LENGTH(per_core)][FIGURES][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < LENGTH(per_core); i++) measure(per_core[i] * lull_cores_count(), figures[i], round);
    printf("%14s %12s %8s %8s %10s %10s\n", "for each core", "requests/s", "ratio", "cycles", "pause p50", "pause p99");
    for (size_t i = 0; i < LENGTH(per_core); i++) {
        double median[FIGURES];
        for (int figure = 0; figure < FIGURES; figure++) median[figure] = spread_of(figures[i][figure], ROUNDS).median;
        printf("%14u %12.0f %8.2f %8.0f %10s %10s\n", per_core[i], median[RATE],
               median[RATE] / spread_of(figures[0][RATE], ROUNDS).median, median[CYCLES], TIME(median[PAUSE_P50]),
               TIME(median[PAUSE_P99]));
    }
}
