#include "sweep.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "analysis.h"
#include "base/clock.h"

static char *stem_of(const configuration *of, size_t index) {
    char *stem = format_text("%02zu-%.100s", index + 1, of->label);
    for (char *letter = stem; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("._", *letter)) *letter = '-';
    return stem;
}

static char *trace_name(const outcome *of, int64_t round) { return format_text("%s.%d.part", of->stem, (int)round); }

static char *trace_path(const plan *planned, const outcome *of, int64_t round) {
    char *name = trace_name(of, round), *path = format_text("%s/%s", planned->directory, name);
    free(name);
    return path;
}

static void take_collector_figures(repeat *into, const char *path) {
    recording *run = recording_read(path, "");
    found_slice worst[WORST_COUNT];
    into->figures[WORST_DELAY] = worst_delays(run, worst) ? (double)length_of(worst->slice) : 0;
    into->figures[CYCLES] = (double)run->cycles.count;
    EACH (cycle, run->cycles) into->figures[FULL_CYCLES] += cycle->full;
    into->figures[PEAK_HEAP] = (double)peak_heap_bytes(run);
    into->figures[COLLECTOR_SHARE] = (double)into->trial.collector_ns / (double)into->trial.measured_ns;
    recording_free(run);
}

// Every configuration of a round gets the same seed, and so the same arrivals.
static void run_repeat(const plan *planned, outcome *of, int64_t round) {
    repeat *into = &of->repeats[round];
    char *name = trace_name(of, round), *path = trace_path(planned, of, round);
    trial_run(of->of, (uint64_t)planned->seed + (uint64_t)round, planned->directory, name, &into->trial);
    lull_summary latency;
    lull_histogram_summarize(&into->trial.latency, &latency);
    into->figures[P50] = (double)latency.p50_ns;
    into->figures[P99] = (double)latency.p99_ns;
    into->figures[P999] = (double)latency.p999_ns;
    into->figures[LATENCY_MAX] = (double)latency.max_ns;
    into->figures[REQUESTS] = (double)latency.count;
    into->figures[UNSERVED] = (double)into->trial.unserved;
    if (of->of->settings) take_collector_figures(into, path);
    free(name);
    free(path);
}

// The first trial would otherwise pay for cold caches, a slow clock and memory that the host never backed.
static void warm_up(const plan *planned, const outcome *first) {
    configuration brief = *first->of;
    brief.load.duration_ns = LULL_MS;
    trial *ignored = allocate(1, sizeof *ignored);
    char *name = trace_name(first, 0);
    trial_run(&brief, 0, planned->directory, name, ignored);
    free(name);
    free(ignored);
}

// The lower median, so that it is a repeat that ran.
static int64_t typical_round(const plan *planned, const outcome *of) {
    int64_t typical = -1;
    for (int64_t round = 0; round < planned->repeats; round++) {
        double figure = of->repeats[round].figures[P999];
        if (figure <= of->figures[P999].median && (typical < 0 || figure > of->repeats[typical].figures[P999]))
            typical = round;
    }
    return typical;
}

static void conclude(const plan *planned, outcome *of) {
    double *values = allocate((size_t)planned->repeats, sizeof *values);
    for (metric which = 0; which < METRICS; which++) {
        for (int64_t round = 0; round < planned->repeats; round++) values[round] = of->repeats[round].figures[which];
        of->figures[which] = spread_of(values, (size_t)planned->repeats);
    }
    free(values);
    if (!of->of->settings) return;
    char *kept = format_text("%s/%s.trace.json", planned->directory, of->stem);
    for (int64_t round = 0, typical = typical_round(planned, of); round < planned->repeats; round++) {
        char *path = trace_path(planned, of, round);
        if (round == typical ? rename(path, kept) : unlink(path)) die("cannot move %s: %s", path, strerror(errno));
        free(path);
    }
    of->typical = recording_read(kept, of->of->label);
    free(kept);
}

sweep sweep_run(const plan *planned) {
    sweep done = {.plan = planned};
    size_t count = planned->configurations.count, trials = count * (size_t)planned->repeats;
    double seconds = 0;
    for (size_t i = 0; i < count; i++) {
        const configuration *of = &planned->configurations.items[i];
        outcome added = {
            .of = of, .stem = stem_of(of, i), .repeats = allocate((size_t)planned->repeats, sizeof(repeat))};
        *PUSH(done.outcomes) = added;
        seconds += (double)(of->load.warmup_ns + of->load.duration_ns) / 1e9 * (double)planned->repeats;
    }
    if (!count) return done;
    if (!planned->quiet) put(stderr, "A warm-up, then %zu trials: about %.0f s.\n", trials, seconds + 1);
    warm_up(planned, done.outcomes.items);
    // Rounds interleave the configurations, each starting one further on, so that drift favours none.
    for (size_t i = 0; i < trials; i++) {
        size_t round = i / count;
        outcome *next = &done.outcomes.items[(i + round) % count];
        run_repeat(planned, next, (int64_t)round);
        if (!planned->quiet)
            put(stderr, "[%*zu/%zu] p99.9 %8s  %s\n", snprintf(NULL, 0, "%zu", trials), i + 1, trials,
                TIME(next->repeats[round].figures[P999]), next->of->label);
    }
    EACH (each, done.outcomes) conclude(planned, each);
    return done;
}

void sweep_free(sweep *done) {
    EACH (each, done->outcomes) {
        recording_free(each->typical);
        free(each->repeats);
        free(each->stem);
    }
    free(done->outcomes.items);
}
