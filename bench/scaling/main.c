// Shows how Lull's costs change with the size of the heap, the number of threads and the passing of time.
#include "bench/names.h"
#include "parts.h"
#include "settings/quantity.h"

static const workload parts[] = {
    {"heap", scale_heap}, {"threads", scale_threads}, {"young", scale_young}, {"phases", scale_phases},
    {"idle", scale_idle}, {"growth", scale_growth},   {"roots", scale_roots},
};

size_list live_sizes;

static void read_sizes(char *list) {
    for (const char *word; (word = strtok_r(list, ",", &list));) {
        int64_t *bytes = PUSH(live_sizes);
        if (lull_parse_bytes("SIZES", word + strspn(word, " "), bytes) != LULL_OK) die("%s", lull_last_error());
        if (*bytes < MIB) die("SIZES has %s, but the least is 1M", word);
    }
    if (!live_sizes.count) die("SIZES is empty; give a list such as 10M,1G");
}

int main(int argc, char **argv) {
    if (argc != 3) die("expected PARTS SIZES, as `make bench-scaling` passes them");
    uint64_t chosen = NAMES_CHOOSE("PARTS", argv[1], parts);
    read_sizes(argv[2]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < LENGTH(parts); i++) {
        if (!(chosen >> i & 1)) continue;
        printf("%s: ", parts[i].name);
        parts[i].run();
        putchar('\n');
    }
    return 0;
}
