#include "page.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "advice.h"
#include "base/arithmetic.h"
#include "base/clock.h"

static const char STYLE[] =
    "body{font:15px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:960px;"
    "margin:24px auto;padding:0 16px;overflow-wrap:anywhere}"
    "h1{font-size:24px}h2{font-size:19px;margin-top:40px;padding-top:12px;border-top:1px solid #ccc}"
    "h3{font-size:15px;margin:20px 0 4px}svg{display:block;width:100%;margin:20px 0 4px}"
    ".table{overflow-x:auto}table{border-collapse:collapse;width:100%;font-size:14px;"
    "font-variant-numeric:tabular-nums}"
    "th,td{padding:4px 8px;border-bottom:1px solid #e2e2e2;text-align:right;vertical-align:top;"
    "white-space:nowrap}"
    ".text{text-align:left;white-space:normal;min-width:7em;overflow-wrap:break-word}"
    ".name{overflow-wrap:anywhere}small,.note{color:#555;font-size:13px}small{display:block}"
    ".finding,.warning{margin:0;padding:6px 12px;border-left:4px solid #0072b2;background:#f0f6fa}"
    ".bar{display:flex;height:10px;margin:6px 0 2px;background:#d9d9d9}"
    ".bar i{background:#d55e00}.bar b{background:#0072b2}"
    ".warning{margin:8px 0;border-color:#d55e00;background:#fdf1e7}";

void page_open(FILE *out, const char *title) {
    put(out,
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        "<title>%s</title><style>%s</style></head><body>\n<h1>%s</h1>\n",
        title, STYLE, title);
}

void page_paragraph(FILE *out, const char *class, char *text) {
    put(out, "<p class=\"%s\">", class);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        put_markup(out, line, SENTENCE_LIMIT);
        if (rest) put(out, "<br>");
    }
    put(out, "</p>\n");
    free(text);
}

void page_warnings(FILE *out, const recording *run) {
    EACH (warning, run->warnings) page_paragraph(out, "warning", format_text("Warning. %s", *warning));
}

static void put_cell(FILE *out, const char *text, size_t limit) {
    put(out, "<td class=\"text name\">");
    put_markup(out, text, limit);
}

static void put_tail(FILE *out, int64_t ns, int64_t undelayed_ns, const blame *of) {
    double scale = of->total_ns > 0 ? 100 / of->total_ns : 0;
    put(out,
        "<td>%s<small>%s</small><td class=\"text\"><div class=\"bar\"><i style=\"width:%.1f%%\"></i>"
        "<b style=\"width:%.1f%%\"></b></div><small>",
        TIME(ns), TIME(undelayed_ns), of->collector_ns * scale, of->scheduler_ns * scale);
    char *shares = explain_shares(of);
    put_markup(out, shares, SENTENCE_LIMIT);
    put(out, "</small>");
    free(shares);
}

static void put_span_table(FILE *out, span_groups groups) {
    enum { MOST_NAMES = 50 };
    put(out, "<div class=\"table\"><table><tr><th class=\"text\">span<th>count<th>p50<th>p99<th class=\"text\">whose"
             "<th>p99.9<th class=\"text\">whose<th>max\n");
    for (const span_group *group = groups.items;
         group < groups.items + groups.count && group < groups.items + MOST_NAMES; group++) {
        put(out, "<tr>");
        put_cell(out, group->name, NAME_LIMIT);
        put(out, "<td>%" PRIu64 "<td>%s", group->summary.count, TIME(group->summary.p50_ns));
        put_tail(out, group->summary.p99_ns, group->undelayed.p99_ns, &group->p99);
        put_tail(out, group->summary.p999_ns, group->undelayed.p999_ns, &group->p999);
        put(out, "<td>%s\n", TIME(group->summary.max_ns));
    }
    put(out, "</table></div>\n<p class=\"note\">Shares are of the spans that rank nearest to the percentile. Under "
             "each percentile is what it would be without the collector’s part.");
    if (groups.count > MOST_NAMES) put(out, " Other names: %zu.", groups.count - MOST_NAMES);
    put(out, "</p>\n");
}

// A sweep has a span only for each slow request, so its percentiles would mislead.
static void put_findings(FILE *out, const recording *run, bool with_spans) {
    page_warnings(out, run);
    span_groups groups = with_spans ? span_groups_of(run) : (span_groups){0};
    if (groups.count) page_paragraph(out, "finding", explain_group(groups.items));
    page_paragraph(out, "finding", explain_run(run));
    page_paragraph(out, "finding", advise(run));
    if (groups.count) put_span_table(out, groups);
    span_groups_free(groups);
}

static void put_summary_row(FILE *out, const char *label, lengths of) {
    lull_summary sum = summary_of(of);
    if (of.count)
        put(out, "<tr><td class=\"text\">%s<td>%zu<td>%s<td>%s<td>%s<td>%s<td>%s\n", label, of.count,
            TIME(sum.total_ns), TIME(sum.p50_ns), TIME(sum.p99_ns), TIME(sum.p999_ns), TIME(sum.max_ns));
    free(of.items);
}

// Nothing if the trace has no wall clock.
static void put_wall_time(FILE *out, const recording *run, int64_t ns, const char *before, bool with_date,
                          const char *after) {
    if (!run->clock.count) return;
    int64_t offset_ns = run->clock.items->value;
    EACH (step, run->clock)
        if (step->ns <= ns) offset_ns = step->value;
    int64_t wall_ns = lull_most(lull_add_saturating(ns, offset_ns), 0);
    struct tm utc;
    char text[64];
    gmtime_r(&(time_t){wall_ns / LULL_SECOND}, &utc);
    (void)strftime(text, sizeof text, with_date ? "%F %T" : "%T", &utc);
    put(out, "%s%s.%03d%s", before, text, (int)(wall_ns % LULL_SECOND / LULL_MS), after);
}

static void put_summary(FILE *out, const recording *run) {
    size_t full = 0;
    EACH (cycle, run->cycles) full += cycle->full;
    put(out, "<p class=\"note\">%s with %zu young and %zu full cycles. The heap peaked at %s.",
        TIME(run->end_ns - run->start_ns), run->cycles.count - full, full, SIZE(peak_heap_bytes(run)));
    put_wall_time(out, run, run->start_ns, " It starts at ", true, " UTC.");
    put(out, "</p>\n");
    if (run->settings) {
        put(out, "<details><summary>Settings</summary>");
        page_paragraph(out, "note", format_text("%s", run->settings));
        put(out, "</details>\n");
    }
    if (!run->stops.count && !(run->tracks.count && run->tracks.items->delays.count)) return;
    put(out, "<div class=\"table\"><table><tr><th><th>count<th>total<th>p50<th>p99<th>p99.9<th>max\n");
    for (lull_delay_kind kind = LULL_DELAY_PAUSE; (int)kind < LULL_DELAY_KINDS; kind++)
        put_summary_row(out, lull_delay_name(kind), delay_lengths(run, kind));
    put_summary_row(out, "time to safepoint", safepoint_lengths(run));
    put(out, "</table></div>\n");
}

// Delays, or else spans, which have names.
static void put_longest(FILE *out, const recording *run, const found_slice *longest, size_t count) {
    if (!count) return;
    bool spans = longest->slice->name;
    put(out,
        "<h3>The %s</h3>\n<div class=\"table\"><table><tr><th>length<th>at<th class=\"text\">thread"
        "<th class=\"text\">%s<th class=\"text\">cause\n",
        spans ? "slowest spans" : "worst delays", spans ? "span" : "kind");
    for (size_t i = 0; i < count; i++) {
        const slice *each = longest[i].slice;
        char *cause = (spans ? explain_span : explain_delay)(run, longest[i]);
        put(out, "<tr><td>%s<td>%.4f s", TIME(length_of(each)), (double)(each->start_ns - run->start_ns) / 1e9);
        put_wall_time(out, run, each->start_ns, "<small>", false, "</small>");
        put_cell(out, longest[i].thread->name, NAME_LIMIT);
        if (longest[i].thread->system_id > 0) put(out, "<small>tid %" PRId64 "</small>", longest[i].thread->system_id);
        put_cell(out, spans ? each->name : lull_delay_name(each->kind), NAME_LIMIT);
        put_cell(out, cause, SENTENCE_LIMIT);
        put(out, "\n");
        free(cause);
    }
    put(out, "</table></div>\n");
}

static void put_close_up(FILE *out, const recording *run, const slice *delay) {
    int64_t margin_ns = length_of(delay) + 1000;
    plot_timeline(out, run, "Around the worst delay",
                  delay->start_ns - run->start_ns > margin_ns ? delay->start_ns - margin_ns : run->start_ns,
                  run->end_ns - delay->end_ns > margin_ns ? delay->end_ns + margin_ns : run->end_ns);
}

static void put_run(FILE *out, const recording *run) {
    put_summary(out, run);
    plot_heap(out, run);
    plot_types(out, run);
    plot_timeline(out, run, "Timeline", run->start_ns, run->end_ns);
    put(out, "<p class=\"note\">A delay’s bar grows with its length, from 1 us to 100 ms on a log scale. Any other "
             "bar shows how much of that moment the work filled.</p>\n");
    found_slice worst[WORST_COUNT];
    size_t count = worst_delays(run, worst);
    put_longest(out, run, worst, count);
    if (count) put_close_up(out, run, worst->slice);
    count = slowest_spans(run, worst);
    put_longest(out, run, worst, count);
}

static void put_heading(FILE *out, const char *tag, const recording *run) {
    put(out, "<%s>", tag);
    put_markup(out, run->title, NAME_LIMIT);
    put(out, "</%s>\n", tag);
}

void page_close(FILE *out, recordings runs, bool with_findings) {
    plot_delays(out, runs);
    plot_utilisation(out, runs);
    put(out, "<p class=\"note\">For each length of window, the worst such window of any thread: the share of it that "
             "no delay took. A curve that rises further left is better.</p>\n");
    EACH (run, runs) {
        put_heading(out, "h2", *run);
        if (with_findings) put_findings(out, *run, false);
        put_run(out, *run);
    }
    put(out, "</body></html>\n");
}

void page_of_traces(FILE *out, recordings runs) {
    page_open(out, "Lull latency report");
    EACH (run, runs) {
        put_heading(out, "h3", *run);
        put_findings(out, *run, true);
    }
    plot_spans(out, runs);
    page_close(out, runs, false);
}
