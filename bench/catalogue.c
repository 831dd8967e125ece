#include "catalogue.h"

#include <stddef.h>

const collector collectors[] = {
    [LULL] = {"lull", "lull", NULL, NULL},
    [BOEHM] = {"boehm", "boehm", "libgc-dev", NULL},
    [GO] = {"go", "go", "go on PATH", NULL},
    [PARALLEL] = {"parallel", "java", "javac and java on PATH", "-XX:+UseParallelGC"},
    [G1] = {"g1", "java", "javac and java on PATH", "-XX:+UseG1GC"},
    [ZGC] = {"zgc", "java", "javac and java on PATH", "-XX:+UseZGC"},
    [FLOOR] = {"floor", "floor", NULL, NULL},
};

// The checksums are the same on every collector.
const benchmark benchmarks[] = {
    {"trees", 67073919, 48, true, {[WALL_MS] = 1, [PEAK_MIB] = 1.5}},
    {"trees2", 134147838, 96, false, {[WALL_MS] = 1, [PEAK_MIB] = 1.5}},
    {"queue", 177800000, 450, false, {[WALL_MS] = 0.7, [PEAK_MIB] = 1.1}},
    {"graph", 4000000, 160, true, {[WALL_MS] = 0.3, [PEAK_MIB] = 1.25}},
    {"server", 28600000, 400, true, {[P99_US] = 1.0 / 40, [P999_US] = 1.0 / 20, [PEAK_MIB] = 1.25}},
    {"strings", 579111563, 0, false, {[WALL_MS] = 0.6}},
    {"survival", 29084592, 0, false, {[WALL_MS] = 0.6}},
    {"lists", 524288417184, 0, false, {[WALL_MS] = 0.6}},
    {"mutation", 137570799201, 0, false, {0}},
    {"barrier", 535616243, 0, false, {[WALL_MS] = 1.2}},
    {"tagged", 137597876560, 0, false, {[WALL_MS] = 0.6}},
};

bool benchmark_runs_on(const benchmark *work, collector_id on) {
    if (on == FLOOR) return work->has_floor;
    return on == LULL || on == BOEHM || work->java_heap_mib > 0;
}
