#include "stress/driver/scenario.h"

static const char *const changes[] = {
    "target_heap_bytes=256K",
    "target_heap_bytes=2M",
    "target_heap_bytes=32M",
    "autotune=on",
    "autotune=off",
    "min_heap_bytes=0",
    "min_heap_bytes=8M",
    "max_heap_bytes=1M",
    "max_heap_bytes=unlimited",
    "pacing=on",
    "pacing=off",
    "heap_trigger_coefficient=0.1",
    "heap_trigger_coefficient=1",
    "target_heap_utilization=0.95",
    "target_heap_utilization=0.2",
    "pause_on_target_heap_overflow=on",
    "pause_on_target_heap_overflow=off",
    "regular_interval=0",
    "regular_interval=3ms",
    "regular_interval=off",
    "finalizer_batch_size=1",
    "finalizer_batch_size=500",
    "finalizer_max_time_in_task=0",
    "finalizer_min_time_between_tasks=100us",
};

static void change(mutator *m) {
    const char *text = changes[below(m, sizeof changes / sizeof *changes)];
    REQUIRE(lull_configure(run.heap, text) == LULL_OK, "%s", lull_last_error());
    REQUIRE(lull_configure(run.heap, "autotune=on heap_trigger_coefficient=2") == LULL_INVALID,
            "a bad setting was taken");
    REQUIRE(lull_heap_trigger_coefficient(run.heap) <= 1, "a refused setting took effect");
}

static void step_disabled(mutator *m) {
    doing(m, "lull_disable");
    lull_disable(m->self);
    lull_stats stats;
    lull_heap_stats(run.heap, &stats);
    REQUIRE(!stats.enabled, "the heap is enabled after lull_disable");
    mutator_steps(m, below(m, 128));
    lull_enable(m->self);
}

static void collect(mutator *m) {
    lull_cycle_info before = {0}, after = {0};
    lull_last_cycle(run.heap, &before);
    doing(m, "waiting for a cycle");
    uint64_t epoch = one_in(m, 4) ? lull_collect(m->self) : lull_collect_young(m->self);
    lull_last_cycle(run.heap, &after);
    REQUIRE(before.epoch < epoch && epoch <= after.epoch, "a collection returned before a new cycle had ended");
}

static void step(mutator *m) {
    if (one_in(m, 16))
        step_disabled(m);
    else if (one_in(m, 16))
        collect(m);
    else if (one_in(m, 16))
        lull_trim(m->self);
    else
        change(m);
}

SCENARIO(.name = "settings", .summary = "settings changed in flight; disabling, collecting and trimming", .step = step,
         .period = 128)
