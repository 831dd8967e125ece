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

void recording_settle(recording *run) {
    take_measured_span(run);
    if (run->end_ns <= run->start_ns) run->end_ns = run->start_ns + 1;
    narrow(run, &run->cycles);
    narrow(run, &run->stops);
    for (counter which = 0; which < COUNTERS; which++) SORT(run->counters[which], by_time);
    EACH (thread, run->tracks) {
        narrow(run, &thread->delays);
        narrow(run, &thread->phases);
        narrow(run, &thread->spans);
        EACH (delay, thread->delays) thread->delayed_ns += overlap_of(delay, run->start_ns, run->end_ns);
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
    free(run->tracks.items);
    free(run->cycles.items);
    free(run->stops.items);
    free(run->warnings.items);
    free(run->names.items);
    free(run->title);
    free(run);
}
