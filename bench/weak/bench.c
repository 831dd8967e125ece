// What weak references, weak tables, handles and finalizers cost as their number grows. docs/performance.md explains
// the columns.
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "bench/weak/subjects.h"
#include "settings/quantity.h"

enum {
    CYCLES = 9,
    YOUNG_ENTRIES = 1000,
    BENCH_ROOTS = 4,
};

static int compare_times(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static double median(int64_t times_ns[CYCLES]) {
    qsort(times_ns, CYCLES, sizeof *times_ns, compare_times);
    int64_t middle_ns = times_ns[CYCLES / 2];
    return (double)middle_ns;
}

static lull_stats stats_of(const bench *state) {
    lull_stats stats;
    lull_heap_stats(state->heap, &stats);
    return stats;
}

static lull_cycle_info last_cycle(const bench *state) {
    lull_cycle_info info;
    require(lull_last_cycle(state->heap, &info));
    return info;
}

static void make_keys(bench *state, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        size_t *key = lull_alloc(state->self, state->key_type, sizeof *key);
        require(key);
        *key = i;
        lull_store(state->self, state->keys, &state->keys[i], key);
    }
}

static void drop(bench *state, const subject *what, size_t first, size_t end) {
    for (size_t i = first; what->remove && i < end; i++) what->remove(state, i);
    lull_fill(state->self, state->keys, state->keys + first, NULL, end - first);
}

// Entries that come and go beside the lasting ones.
static void churn(bench *state, const subject *what) {
    size_t first = state->count, end = first + YOUNG_ENTRIES;
    make_keys(state, first, end);
    for (size_t i = first; i < end; i++, lull_safepoint(state->self)) what->add(state, i);
    drop(state, what, first, end);
}

static void measure_building(bench *state, const subject *what) {
    make_keys(state, 0, state->count);
    int64_t bytes = stats_of(state).footprint_bytes, start_ns = lull_now_ns();
    for (size_t i = 0; i < state->count; i++) what->add(state, i);
    double count = (double)state->count, each_ns = (double)(lull_now_ns() - start_ns) / count;
    if (what->built) what->built(state);
    lull_collect(state->self);
    printf(" %7.0f %6.1f", each_ns, (double)(stats_of(state).footprint_bytes - bytes) / count);
}

static void measure_young_cycles(bench *state, const subject *what) {
    int64_t cycle_ns[CYCLES];
    for (size_t i = 0; i < CYCLES; i++) {
        churn(state, what);
        lull_collect_young(state->self);
        lull_cycle_info info = last_cycle(state);
        cycle_ns[i] = info.end_ns - info.start_ns;
    }
    printf(" %9.0f", median(cycle_ns) / LULL_US);
}

// The thread is at work on the subject when each stop is asked for, so a slow call would lengthen the pause.
static void measure_full_cycles(bench *state, const subject *what) {
    int64_t cycle_ns[CYCLES], pause_ns[CYCLES];
    for (size_t i = 0; i < CYCLES; i++) {
        lull_summary pauses;
        lull_delays(state->heap, LULL_DELAY_PAUSE, &pauses);
        uint64_t before = pauses.count, epoch = lull_schedule(state->heap);
        for (; pauses.count == before; lull_delays(state->heap, LULL_DELAY_PAUSE, &pauses)) churn(state, what);
        lull_wait(state->self, epoch);
        lull_cycle_info info = last_cycle(state);
        cycle_ns[i] = info.end_ns - info.start_ns;
        pause_ns[i] = info.pauses[0].end_ns - info.pauses[0].request_ns;
    }
    printf(" %8.2f %9.1f", median(cycle_ns) / LULL_MS, median(pause_ns) / LULL_US);
    printf(" %8.1f", (double)pause_ns[CYCLES - 1] / LULL_US);
}

static void measure_death(bench *state, const subject *what) {
    int64_t start_ns = lull_now_ns();
    drop(state, what, 0, state->count);
    lull_collect(state->self);
    lull_finalizers_drain(state->self);
    printf(" %8.1f\n", (double)(lull_now_ns() - start_ns) / LULL_MS);
}

static void **new_array(bench *state) {
    lull_type type;
    require(lull_type_define(state->heap, &(lull_layout){.name = "array", .flags = LULL_ALL_REFS}, &type) == LULL_OK);
    void **array = lull_alloc(state->self, type, (state->count + YOUNG_ENTRIES) * sizeof *array);
    require(array);
    return array;
}

static void measure(const subject *what, size_t count) {
    bench state = {.count = count};
    require(lull_heap_create(NULL, &state.heap) == LULL_OK);
    require(lull_attach(state.heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &state.self) == LULL_OK);
    require(lull_finalizers_designate(state.self) == LULL_OK);
    require(lull_type_define(state.heap, &(lull_layout){.name = "key"}, &state.key_type) == LULL_OK);
    lull_disable(state.self); // the only cycles are those measured
    lull_frame frame;
    lull_frame_push(state.self, &frame, &state.keys, BENCH_ROOTS);
    state.keys = new_array(&state);
    state.entries = new_array(&state);
    require((state.map = lull_weak_map_new(state.self)) && (state.set = lull_intern_set_new(state.self, &by_index)));

    printf("%-18s %8zu", what->name, count);
    measure_building(&state, what);
    measure_young_cycles(&state, what);
    measure_full_cycles(&state, what);
    measure_death(&state, what);

    lull_frame_pop(state.self, &frame);
    lull_detach(state.self);
    require(lull_heap_destroy(state.heap) == LULL_OK);
}

static int usage(void) {
    fputs("usage: bench-weak [ROW COUNT], such as: bench-weak 'weak map' 20000\n", stderr);
    return 2;
}

static int measure_one(const char *name, const char *count_text) {
    int64_t count;
    require(lull_parse_count("COUNT", count_text, &count) == LULL_OK);
    for (size_t i = 0; i < subject_count && count > 0; i++) {
        if (strcmp(subjects[i].name, name) != 0) continue;
        measure(&subjects[i], (size_t)count);
        return 0;
    }
    return usage();
}

int main(int argc, char **argv) {
    if (argc != 1 && argc != 3) return usage();
    printf("%-18s %8s %7s %6s %9s %8s %9s %8s %8s\n", "", "count", "add ns", "bytes", "young us", "full ms", "pause us",
           "most us", "drop ms");
    if (argc == 3) return measure_one(argv[1], argv[2]);
    for (size_t i = 0; i < subject_count; i++)
        for (size_t count = 100000; count <= 1000000; count *= 10) measure(&subjects[i], count);
    return 0;
}
