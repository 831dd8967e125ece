#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "advice.h"
#include "page.h"
#include "results.h"

static const struct {
    metric shown;
    const char *heading;
} COLUMNS[] = {
    {P50, "p50"},
    {P99, "p99"},
    {P999, "p99.9"},
    {LATENCY_MAX, "max"},
    {WORST_DELAY, "worst delay"},
    {CYCLES, "cycles"},
    {PEAK_HEAP, "peak heap"},
    {COLLECTOR_SHARE, "collecting"},
};

static lull_figure figure_of(metric shown, double value) {
    lull_figure figure;
    if (shown == PEAK_HEAP) return lull_figure_bytes((int64_t)value);
    if (shown == CYCLES)
        (void)snprintf(figure.text, sizeof figure.text, "%.0f", value);
    else if (shown == COLLECTOR_SHARE)
        (void)snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * value);
    else
        figure = lull_figure_ns((int64_t)value);
    return figure;
}

static bool has(const outcome *of, metric shown) { return of->of->settings || shown < WORST_DELAY; }

static void put_text_row(FILE *out, const outcome *of, const char *label, int width, size_t field) {
    put(out, "%-*s", width, label);
    for (size_t i = 0; i < LENGTH(COLUMNS) && has(of, COLUMNS[i].shown); i++) {
        spread figure = of->figures[COLUMNS[i].shown];
        const double fields[] = {figure.median, figure.low, figure.high};
        put(out, " %*s", (int)fmax((double)strlen(COLUMNS[i].heading), 8) + 1,
            figure_of(COLUMNS[i].shown, fields[field]).text);
    }
    put(out, "\n");
}

static char *describe_method(const sweep *done) {
    const workload *load = &done->outcomes.items->of->load;
    return format_text("Request latency from the scheduled arrival: the median and range of %" PRId64 " repeat%s. "
                       "Unless varied: threads=%" PRId64 ", rate=%g/s, allocate=%s, survival=%g, live=%s, duration=%s, "
                       "wait=%s%s%s.",
                       done->plan->repeats, done->plan->repeats == 1 ? "" : "s", load->threads, load->rate,
                       SIZE(load->request_bytes), load->survival, SIZE(load->live_bytes), TIME(load->duration_ns),
                       load->wait == WAIT_SPIN ? "spin" : "sleep", done->plan->settings[0] ? ", " : "",
                       done->plan->settings);
}

// NULL if the figures can be taken as they stand.
static char *caveat_for(const outcome *of) {
    if (of->figures[UNSERVED].high > 0)
        return format_text("%s is overloaded: up to %.0f requests were never served, so its latencies are lower "
                           "bounds. Lower --rate or --allocate.",
                           of->of->label, of->figures[UNSERVED].high);
    if (of->figures[P50].median > (double)of->of->load.duration_ns / 20)
        return format_text("%s is overloaded: its latencies measure a queue, and grow with --duration. Lower --rate or "
                           "--allocate.",
                           of->of->label);
    if (of->of->settings && of->figures[FULL_CYCLES].median < 1)
        return format_text("%s ran no full cycle while it was measured, which flatters its tail. Raise "
                           "--duration, --rate or --survival.",
                           of->of->label);
    return NULL;
}

static const outcome *worst_of(const sweep *done) {
    const outcome *worst = done->outcomes.items;
    EACH (each, done->outcomes)
        if (each->of->settings && each->figures[P999].median >= worst->figures[P999].median) worst = each;
    return worst;
}

static char *explain_worst(const sweep *done) {
    const outcome *worst = worst_of(done);
    char *explanation = explain_run(worst->typical), *advice = advise(worst->typical);
    char *text = format_text("With %s: %s %s", worst->of->label, explanation, advice);
    free(explanation);
    free(advice);
    return text;
}

static void put_line(FILE *out, const char *prefix, char *text) {
    if (text) put(out, "%s%s\n", prefix, text);
    free(text);
}

void write_table(FILE *out, const sweep *done) {
    int width = (int)strlen("configuration");
    EACH (each, done->outcomes) width = (int)fmax(width, (double)strlen(each->of->label));
    put_line(out, "\n", describe_method(done));
    put(out, "\n%-*s", width, "configuration");
    for (size_t i = 0; i < LENGTH(COLUMNS); i++) put(out, "  %8s", COLUMNS[i].heading);
    put(out, "\n");
    EACH (each, done->outcomes) {
        put_text_row(out, each, each->of->label, width, 0);
        if (done->plan->repeats == 1) continue;
        put_text_row(out, each, "    lowest", width, 1);
        put_text_row(out, each, "    highest", width, 2);
    }
    put_line(out, "\n", compare_outcomes(done));
    put_line(out, "", explain_worst(done));
    EACH (each, done->outcomes) put_line(out, "Warning: ", caveat_for(each));
}

static const char *confidence_in(const sweep *done, const outcome *best, const outcome *next) {
    if (best->figures[REQUESTS].low < 1000) return "With under 1,000 requests a repeat, p99.9 is just the maximum.";
    if (done->plan->repeats == 1) return "One repeat cannot tell that from chance.";
    if (best->figures[P999].high < next->figures[P999].low) return "It was ahead of the runner-up in every repeat.";
    return "Its range overlaps the runner-up’s, so their order may be chance.";
}

char *compare_outcomes(const sweep *done) {
    const outcome *best = done->outcomes.items, *next = NULL, *worst = worst_of(done);
    EACH (each, done->outcomes)
        if (each->of->settings && each->figures[P999].median < best->figures[P999].median) best = each;
    EACH (each, done->outcomes)
        if (each->of->settings && each != best && (!next || each->figures[P999].median < next->figures[P999].median))
            next = each;
    spread ours = best->figures[P999], noise = done->outcomes.items[best->of->noise].figures[P999];
    const char *within = ours.median <= noise.high ? ", so the result is within its noise" : "";
    if (!next)
        return format_text("p99.9 is %s. With no collector the machine gives %s%s.", TIME(ours.median),
                           TIME(noise.median), within);
    return format_text("%s has the lowest p99.9, %s. %s With no collector the machine gives %s%s. The highest is %s, "
                       "with %s.",
                       best->of->label, TIME(ours.median), confidence_in(done, best, next), TIME(noise.median), within,
                       TIME(worst->figures[P999].median), worst->of->label);
}

static void add_latency(series *line, const outcome *of, size_t repeats) {
    double *values = allocate(repeats, sizeof *values), last = fmax(of->figures[REQUESTS].high, 1);
    for (int step = 0;; step++) {
        double one_in = fmin(pow(10, (double)step / STEPS_PER_DECADE), last);
        for (size_t i = 0; i < repeats; i++) {
            uint64_t count = (uint64_t)of->repeats[i].figures[REQUESTS];
            uint64_t rank = one_in < last ? rank_for(count, one_in) : count;
            values[i] = (double)lull_histogram_at_rank(&of->repeats[i].trial.latency, rank);
        }
        spread at = spread_of(values, repeats);
        *PUSH(line->points) = (point){one_in, at.median, at.low, at.high};
        if (one_in >= last) break;
    }
    free(values);
}

void write_latency_chart(FILE *out, const sweep *done) {
    static const char *const greys[] = {"#777", "#aaa", "#444"};
    chart plot = percentile_chart("Request latency by percentile", "from the scheduled arrival");
    size_t noises = 0;
    EACH (each, done->outcomes) {
        series *line = chart_add(&plot, each->of->label, plot.lines.count);
        line->banded = done->plan->repeats > 1 && done->outcomes.count <= 8; // more bands only blur
        if (!each->of->settings) {
            line->colour = greys[noises++ % LENGTH(greys)];
            line->dashed = true;
        }
        add_latency(line, each, (size_t)done->plan->repeats);
    }
    chart_finish(&plot, out);
}

static void put_html_table(FILE *out, const sweep *done) {
    put(out, "<div class=\"table\"><table><tr><th class=\"text\">configuration");
    for (size_t i = 0; i < LENGTH(COLUMNS); i++) put(out, "<th>%s", COLUMNS[i].heading);
    EACH (each, done->outcomes) {
        put(out, "\n<tr><td class=\"text\">");
        put_markup(out, each->of->label, NAME_LIMIT);
        for (size_t i = 0; i < LENGTH(COLUMNS); i++) {
            metric shown = COLUMNS[i].shown;
            spread figure = each->figures[shown];
            put(out, "<td>%s", has(each, shown) ? figure_of(shown, figure.median).text : "");
            if (has(each, shown) && done->plan->repeats > 1)
                put(out, "<small>%s<br>to %s</small>", figure_of(shown, figure.low).text,
                    figure_of(shown, figure.high).text);
        }
    }
    put(out, "\n</table></div>\n");
}

void write_page(FILE *out, const sweep *done) {
    recordings runs = {0};
    page_open(out, "Lull latency study");
    page_paragraph(out, "finding", compare_outcomes(done));
    page_paragraph(out, "finding", explain_worst(done));
    EACH (each, done->outcomes) {
        char *caveat = caveat_for(each);
        if (caveat) page_paragraph(out, "warning", caveat);
        if (each->typical) *PUSH(runs) = each->typical;
    }
    if (done->outcomes.items->repeats) write_latency_chart(out, done);
    page_paragraph(out, "note", describe_method(done));
    put_html_table(out, done);
    put(out, "<h2>What the collector did</h2>\n<p class=\"note\">From here on, each configuration is shown by its "
             "repeat with the median p99.9.</p>\n");
    if (runs.count == 1) page_warnings(out, runs.items[0]);
    page_close(out, runs, runs.count > 1);
    free(runs.items);
}
