// Runs the workloads on Lull and its peers and prints the table of `make bench`.
//
// A machine's speed drifts, so the collectors take turns within each round and only ratios from one table count.
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "measure.h"
#include "names.h"
#include "settings/quantity.h"
#include "tools/lab/util.h"

enum { MOST_RUNS = 99 };

static bool has(uint64_t set, unsigned member) { return set >> member & 1; }

// Those of wanted whose program is among the words of built.
static uint64_t present(uint64_t wanted, const char *built) {
    for (collector_id on = 0; on < COLLECTOR_COUNT; on++) {
        if (!has(wanted, on) || !collectors[on].needs || strstr(built, collectors[on].program)) continue;
        printf("Skipping %s, which needs %s.\n", collectors[on].name, collectors[on].needs);
        wanted &= ~(UINT64_C(1) << on);
    }
    return wanted;
}

static void print_head(uint64_t chosen, size_t runs) {
    printf("Medians of %zu. Wall time is the workload's timed part; CPU time and peak memory are the whole process's.\n"
           "The ratio is Lull's to the best peer that ran; for peak memory it is to Go's, where Go ran, and for "
           "latency to the floor's.\n\n%-19s",
           runs, "");
    for (collector_id on = 0; on < COLLECTOR_COUNT; on++)
        if (has(chosen, on)) printf(" %9s", collectors[on].name);
    printf(" %8s %-11s %s\n", "ratio", "", "goal");
}

static void print_ratio(const benchmark *work, figure_id figure, const figures *medians) {
    collector_id peer = BOEHM;
    for (collector_id on = GO; on < FLOOR; on++)
        if (isnan(medians[peer].of[figure]) || medians[on].of[figure] < medians[peer].of[figure]) peer = on;
    if (figure == PEAK_MIB && !isnan(medians[GO].of[figure])) peer = GO;
    bool is_latency = figure >= P50_US && figure <= MAX_US;
    if (is_latency) peer = FLOOR;
    double ratio = medians[LULL].of[figure] / medians[peer].of[figure], goal = work->goals[figure];
    if (isnan(ratio)) return;
    printf(" %8.3f of %s", ratio, collectors[peer].name);
    if (goal == 0 || (figure == PEAK_MIB && peer != GO && benchmark_runs_on(work, GO))) return;

    // A goal is set against every peer, so beating only some of them does not meet it.
    bool all_ran = true;
    for (collector_id on = BOEHM; on < FLOOR && figure != PEAK_MIB && !is_latency; on++)
        if (benchmark_runs_on(work, on) && isnan(medians[on].of[figure])) all_ran = false;
    const char *verdict = all_ran ? "met" : "met so far";
    printf("%*s %-5g %s", (int)(8 - strlen(collectors[peer].name)), "", goal, ratio > goal ? "missed" : verdict);
}

static void print_rows(const benchmark *work, uint64_t chosen, const figures *medians) {
    static const char *const labels[FIGURE_COUNT] = {"wall ms", "p50 us",  "p99 us", "p99.9 us",
                                                     "max us",  "end MiB", "CPU ms", "peak MiB"};
    const char *name = work->name;
    for (figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        bool any = false;
        for (collector_id on = 0; on < COLLECTOR_COUNT; on++) any |= !isnan(medians[on].of[figure]);
        if (!any) continue;
        printf("%-9s %-9s", name, labels[figure]);
        name = "";
        for (collector_id on = 0; on < COLLECTOR_COUNT; on++) {
            double value = medians[on].of[figure];
            if (has(chosen, on) && isnan(value)) printf(" %9s", "-");
            if (!isnan(value)) printf(" %9.*f", value < 100, value);
        }
        print_ratio(work, figure, medians);
        putchar('\n');
    }
}

// A virtual machine hands freed gigabytes back to its host for seconds, and meanwhile stalls whatever runs next.
enum { UNSETTLING_MIB = 1024, SETTLING_S = 15 };

static void compare(const char *folder, const benchmark *work, uint64_t chosen, size_t runs) {
    double samples[COLLECTOR_COUNT][FIGURE_COUNT][MOST_RUNS];
    uint64_t running = 0;
    for (collector_id on = 0; on < COLLECTOR_COUNT; on++) running |= (uint64_t)benchmark_runs_on(work, on) << on;
    running &= chosen;
    if (!running) printf("%-9s runs on none of these\n", work->name);

    for (size_t run = 0; run < runs; run++)
        for (collector_id on = 0; on < COLLECTOR_COUNT; on++) {
            if (!has(running, on)) continue;
            figures one = measure(folder, work, on);
            if (one.of[PEAK_MIB] > UNSETTLING_MIB) sleep(SETTLING_S);
            for (figure_id figure = 0; figure < FIGURE_COUNT; figure++) samples[on][figure][run] = one.of[figure];
        }

    figures medians[COLLECTOR_COUNT];
    for (collector_id on = 0; on < COLLECTOR_COUNT; on++)
        for (figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
            // A floor's CPU time and memory are those of paging its arena in.
            bool known = has(running, on) && !(on == FLOOR && figure >= CPU_MS);
            medians[on].of[figure] = known ? spread_of(samples[on][figure], runs).median : NAN;
        }
    print_rows(work, chosen, medians);
}

int main(int argc, char **argv) {
    if (argc != 6) die("expected FOLDER BUILT RUNS ON WORKLOADS, as `make bench` passes them");
    int64_t runs;
    if (lull_parse_count("RUNS", argv[3], &runs) != LULL_OK) die("%s", lull_last_error());
    if (runs < 1 || runs > MOST_RUNS) die("RUNS is %s, but must be from 1 to %d", argv[3], MOST_RUNS);
    uint64_t wanted = NAMES_CHOOSE("ON", argv[4], collectors);
    uint64_t workloads = NAMES_CHOOSE("WORKLOADS", argv[5], benchmarks);
    uint64_t chosen = present(wanted, argv[2]);
    if (!chosen) die("no collector is left to run on");

    print_head(chosen, (size_t)runs);
    for (unsigned i = 0; i < BENCHMARK_COUNT; i++)
        if (has(workloads, i)) compare(argv[1], &benchmarks[i], chosen, (size_t)runs);
    return 0;
}
