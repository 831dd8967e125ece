// Preloaded into a program on either collector: times its collections through Boehm's own events, and writes the
// total and the longest to the file that LULL_BENCH_PROBE names. A lazy or concurrent sweep is outside those events.
#include <gc/gc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

// Guard: the allocation lock.
static int64_t start_ns, total_ns, longest_ns, count;

static void note(GC_EventType event) {
    if (event == GC_EVENT_START) start_ns = lull_now_ns();
    if (event != GC_EVENT_END) return;
    int64_t length_ns = lull_now_ns() - start_ns;
    total_ns += length_ns;
    count++;
    if (length_ns > longest_ns) longest_ns = length_ns;
}

__attribute__((constructor)) static void listen(void) { GC_set_on_collection_event(note); }

__attribute__((destructor)) static void report(void) {
    const char *path = getenv("LULL_BENCH_PROBE");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file) return;
    fprintf(file, "%lld %lld %lld\n", (long long)total_ns, (long long)longest_ns, (long long)count);
    fclose(file);
}
