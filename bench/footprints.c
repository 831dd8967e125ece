// Workloads that are judged by their resident size, at the peak and after a last collection and trim.
#include "workload.h"

#define MIB ((size_t)1 << 20)

static void report_size(mutator *m, int64_t checksum) {
    gc_trim(m);
    printf("checksum=%" PRId64 " end_mib=%.1f\n", checksum, (double)resident_bytes() / MIB);
    gc_detach(m);
}

// The objects hang from an array, which is then cleared, so that no stale word keeps more than one.
__attribute__((noinline)) static cell *keep_a_few(mutator *m, cell *kept, size_t bytes, size_t size, unsigned odds,
                                                  uint64_t *random) {
    size_t count = bytes / size;
    cell **all = gc_refs(m, count * sizeof *all);
    for (size_t i = 0; i < count; i++) gc_store(m, all, &all[i], gc_refs(m, size));
    for (size_t i = 0; i < count; i++) {
        if (next_random(random) % odds == 0) {
            all[i]->number = (int64_t)size;
            gc_store(m, all[i], &all[i]->next, kept);
            kept = all[i];
        }
        gc_store(m, all, &all[i], NULL);
    }
    return kept;
}

static int64_t sum_of(const cell *list) {
    int64_t sum = 0;
    for (; list; list = list->next) sum += list->number;
    return sum;
}

static void end_with(mutator *m, const cell *kept) {
    gc_trim(m);
    report_size(m, sum_of(kept));
}

// Twelve neighbouring sizes in turn, of which one object in a thousand survives.
static void scattered(void) {
    mutator *m = gc_attach();
    cell *kept = NULL;
    uint64_t random = 1;
    for (size_t phase = 0; phase < 12; phase++) kept = keep_a_few(m, kept, 32 * MIB, 24 + 16 * phase, 1000, &random);
    end_with(m, kept);
}

// Sizes from 32 bytes to 16 KiB in turn, of which one object in a hundred survives.
static void shifting(void) {
    mutator *m = gc_attach();
    cell *kept = NULL;
    uint64_t random = 1;
    for (size_t size = 32; size <= 16384; size += size / 2) kept = keep_a_few(m, kept, 64 * MIB, size, 100, &random);
    end_with(m, kept);
}

// 189 MiB of objects that are just too large for a size class, each replaced three times over.
static void midsize(void) {
    enum { COUNT = 6000, BYTES = 33000 };
    mutator *m = gc_attach();
    unsigned char **kept = gc_refs(m, COUNT * sizeof *kept);
    for (int i = 0; i < 4 * COUNT; i++) gc_store(m, kept, &kept[i % COUNT], memset(gc_bytes(m, BYTES), i & 127, BYTES));
    gc_trim(m);
    int64_t sum = 0;
    for (int i = 0; i < COUNT; i++) sum += kept[i][BYTES - 1];
    report_size(m, sum);
}

// A short script: it interprets for a while between allocations, and keeps little.
static void script(void) {
    enum { VARIABLES = 512 };
    mutator *m = gc_attach();
    cell **variables = gc_refs(m, VARIABLES * sizeof *variables);
    uint64_t random = 1;
    int64_t sum = 0;
    for (int i = 0; i < 500000; i++) {
        for (int step = 0; step < 100; step++) sum += (int64_t)(next_random(&random) & 1);
        cell **variable = &variables[next_random(&random) % VARIABLES],
             *made = gc_refs(m, 16 + 16 * (next_random(&random) % 6));
        made->number = i;
        sum += sum_of(*variable);
        gc_store(m, variables, variable, made);
    }
    report_size(m, sum);
}

const workload footprint_workloads[] = {
    {"scattered", scattered}, {"shifting", shifting}, {"midsize", midsize}, {"script", script}, {0}};
