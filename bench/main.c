// Runs one workload once, on the collector that it was built for.
#include "workload.h"

#ifdef USE_NONE
static const workload *const lists[] = {floor_workloads, service_workloads, NULL};
#else
static const workload *const lists[] = {yardstick_workloads, shape_workloads,   store_workloads,
                                        footprint_workloads, service_workloads, NULL};
#endif

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && lists[i]; i++)
        for (const workload *each = lists[i]; each->name; each++) {
            if (strcmp(each->name, argv[1]) != 0) continue;
            gc_start();
            each->run();
            return 0;
        }
    fprintf(stderr, "usage: %s WORKLOAD, which is one of:", argv[0]);
    for (size_t i = 0; lists[i]; i++)
        for (const workload *each = lists[i]; each->name; each++) fprintf(stderr, " %s", each->name);
    fputc('\n', stderr);
    return 2;
}
