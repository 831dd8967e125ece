// Delays, and the cost of an object, as the live heap grows.
//
// The heap's own summaries would include the time spent building it, so a listener gathers the same samples
// for the measured stretch alone.
#include "parts.h"
#include "stats/histogram.h"

enum { LEAST_FULL_CYCLES = 3, PERIOD_NS = 100000, REQUESTS_PER_LOOK = 16 };
enum { ENTRY_BYTES = ENTRY_NODES * sizeof(tree) + sizeof(tree *) };

// The reporter thread owns it until lull_listener_remove returns.
typedef struct {
    lull_histogram pauses, delays;
} samples;

static void gather(const lull_event *event, void *data) {
    samples *into = data;
    if (event->kind != LULL_EVENT_DELAY || event->delay == LULL_DELAY_WAIT) return; // its own wait at the end
    lull_histogram_add(&into->delays, event->end_ns - event->start_ns);
    if (event->delay == LULL_DELAY_PAUSE) lull_histogram_add(&into->pauses, event->end_ns - event->start_ns);
}

// Serves for at least a second, and asks for a full cycle whenever the last has ended. Returns how many did.
static int serve(mutator *m, tree **table, size_t entries, int64_t period_ns) {
    uint64_t random = 1, awaited = lull_schedule(gc_heap);
    int64_t arrival_ns = lull_now_ns(), until_ns = arrival_ns + LULL_SECOND;
    int cycles = 0;
    while (cycles < LEAST_FULL_CYCLES || lull_now_ns() < until_ns) {
        for (int i = 0; i < REQUESTS_PER_LOOK; i++) {
            arrival_ns += period_ns;
            while (period_ns && lull_now_ns() < arrival_ns) gc_poll(m);
            if (table_serve(m, table, entries, &random) != REQUEST_NODES) die("a live tree has changed");
        }
        if (last_cycle().epoch < awaited) continue;
        cycles++;
        awaited = lull_schedule(gc_heap);
    }
    lull_wait(m, awaited);
    return cycles;
}

static void print_delays(mutator *m, tree **table, size_t entries, int64_t period_ns) {
    samples *gathered = allocate(1, sizeof *gathered);
    lull_events_flush(gc_heap);
    uint64_t dropped = lull_events_dropped(gc_heap);
    if (lull_listener_add(gc_heap, gather, gathered) != LULL_OK) die("%s", lull_last_error());
    int cycles = serve(m, table, entries, period_ns);
    lull_events_flush(gc_heap);
    lull_listener_remove(gc_heap, gather, gathered);
    dropped = lull_events_dropped(gc_heap) - dropped;

    lull_summary pauses, delays;
    lull_histogram_summarize(&gathered->pauses, &pauses);
    lull_histogram_summarize(&gathered->delays, &delays);
    free(gathered);
    printf(" %-8s %6d %10s %10s %7" PRIu64 " %10s %10s", period_ns ? "paced" : "flat out", cycles, TIME(pauses.p50_ns),
           TIME(pauses.max_ns), delays.count, TIME(delays.p99_ns), TIME(delays.max_ns));
    if (dropped) printf("  (%" PRIu64 " events were dropped)", dropped);
    putchar('\n');
}

static int64_t process_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * LULL_SECOND + used.tv_nsec;
}

static void print_costs(mutator *m, size_t objects) {
    gc_collect(m);
    int64_t start_ns = lull_now_ns(), start_cpu_ns = process_cpu_ns();
    double visits = 0;
    do {
        gc_collect(m);
        visits += (double)objects;
    } while (lull_now_ns() - start_ns < 200 * LULL_MS);
    printf(" %8.2f %8.2f %8.1f", (double)(lull_now_ns() - start_ns) / visits,
           (double)(process_cpu_ns() - start_cpu_ns) / visits, (double)resident_bytes() / (double)objects);
}

static void measure_size(mutator *m, int64_t live_bytes) {
    size_t entries = (size_t)live_bytes / ENTRY_BYTES;
    tree **table = table_new(m, entries);
    print_costs(m, entries * ENTRY_NODES);
    print_delays(m, table, entries, PERIOD_NS);
    printf("%37s", "");
    print_delays(m, table, entries, 0);
}

void scale_heap(void) {
    printf("a live heap of %zu-byte objects.\n"
           "Per object: a full cycle's wall and CPU time while the mutator waits, and resident bytes.\n"
           "Then full cycles run back to back while it serves a request every %s, or flat out.\n",
           sizeof(tree), TIME(PERIOD_NS));
    printf("%10s %8s %8s %8s %-8s %6s %10s %10s %7s %10s %10s\n", "live", "wall ns", "CPU ns", "bytes", "mutator",
           "cycles", "pause p50", "pause max", "delays", "delay p99", "delay max");
    EACH (live_bytes, live_sizes) {
        gc_start();
        mutator *m = gc_attach();
        printf("%10s", SIZE(*live_bytes));
        // The default target is twice the live size.
        if (*live_bytes > heap_stats().limit_bytes / 2)
            printf(" skipped: it needs twice that, and the heap's limit is %s\n", SIZE(heap_stats().limit_bytes));
        else
            measure_size(m, *live_bytes);
        gc_detach(m);
        heap_end();
    }
}
