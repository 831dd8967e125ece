#include "page.h"

#include "advice.h"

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
    put_markup(out, text, SENTENCE_LIMIT);
    put(out, "</p>\n");
    free(text);
}

void page_warnings(FILE *out, const recording *run) {
    EACH (warning, run->warnings) page_paragraph(out, "warning", format_text("Warning. %s", *warning));
}

static void put_findings(FILE *out, const recording *run) {
    page_warnings(out, run);
    page_paragraph(out, "finding", explain_run(run));
    page_paragraph(out, "finding", advise(run));
}

static void put_summary_row(FILE *out, const char *label, lengths of) {
    lull_summary sum = summary_of(of);
    if (of.count)
        put(out, "<tr><td class=\"text\">%s<td>%zu<td>%s<td>%s<td>%s<td>%s<td>%s\n", label, of.count,
            TIME(sum.total_ns), TIME(sum.p50_ns), TIME(sum.p99_ns), TIME(sum.p999_ns), TIME(sum.max_ns));
    free(of.items);
}

static void put_summary(FILE *out, const recording *run) {
    size_t full = 0;
    EACH (cycle, run->cycles) full += cycle->full;
    put(out, "<p class=\"note\">%s with %zu young and %zu full cycles. The heap peaked at %s.</p>\n",
        TIME(run->end_ns - run->start_ns), run->cycles.count - full, full, SIZE(peak_heap_bytes(run)));
    if (!run->stops.count && !(run->tracks.count && run->tracks.items->delays.count)) return;
    put(out, "<div class=\"table\"><table><tr><th><th>count<th>total<th>p50<th>p99<th>p99.9<th>max\n");
    for (lull_delay_kind kind = LULL_DELAY_PAUSE; kind <= LULL_DELAY_OVERFLOW; kind++)
        put_summary_row(out, lull_delay_name(kind), delay_lengths(run, kind));
    put_summary_row(out, "time to safepoint", safepoint_lengths(run));
    put(out, "</table></div>\n");
}

static void put_cell(FILE *out, const char *text, size_t limit) {
    put(out, "<td class=\"text name\">");
    put_markup(out, text, limit);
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
        put_cell(out, longest[i].thread->name, NAME_LIMIT);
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

void page_close(FILE *out, recordings runs) {
    plot_delays(out, runs);
    plot_utilisation(out, runs);
    put(out, "<p class=\"note\">For each length of window, the worst such window of any thread: the share of it that "
             "no delay took. A curve that rises further left is better.</p>\n");
    EACH (run, runs) {
        put_heading(out, "h2", *run);
        if (runs.count > 1) put_findings(out, *run);
        put_run(out, *run);
    }
    put(out, "</body></html>\n");
}

void page_of_traces(FILE *out, recordings runs) {
    page_open(out, "Lull latency report");
    EACH (run, runs) {
        put_heading(out, "h3", *run);
        put_findings(out, *run);
    }
    plot_spans(out, runs);
    page_close(out, runs);
}
