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
    {"trees", 67073919, 48, true, {[WALL_MS] = 0.55, [PEAK_MIB] = 1}},
    {"trees2", 134147838, 96, false, {[WALL_MS] = 0.7, [PEAK_MIB] = 1}},
    {"queue", 177800000, 450, false, {[WALL_MS] = 0.6, [PEAK_MIB] = 1}},
    {"graph", 4000000, 160, true, {[WALL_MS] = 0.2, [PEAK_MIB] = 1}},
    {"server", 28600000, 400, true, {[P50_US] = 1.6, [P99_US] = 3, [P999_US] = 2, [PEAK_MIB] = 1}},
    {"busy", 42900000, 0, true, {[P99_US] = 10}},
    {"pool", 42900000, 0, true, {[P99_US] = 1.3, [P999_US] = 2}},
    {"strings", 579111563, 0, false, {[WALL_MS] = 0.6, [PEAK_MIB] = 1.3}},
    {"survival", 29084592, 0, false, {[WALL_MS] = 0.6}},
    {"lists", 524288417184, 0, false, {[WALL_MS] = 0.6}},
    {"mutation", 137570799201, 0, false, {[WALL_MS] = 1.2}},
    {"barrier", 535616243, 0, false, {[WALL_MS] = 1.2}},
    {"tagged", 137597876560, 0, false, {[WALL_MS] = 0.6}},
    {"few", 239987918, 0, false, {[WALL_MS] = 1.2}},
    {"beside", 243987918, 0, false, {[WALL_MS] = 1.2}},
    {"array", 118222140, 0, false, {[WALL_MS] = 1.2}},
    {"many", 50664224, 0, false, {[WALL_MS] = 1.2}},
    {"scattered", 390240, 0, false, {[END_MIB] = 1.5, [PEAK_MIB] = 1.5}},
    {"shifting", 10948060, 0, false, {[END_MIB] = 1.5, [PEAK_MIB] = 1.5}},
    {"midsize", 380872, 0, false, {[PEAK_MIB] = 1.5}},
    {"script", 124769025049, 0, false, {0}},
};

bool benchmark_runs_on(const benchmark *work, collector_id on) {
    if (on == FLOOR) return work->has_floor;
    return on == LULL || on == BOEHM || work->java_heap_mib > 0;
}
