#include "stats/export.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"

lull_result lull_export_check(lull_format format, const FILE *to) {
    if ((unsigned)format > LULL_FORMAT_PROMETHEUS)
        return lull_fail(LULL_INVALID, "format %d: accepted are LULL_FORMAT_TEXT, _JSON and _PROMETHEUS", (int)format);
    return to ? LULL_OK : lull_fail(LULL_INVALID, "stream NULL: accepted is one that is open for writing");
}

lull_result lull_export_finish(lull_text *text, FILE *to) {
    lull_result result = LULL_OK;
    if (text->failed)
        result = lull_fail(LULL_NO_MEMORY, "no memory to format the report");
    else if (fwrite(text->bytes, 1, text->length, to) != text->length || fflush(to) != 0)
        result = lull_fail(LULL_SYSTEM, "cannot write the report: %s", strerror(errno));
    lull_text_free(text);
    return result;
}

void lull_export_family(lull_text *text, const char *name, const char *type, const char *help) {
    lull_text_format(text, "# HELP lull_%s %s\n# TYPE lull_%s %s\n", name, help, name, type);
}

static void add_label(lull_text *text, bool *is_open, const char *name, const char *value) {
    lull_text_format(text, "%s%s=", *is_open ? "," : "{", name);
    lull_text_quote(text, value, LULL_QUOTE_PROMETHEUS);
    *is_open = true;
}

void lull_export_series(lull_text *text, const char *name, const char *heap, const char *const *labels) {
    lull_text_format(text, "lull_%s", name);
    bool is_open = false;
    if (heap && heap[0]) add_label(text, &is_open, "heap", heap);
    for (; labels && labels[0]; labels += 2)
        if (labels[1]) add_label(text, &is_open, labels[0], labels[1]);
    lull_text_add(text, is_open ? "} " : " ");
}

// One table serves JSON and Prometheus, so that neither can lack a figure. A key that ends in _ns becomes
// seconds, and a metric that ends in _total is a counter.
typedef struct {
    const char *key, *metric;
    int64_t value;
    const char *help;
} figure;

static bool ends_in(const char *text, const char *end) { return strcmp(text + strlen(text) - strlen(end), end) == 0; }

// One with no key if index is past the last.
static figure figure_at(const lull_readings *readings, size_t index) {
    const lull_stats *heap = &readings->heap;
    const figure figures[] = {
        {"heap_bytes", "heap_bytes", heap->heap_bytes, "Bytes in objects, live or not yet collected."},
        {"live_bytes", "live_bytes", heap->live_bytes, "Bytes that the last full cycle found alive."},
        {"external_bytes", "external_bytes", heap->external_bytes, "Outside memory that objects own."},
        {"footprint_bytes", "footprint_bytes", heap->footprint_bytes, "Bytes that count toward the hard limit."},
        {"committed_bytes", "committed_bytes", heap->committed_bytes, "Memory that the heap holds from the system."},
        {"target_bytes", "target_bytes", heap->target_bytes, "The size that the heap should stay under."},
        {"trigger_bytes", "trigger_bytes", heap->trigger_bytes, "The size at which a full cycle starts at the latest."},
        {"limit_bytes", "limit_bytes", heap->limit_bytes, "The hard limit."},
        {"allocated_bytes", "allocated_bytes_total", heap->allocated_bytes, "Bytes allocated."},
        {"full_runs", "full_cycles_total", (int64_t)heap->full_runs, "Finished cycles that were full."},
        {"collected", "collected_objects_total", (int64_t)heap->collected, "Objects freed."},
        {"threads", "threads", (int64_t)heap->threads, "Attached threads."},
        {"finalizers_queued", "finalizers_queued", (int64_t)heap->finalizers_queued, "Finalizers queued."},
        {"finalizers_run", "finalizers_run_total", (int64_t)heap->finalizers_run, "Finalizers that have run."},
        {"application_ns", "application_seconds_total", heap->application_ns, "Time since the heap was made."},
        {"collector_ns", "collector_seconds_total", heap->collector_ns, "Time collecting, finalizing and sweeping."},
        {"destructor_ns", "finalizer_seconds_total", heap->destructor_ns, "Time in finalizers."},
        {"free_ns", "sweep_seconds_total", heap->free_ns, "Time sweeping."},
        {"events_dropped", "events_dropped_total", (int64_t)readings->events_dropped,
         "Events that reached no listener, log or trace, for lack of room."},
    };
    return index < sizeof figures / sizeof *figures ? figures[index] : (figure){0};
}

static void add_json_summary(lull_text *text, const char *before, const char *key, const lull_summary *of) {
    lull_text_format(text,
                     "%s\"%s\":{\"count\":%" PRIu64 ",\"total_ns\":%" PRId64 ",\"p50_ns\":%" PRId64
                     ",\"p99_ns\":%" PRId64 ",\"p999_ns\":%" PRId64 ",\"max_ns\":%" PRId64 "}",
                     before, key, of->count, of->total_ns, of->p50_ns, of->p99_ns, of->p999_ns, of->max_ns);
}

static void add_json(lull_text *text, const lull_readings *readings) {
    const lull_stats *heap = &readings->heap;
    lull_text_format(text, "{\"lull_stats\":%d,\"running\":%s,\"enabled\":%s,\"runs\":%" PRIu64, LULL_STATS_VERSION,
                     heap->running ? "true" : "false", heap->enabled ? "true" : "false", heap->runs);
    figure each;
    for (size_t i = 0; (each = figure_at(readings, i)).key; i++)
        lull_text_format(text, ",\"%s\":%" PRId64, each.key, each.value);
    for (lull_cause cause = LULL_BY_REQUEST; cause <= LULL_BY_LIMIT; cause++)
        lull_text_format(text, "%s\"%s\":%" PRIu64, cause ? "," : ",\"runs_by_cause\":{", lull_cause_name(cause),
                         heap->runs_by_cause[cause]);
    for (lull_delay_kind kind = LULL_DELAY_ANY; (int)kind < LULL_DELAY_KINDS; kind++)
        add_json_summary(text, kind ? "," : "},\"delays\":{", lull_delay_name(kind), &readings->delays[kind]);
    add_json_summary(text, "},", "time_to_safepoint", &readings->time_to_safepoint);
    lull_text_add(text, ",\"slowest_thread\":");
    lull_text_quote(text, readings->slowest_thread, LULL_QUOTE_JSON);
    lull_text_add(text, ",\"name\":");
    lull_text_quote(text, readings->name ? readings->name : "", LULL_QUOTE_JSON);
    lull_text_add(text, "}\n");
}

static void add_seconds(lull_text *text, int64_t ns) {
    lull_text_fixed(text, ns, 9);
    lull_text_add(text, "\n");
}

// The format wants all series of a family together, so each family goes through the heaps.
static void add_figure_metrics(lull_text *text, const lull_readings *first, const lull_readings *end) {
    figure of;
    for (size_t i = 0; (of = figure_at(first, i)).key; i++) {
        lull_export_family(text, of.metric, ends_in(of.metric, "_total") ? "counter" : "gauge", of.help);
        for (const lull_readings *each = first; each < end; each++) {
            lull_export_series(text, of.metric, each->name, NULL);
            lull_text_fixed(text, figure_at(each, i).value, ends_in(of.key, "_ns") ? 9 : 0);
            lull_text_add(text, "\n");
        }
    }
}

// kind may be NULL. With no sample there is no quantile, and 0 would read as a very good one.
static void add_metric_summary(lull_text *text, const char *name, const char *heap, const char *kind,
                               const lull_summary *of) {
    static const char *const quantiles[] = {"0.5", "0.99", "0.999", "1"};
    const int64_t values[] = {of->p50_ns, of->p99_ns, of->p999_ns, of->max_ns};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        lull_export_series(text, name, heap, LULL_LABELS("kind", kind, "quantile", quantiles[i]));
        if (of->count)
            add_seconds(text, values[i]);
        else
            lull_text_add(text, "NaN\n");
    }
    char part[64];
    (void)snprintf(part, sizeof part, "%s_sum", name);
    lull_export_series(text, part, heap, LULL_LABELS("kind", kind));
    add_seconds(text, of->total_ns);
    (void)snprintf(part, sizeof part, "%s_count", name);
    lull_export_series(text, part, heap, LULL_LABELS("kind", kind));
    lull_text_format(text, "%" PRIu64 "\n", of->count);
}

static void add_labelled_metrics(lull_text *text, const lull_readings *first, const lull_readings *end) {
    lull_export_family(text, "cycles_total", "counter", "Finished cycles, young and full.");
    for (const lull_readings *each = first; each < end; each++) {
        for (lull_cause cause = LULL_BY_REQUEST; cause <= LULL_BY_LIMIT; cause++) {
            lull_export_series(text, "cycles_total", each->name, LULL_LABELS("cause", lull_cause_name(cause)));
            lull_text_format(text, "%" PRIu64 "\n", each->heap.runs_by_cause[cause]);
        }
    }
    // Without LULL_DELAY_ANY, which would double a sum over the label.
    lull_export_family(text, "delay_seconds", "summary", "Time that mutators lost, since the heap was made.");
    for (const lull_readings *each = first; each < end; each++)
        for (int kind = LULL_DELAY_PAUSE; kind < LULL_DELAY_KINDS; kind++)
            add_metric_summary(text, "delay_seconds", each->name, lull_delay_name(kind), &each->delays[kind]);
    lull_export_family(text, "time_to_safepoint_seconds", "summary", "From a stop's request until all threads rest.");
    for (const lull_readings *each = first; each < end; each++)
        add_metric_summary(text, "time_to_safepoint_seconds", each->name, NULL, &each->time_to_safepoint);
    lull_export_family(text, "slowest_safepoint_seconds", "gauge", "The longest time to safepoint, and who came last.");
    for (const lull_readings *each = first; each < end; each++) {
        if (!each->slowest_thread[0]) continue;
        lull_export_series(text, "slowest_safepoint_seconds", each->name, LULL_LABELS("thread", each->slowest_thread));
        add_seconds(text, each->time_to_safepoint.max_ns);
    }
}

static void add_text_summary(lull_text *text, const char *label, const lull_summary *of) {
    const int64_t values[] = {of->total_ns, of->p50_ns, of->p99_ns, of->p999_ns, of->max_ns};
    lull_text_format(text, "%-17s %8" PRIu64, label, of->count);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        lull_text_format(text, " %9s", of->count ? lull_figure_ns(values[i]).text : "-");
    lull_text_add(text, "\n");
}

static void add_text_totals(lull_text *text, const lull_stats *heap) {
    lull_text_format(text, "cycles      %" PRIu64 " (%" PRIu64 " young, %" PRIu64 " full)", heap->runs,
                     heap->runs - heap->full_runs, heap->full_runs);
    for (lull_cause cause = LULL_BY_REQUEST; cause <= LULL_BY_LIMIT; cause++)
        lull_text_format(text, "%s %s %" PRIu64, cause ? "," : "; by", lull_cause_name(cause),
                         heap->runs_by_cause[cause]);
    lull_text_format(text, "\nheap        %s against a target of %s (trigger %s, limit %s)\n",
                     lull_figure_bytes(heap->heap_bytes).text, lull_figure_bytes(heap->target_bytes).text,
                     lull_figure_bytes(heap->trigger_bytes).text, lull_figure_bytes(heap->limit_bytes).text);
    lull_text_format(text, "memory      %s live, %s external, %s committed\n", lull_figure_bytes(heap->live_bytes).text,
                     lull_figure_bytes(heap->external_bytes).text, lull_figure_bytes(heap->committed_bytes).text);
    lull_text_format(text, "allocated   %s; %" PRIu64 " objects freed, %" PRIu64 " finalizers run\ncollecting  ",
                     lull_figure_bytes(heap->allocated_bytes).text, heap->collected, heap->finalizers_run);
    double share = heap->application_ns > 0 ? (double)heap->collector_ns / (double)heap->application_ns : 0;
    lull_text_fixed(text, (int64_t)__builtin_round(1000 * share), 1);
    lull_text_format(text, "%% of the time (%s of %s)\n", lull_figure_ns(heap->collector_ns).text,
                     lull_figure_ns(heap->application_ns).text);
}

static void add_text(lull_text *text, const lull_readings *readings) {
    add_text_totals(text, &readings->heap);
    lull_text_format(text, "\n%-17s %8s %9s %9s %9s %9s %9s\n", "delays", "count", "total", "p50", "p99", "p99.9",
                     "max");
    for (lull_delay_kind kind = LULL_DELAY_PAUSE; (int)kind < LULL_DELAY_KINDS; kind++)
        if (kind <= LULL_DELAY_OVERFLOW || readings->delays[kind].count)
            add_text_summary(text, lull_delay_name(kind), &readings->delays[kind]);
    add_text_summary(text, "all delays", &readings->delays[LULL_DELAY_ANY]);
    add_text_summary(text, "time to safepoint", &readings->time_to_safepoint);
    if (readings->slowest_thread[0]) {
        lull_text_add(text, "The slowest stop waited for ");
        lull_text_quote(text, readings->slowest_thread, LULL_QUOTE_JSON);
        lull_text_add(text, ".\n");
    }
    if (readings->events_dropped) lull_text_format(text, "Events dropped: %" PRIu64 ".\n", readings->events_dropped);
}

lull_result lull_readings_write(const lull_readings *readings, lull_format format, FILE *to) {
    if (format == LULL_FORMAT_PROMETHEUS) return lull_readings_write_metrics(readings, 1, to);
    lull_result result = lull_export_check(format, to);
    if (result != LULL_OK) return result;
    lull_text text = {0};
    (format == LULL_FORMAT_TEXT ? add_text : add_json)(&text, readings);
    return lull_export_finish(&text, to);
}

lull_result lull_readings_write_metrics(const lull_readings *heaps, size_t count, FILE *to) {
    lull_result result = lull_export_check(LULL_FORMAT_PROMETHEUS, to);
    if (result != LULL_OK) return result;
    lull_text text = {0};
    add_figure_metrics(&text, heaps, heaps + count);
    add_labelled_metrics(&text, heaps, heaps + count);
    return lull_export_finish(&text, to);
}
