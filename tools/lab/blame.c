#include "blame.h"

#include <math.h>
#include <string.h>

// A thread that is preempted in such work would have lost its core in the program's own code too.
static bool is_own_work(int kind) {
    return kind == LULL_DELAY_ALLOCATE || kind == LULL_DELAY_FINALIZE || kind == LULL_DELAY_COUNTED ||
           kind == LULL_DELAY_OTHER;
}

static const slice *first_reaching(const slices *delays, int64_t ns) {
    size_t low = 0;
    for (size_t high = delays->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (delays->items[middle].reach_ns > ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low < delays->count ? &delays->items[low] : NULL;
}

void blame_add(blame *into, found_slice span) {
    const slices *delays = &span.thread->delays;
    int64_t from_ns = span.slice->start_ns, end_ns = span.slice->end_ns;
    double collector_ns = 0, scheduler_ns = (double)span.slice->core_wait_ns;
    for (const slice *delay = first_reaching(delays, from_ns);
         delay && delay < delays->items + delays->count && delay->start_ns < end_ns; delay++) {
        double inside_ns = (double)overlap_of(delay, from_ns, end_ns); // in format 1, delays may overlap
        if (delay->end_ns > from_ns) from_ns = delay->end_ns;
        if (inside_ns <= 0) continue;
        double waited_ns = fmax((double)delay->core_wait_ns, 0) * inside_ns / (double)length_of(delay);
        if (is_own_work(delay->kind) && span.slice->core_wait_ns >= 0)
            inside_ns -= waited_ns;
        else
            scheduler_ns -= waited_ns;
        collector_ns += inside_ns;
        into->by_kind_ns[delay->kind] += inside_ns;
        const slice **longest = &into->longest[delay->kind];
        if (!*longest || length_of(delay) > length_of(*longest)) *longest = delay;
    }
    double total_ns = (double)length_of(span.slice);
    into->total_ns += total_ns;
    into->collector_ns += collector_ns;
    into->scheduler_ns += fmin(fmax(scheduler_ns, 0), total_ns - collector_ns);
    into->lacks_scheduler |= span.slice->core_wait_ns < 0;
}

const slice *costliest_delay(const blame *of) {
    int most = LULL_DELAY_ANY;
    for (int kind = LULL_DELAY_PAUSE; kind < LULL_DELAY_KINDS; kind++)
        if (of->by_kind_ns[kind] > of->by_kind_ns[most]) most = kind;
    return of->longest[most];
}

static int by_name_then_length(const void *a, const void *b) {
    const slice *left = ((const found_slice *)a)->slice, *right = ((const found_slice *)b)->slice;
    if (left->name != right->name) return ORDER((uintptr_t)left->name, (uintptr_t)right->name); // names are interned
    return ORDER(length_of(left), length_of(right));
}

static void merge(blame *into, const blame *more, double weight) {
    into->total_ns += weight * more->total_ns;
    into->collector_ns += weight * more->collector_ns;
    into->scheduler_ns += weight * more->scheduler_ns;
    into->lacks_scheduler |= more->lacks_scheduler;
    for (int kind = LULL_DELAY_PAUSE; kind < LULL_DELAY_KINDS; kind++) {
        into->by_kind_ns[kind] += weight * more->by_kind_ns[kind];
        const slice *delay = more->longest[kind];
        if (delay && (!into->longest[kind] || length_of(delay) > length_of(into->longest[kind])))
            into->longest[kind] = delay;
    }
}

// One span alone may be unlike its neighbours, and a wide band would take in far longer ones. So a percentile is judged
// by a tenth of the spans above it, and as many below.
static bool is_near(size_t place, size_t percentile, size_t count) {
    return (place > percentile ? place - percentile : percentile - place) <= (count - 1 - percentile) / 10;
}

static span_group group_of(const found_slice *spans, size_t count) {
    span_group group = {.name = spans->slice->name};
    lengths undelayed = {0};
    size_t p99 = rank_for(count, 100) - 1, p999 = rank_for(count, 1000) - 1;
    for (size_t i = 0; i < count; i++) {
        blame own = {0};
        blame_add(&own, spans[i]);
        *PUSH(group.lengths) = length_of(spans[i].slice);
        *PUSH(undelayed) = llround(own.total_ns - own.collector_ns);
        double equally = 1 / fmax(own.total_ns, 1);
        if (i >= p99) merge(&group.tail, &own, 1);
        if (is_near(i, p99, count)) merge(&group.p99, &own, equally);
        if (is_near(i, p999, count)) merge(&group.p999, &own, equally);
        group.slowest = own;
    }
    sort_lengths(undelayed);
    group.summary = summary_of(group.lengths);
    group.undelayed = summary_of(undelayed);
    free(undelayed.items);
    return group;
}

static int by_interest(const void *a, const void *b) {
    const span_group *left = a, *right = b;
    int order = ORDER(right->summary.count >= 100, left->summary.count >= 100);
    if (!order) order = ORDER(right->summary.p999_ns, left->summary.p999_ns);
    return order ? order : strcmp(left->name, right->name);
}

span_groups span_groups_of(const recording *run) {
    LIST(found_slice) all = {0};
    EACH (thread, run->tracks)
        EACH (span, thread->spans) *PUSH(all) = (found_slice){thread, span};
    SORT(all, by_name_then_length);
    span_groups groups = {0};
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && all.items[end].slice->name == all.items[first].slice->name) end++;
        span_group group = group_of(&all.items[first], end - first);
        *PUSH(groups) = group;
    }
    SORT(groups, by_interest);
    free(all.items);
    return groups;
}

void span_groups_free(span_groups groups) {
    EACH (group, groups) free(group->lengths.items);
    free(groups.items);
}
