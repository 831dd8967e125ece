// Whether memory comes back: for objects of another size, and to the system.
#include "parts.h"

enum { PHASE_BYTES = 64 * MIB, SURVIVOR_ODDS = 100, LAPS = 4 };
enum { SPIKE_BYTES = 256 * MIB, SPIKE_OBJECT_BYTES = 64, IDLE_SECONDS = 25 };

// The objects hang from an array, so that a stale word on the stack keeps one of them and not a chain.
static void **fill(mutator *m, size_t count, size_t object_bytes) {
    void **objects = gc_refs(m, count * sizeof *objects);
    for (size_t i = 0; i < count; i++) gc_store(m, objects, &objects[i], gc_refs(m, object_bytes));
    return objects;
}

// Returns the survivors, old and new, chained through their first words. Inlined, it would leave its array
// in the caller's frame.
__attribute__((noinline)) static void *run_phase(mutator *m, size_t object_bytes, void *survivors, uint64_t *random) {
    size_t count = PHASE_BYTES / object_bytes;
    void **objects = fill(m, count, object_bytes);
    printf(" %6zu %12s", object_bytes, SIZE(heap_stats().footprint_bytes));
    for (size_t i = 0; i < count; i++) {
        if (next_random(random) % SURVIVOR_ODDS == 0) {
            gc_store(m, objects[i], objects[i], survivors);
            survivors = objects[i];
        }
        gc_store(m, objects, &objects[i], NULL);
    }
    return survivors;
}

void scale_phases(void) {
    static const size_t sizes[] = {16, 1024, 48, 4096, 128, 400};
    printf("each fills %s with objects of one size, keeps a random one in %d for good, and collects.\n",
           SIZE(PHASE_BYTES), SURVIVOR_ODDS);
    printf("%4s %6s %12s %12s %12s %12s\n", "lap", "size", "when filled", "footprint", "live", "resident");
    gc_start();
    mutator *m = gc_attach();
    void *survivors = NULL;
    uint64_t random = 1;
    for (int lap = 1; lap <= LAPS; lap++)
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            printf("%4d", lap);
            survivors = run_phase(m, sizes[i], survivors, &random);
            gc_collect(m);
            lull_stats stats = heap_stats();
            printf(" %12s %12s %12s\n", SIZE(stats.footprint_bytes), SIZE(stats.live_bytes), SIZE(resident_bytes()));
        }
    lull_keep_alive(survivors);
    gc_detach(m);
    heap_end();
}

void scale_idle(void) {
    printf("resident size after a spike of %s is dropped, with no call to collect or trim.\n", SIZE(SPIKE_BYTES));
    gc_start();
    printf("%10s %12s\n", "before", SIZE(resident_bytes()));
    mutator *m = gc_attach();
    void **objects = fill(m, SPIKE_BYTES / SPIKE_OBJECT_BYTES, SPIKE_OBJECT_BYTES);
    int64_t shown_bytes = resident_bytes();
    lull_keep_alive(objects);
    gc_detach(m);
    printf("%10s %12s\n", "spike", SIZE(shown_bytes));
    for (int second = 1; second <= IDLE_SECONDS; second++) {
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
        int64_t bytes = resident_bytes();
        if (llabs(bytes - shown_bytes) < MIB && second < IDLE_SECONDS) continue;
        printf("%8d s %12s\n", second, SIZE(bytes));
        shown_bytes = bytes;
    }
    heap_end();
}
