#include "recording.h"

#include <string.h>

static int by_start(const void *a, const void *b) {
    return ORDER(((const slice *)a)->start_ns, ((const slice *)b)->start_ns);
}

static int by_time(const void *a, const void *b) { return ORDER(((const sample *)a)->ns, ((const sample *)b)->ns); }

static int by_delay_then_name(const void *a, const void *b) {
    const track *left = a, *right = b;
    int order = ORDER(right->delayed_ns, left->delayed_ns);
    return order ? order : strverscmp(left->name, right->name);
}

// A slice that straddles an edge stays whole: it did happen, and at that length.
static void narrow(const recording *run, slices *list) {
    size_t kept = 0;
    EACH (each, *list)
        if (each->end_ns >= run->start_ns && each->start_ns <= run->end_ns) list->items[kept++] = *each;
    list->count = kept;
    SORT(*list, by_start);
}

static void take_measured_span(recording *run) {
    EACH (thread, run->tracks) {
        EACH (span, thread->spans) {
            if (strcmp(span->name, MEASURED_SPAN) != 0) continue;
            run->start_ns = span->start_ns;
            run->end_ns = span->end_ns;
            *span = thread->spans.items[--thread->spans.count];
            return;
        }
    }
}

// With some of its delays missing, a span would be put down to the program.
static void drop_partial_spans(recording *run) {
    size_t dropped = 0;
    EACH (thread, run->tracks) {
        size_t kept = 0;
        EACH (span, thread->spans)
            if (span->start_ns >= run->whole_from_ns) thread->spans.items[kept++] = *span;
        dropped += thread->spans.count - kept;
        thread->spans.count = kept;
    }
    if (run->start_ns < run->whole_from_ns) run->start_ns = run->whole_from_ns;
    if (dropped)
        *PUSH(run->warnings) = format_text("Spans left out because they began before the trace does: %zu.", dropped);
}

static int by_peak(const void *a, const void *b) {
    return ORDER(((const type_history *)b)->peak_bytes, ((const type_history *)a)->peak_bytes);
}

static void settle_types(recording *run) {
    EACH (type, run->types) {
        SORT(type->bytes, by_time);
        EACH (at, type->bytes)
            if (at->value > type->peak_bytes) type->peak_bytes = at->value;
    }
    SORT(run->types, by_peak);
}

void recording_settle(recording *run) {
    take_measured_span(run);
    drop_partial_spans(run);
    settle_types(run);
    SORT(run->clock, by_time);
    if (run->end_ns <= run->start_ns) run->end_ns = run->start_ns + 1;
    narrow(run, &run->cycles);
    narrow(run, &run->stops);
    for (counter which = 0; which < COUNTERS; which++) SORT(run->counters[which], by_time);
    EACH (thread, run->tracks) {
        narrow(run, &thread->delays);
        narrow(run, &thread->phases);
        narrow(run, &thread->spans);
        int64_t reach_ns = 0;
        EACH (delay, thread->delays) {
            thread->delayed_ns += overlap_of(delay, reach_ns > run->start_ns ? reach_ns : run->start_ns, run->end_ns);
            reach_ns = delay->reach_ns = delay->end_ns > reach_ns ? delay->end_ns : reach_ns;
        }
    }
    SORT(run->tracks, by_delay_then_name);
}

void recording_free(recording *run) {
    if (!run) return;
    EACH (thread, run->tracks) {
        free(thread->delays.items);
        free(thread->phases.items);
        free(thread->spans.items);
    }
    for (counter which = 0; which < COUNTERS; which++) free(run->counters[which].items);
    EACH (warning, run->warnings) free(*warning);
    EACH (name, run->names) free(*name);
    EACH (type, run->types) free(type->bytes.items);
    free(run->types.items);
    free(run->clock.items);
    free(run->tracks.items);
    free(run->cycles.items);
    free(run->stops.items);
    free(run->warnings.items);
    free(run->names.items);
    free(run->title);
    free(run);
}
