// What the parts share.
#include "parts.h"

#include <unistd.h>

lull_stats heap_stats(void) {
    lull_stats stats;
    lull_heap_stats(gc_heap, &stats);
    return stats;
}

lull_cycle_info last_cycle(void) {
    lull_cycle_info cycle = {0};
    lull_last_cycle(gc_heap, &cycle);
    return cycle;
}

void heap_end(void) {
    if (lull_heap_destroy(gc_heap) != LULL_OK) die("%s", lull_last_error());
}
