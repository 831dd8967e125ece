// The time and extra memory of a snapshot. An array holds every node, and each node has up to two references. It is
// written to /dev/null, so that the disk is left out.
#include <err.h>
#include <lull.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"

typedef struct node {
    struct node *children[2];
    long payload[2];
} node;

static void check(bool ok) {
    if (!ok) errx(EXIT_FAILURE, "%s", lull_last_error());
}

static double status_mib(const char *key) {
    char line[256];
    double kib = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0) kib = strtod(line + strlen(key), NULL);
    if (file) fclose(file);
    return kib / 1024;
}

static void reset_peak(void) {
    FILE *file = fopen("/proc/self/clear_refs", "w");
    if (!file || fputs("5", file) < 0 || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot reset the peak of resident memory");
}

static node **build(lull_heap *heap, lull_thread *self, size_t count, bool is_random) {
    lull_type nodes, arrays;
    check(lull_type_define(heap, &(lull_layout){.name = "node", .ref_words = 3}, &nodes) == LULL_OK);
    check(lull_type_define(heap, &(lull_layout){.name = "array", .flags = LULL_ALL_REFS}, &arrays) == LULL_OK);
    node **all = lull_alloc(self, arrays, count * sizeof *all);
    check(all);
    for (size_t i = 0; i < count; i++) {
        lull_store(self, all, &all[i], lull_alloc(self, nodes, sizeof(node)));
        check(all[i]);
    }
    for (size_t edge = 0; edge < 2 * count; edge++) {
        size_t target = is_random ? (lull_hash(edge) >> 16) % count : edge + 1;
        if (target < count) LULL_SET(self, all[edge / 2], children[edge % 2], all[target]);
        lull_safepoint(self);
    }
    return all;
}

static void measure(size_t count, bool is_random) {
    lull_heap *heap;
    lull_thread *self;
    check(lull_heap_create(NULL, &heap) == LULL_OK);
    check(lull_attach(heap, NULL, &self) == LULL_OK);
    node **all = build(heap, self, count, is_random);
    lull_collect(self);
    lull_trim(self);
    reset_peak();
    double before_mib = status_mib("VmRSS:");
    int64_t start_ns = lull_now_ns();
    check(lull_snapshot_write(self, "/dev/null") == LULL_OK);
    double seconds = (double)(lull_now_ns() - start_ns) / LULL_SECOND;
    printf("%-6s %8zu objects: %5.2f s, %4.0f MiB resident, %4.1f MiB more\n", is_random ? "random" : "tree", count,
           seconds, before_mib, status_mib("VmHWM:") - before_mib);
    lull_keep_alive(all);
    lull_detach(self);
    check(lull_heap_destroy(heap) == LULL_OK);
}

int main(void) {
    for (int is_random = 0; is_random < 2; is_random++)
        for (size_t count = 100000; count <= 10000000; count *= 10) measure(count, is_random);
}
