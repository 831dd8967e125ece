#include "plots.h"

#include <math.h>

#include "blame.h"

enum { MOST_LINES = 7 }; // one for each colour

chart percentile_chart(const char *title, const char *y_title) {
    return (chart){.title = title,
                   .x = {.kind = AXIS_PERCENTILE, .title = "percentile"},
                   .y = {.kind = AXIS_LOG_TIME, .title = y_title},
                   .plot_height = 320};
}

static void add_percentiles(series *line, lengths of) {
    for (int step = 0; of.count; step++) {
        double one_in = pow(10, (double)step / STEPS_PER_DECADE);
        uint64_t rank = rank_for(of.count, one_in);
        *PUSH(line->points) = (point){.x = fmin(one_in, (double)of.count), .y = (double)of.items[rank - 1]};
        if (rank == of.count) break;
    }
}

static void plot_lengths(FILE *out, recordings runs, chart plot, lengths (*lengths_of)(const recording *)) {
    for (size_t i = 0; i < runs.count; i++) {
        lengths found = lengths_of(runs.items[i]);
        if (found.count) add_percentiles(chart_add(&plot, runs.items[i]->title, i), found);
        free(found.items);
    }
    if (plot.lines.count) chart_finish(&plot, out);
}

static lengths all_delay_lengths(const recording *run) { return delay_lengths(run, LULL_DELAY_ANY); }

void plot_delays(FILE *out, recordings runs) {
    plot_lengths(out, runs, percentile_chart("Collector delays by percentile", "length of one delay"),
                 all_delay_lengths);
}

// With one run, a line for each name.
void plot_spans(FILE *out, recordings runs) {
    chart plot = percentile_chart("The program’s spans by percentile", "length of one span");
    if (runs.count != 1) {
        plot_lengths(out, runs, plot, span_lengths);
        return;
    }
    span_groups groups = span_groups_of(runs.items[0]);
    for (size_t i = 0; i < groups.count && i < MOST_LINES; i++)
        add_percentiles(chart_add(&plot, groups.items[i].name, i), groups.items[i].lengths);
    if (groups.count) chart_finish(&plot, out);
    span_groups_free(groups);
}

static void add_utilisation(series *line, const recording *run, double shortest_ns) {
    double whole_ns = (double)(run->end_ns - run->start_ns);
    for (int step = 0;; step++) {
        double window_ns = fmin(shortest_ns * pow(10, (double)step / STEPS_PER_DECADE), whole_ns);
        *PUSH(line->points) = (point){.x = window_ns, .y = minimum_utilisation(run, llround(window_ns))};
        if (window_ns >= whole_ns) break;
    }
}

void plot_utilisation(FILE *out, recordings runs) {
    chart plot = {.title = "Minimum mutator utilisation",
                  .x = {.kind = AXIS_LOG_TIME, .title = "window"},
                  .y = {AXIS_SHARE, "share left to the worst thread", 0, 1},
                  .plot_height = 240};
    // A curve is 0 up to its run's worst delay, so the axis starts at the power of ten below the least of those.
    double shortest_ns = 1e6;
    EACH (run, runs) {
        found_slice worst[WORST_COUNT];
        if (worst_delays(*run, worst)) shortest_ns = fmin(shortest_ns, (double)length_of(worst->slice));
    }
    shortest_ns = pow(10, floor(log10(fmax(shortest_ns, 1000))));
    for (size_t i = 0; i < runs.count; i++)
        add_utilisation(chart_add(&plot, runs.items[i]->title, i), runs.items[i], shortest_ns);
    chart_finish(&plot, out);
}

// Keeps the first, lowest, highest and last sample of each pixel column, so that no peak is lost.
// A stepped value holds until the next; any other runs straight to it.
static void add_samples(series *line, const recording *run, const samples *of, bool stepped) {
    double whole_ns = (double)(run->end_ns - run->start_ns);
    size_t i = 0;
    while (i + 1 < of->count && of->items[i + 1].ns <= run->start_ns) i++;
    double last = NAN;
    while (i < of->count && of->items[i].ns <= run->end_ns) {
        double x = fmax((double)(of->items[i].ns - run->start_ns), 0), low = INFINITY, high = 0;
        if (stepped && !isnan(last)) *PUSH(line->points) = (point){.x = x, .y = last};
        *PUSH(line->points) = (point){.x = x, .y = (double)of->items[i].value};
        size_t first = i;
        for (; i < of->count && (double)(of->items[i].ns - run->start_ns) <= x + whole_ns / PLOT_COLUMNS; i++) {
            last = (double)of->items[i].value;
            low = fmin(low, last);
            high = fmax(high, last);
        }
        const double rest[] = {high, low, last};
        for (size_t k = 0; i > first + 1 && k < LENGTH(rest); k++) *PUSH(line->points) = (point){.x = x, .y = rest[k]};
    }
    if (stepped && !isnan(last)) *PUSH(line->points) = (point){.x = whole_ns, .y = last};
}

static double highest(const series *line) {
    double high = 0;
    EACH (at, line->points) high = fmax(high, at->y);
    return high;
}

void plot_heap(FILE *out, const recording *run) {
    static const char *const labels[COUNTERS] = {"heap", "target", "trigger", "live"};
    static const char *const off_scale[COUNTERS] = {NULL, "target (above the chart)", "trigger (above the chart)"};
    static const size_t styles[COUNTERS] = {0, 1, 4, 2};
    // A goal further than this above the heap would flatten it.
    double ceiling = 16 * fmax((double)peak_heap_bytes(run), 1 << 20);
    chart plot = {.title = "Heap against target and trigger",
                  .x = {AXIS_TIME, "time", 0, (double)(run->end_ns - run->start_ns)},
                  .y = {AXIS_BYTES, "bytes", 0, 1024},
                  .plot_height = 200};
    for (counter which = 0; which < COUNTERS; which++) {
        if (!run->counters[which].count) continue;
        series *line = chart_add(&plot, labels[which], styles[which]);
        line->dashed = which == COUNTER_TRIGGER;
        add_samples(line, run, &run->counters[which], which != COUNTER_HEAP);
        line->thin = which == COUNTER_HEAP && line->points.count > PLOT_COLUMNS / 2; // or it would be a blot
        if (highest(line) > ceiling && off_scale[which])
            line->label = off_scale[which];
        else
            plot.y.high = fmax(plot.y.high, 1.05 * highest(line));
    }
    if (plot.lines.count) chart_finish(&plot, out);
}

void plot_types(FILE *out, const recording *run) {
    chart plot = {.title = "What has outlasted a cycle, by type",
                  .x = {AXIS_TIME, "time", 0, (double)(run->end_ns - run->start_ns)},
                  .y = {AXIS_BYTES, "bytes", 0, 1024},
                  .plot_height = 200};
    for (size_t i = 0; i < run->types.count && i < MOST_LINES; i++) {
        if (run->types.items[i].peak_bytes < run->types.items->peak_bytes / plot.plot_height) break; // under a pixel
        series *line = chart_add(&plot, run->types.items[i].name, i);
        add_samples(line, run, &run->types.items[i].bytes, true);
        plot.y.high = fmax(plot.y.high, 1.05 * highest(line));
    }
    if (plot.lines.count) chart_finish(&plot, out);
}
