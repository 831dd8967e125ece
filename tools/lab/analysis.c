#include "analysis.h"

#include <math.h>
#include <string.h>

static int ascending(const void *a, const void *b) { return ORDER(*(const int64_t *)a, *(const int64_t *)b); }

void sort_lengths(lengths of) { SORT(of, ascending); }

lengths delay_lengths(const recording *run, lull_delay_kind kind) {
    lengths found = {0};
    EACH (thread, run->tracks)
        EACH (delay, thread->delays)
            if (kind == LULL_DELAY_ANY || delay->kind == (int)kind) *PUSH(found) = length_of(delay);
    SORT(found, ascending);
    return found;
}

lengths span_lengths(const recording *run) {
    lengths found = {0};
    EACH (thread, run->tracks)
        EACH (span, thread->spans) *PUSH(found) = length_of(span);
    SORT(found, ascending);
    return found;
}

lengths safepoint_lengths(const recording *run) {
    lengths found = {0};
    EACH (stop, run->stops) *PUSH(found) = stop->time_to_safepoint_ns;
    SORT(found, ascending);
    return found;
}

uint64_t rank_for(uint64_t count, double one_in) {
    uint64_t above = (uint64_t)((double)count / one_in + 1e-9); // the slack absorbs the rounding of one_in
    return above < count ? count - above : 1;
}

lull_summary summary_of(lengths of) {
    if (!of.count) return (lull_summary){0};
    lull_summary summary = {.count = of.count,
                            .p50_ns = of.items[rank_for(of.count, 2) - 1],
                            .p99_ns = of.items[rank_for(of.count, 100) - 1],
                            .p999_ns = of.items[rank_for(of.count, 1000) - 1],
                            .max_ns = of.items[of.count - 1]};
    EACH (length, of)
        if (__builtin_add_overflow(summary.total_ns, *length, &summary.total_ns)) summary.total_ns = INT64_MAX;
    return summary;
}

// Measures how much of the time up to ns is delayed, for an ns that never goes back. Delays may overlap,
// as a pause does when it falls inside an overflow, and then count once.
typedef struct {
    const slices *delays;
    size_t next;
    int64_t reach_ns, delayed_ns; // the end and the length of the union of the delays before next
} cursor;

static int64_t delayed_until(cursor *at, int64_t ns) {
    for (; at->next < at->delays->count && at->delays->items[at->next].start_ns <= ns; at->next++) {
        const slice *delay = &at->delays->items[at->next];
        at->delayed_ns += overlap_of(delay, at->reach_ns, INT64_MAX);
        if (delay->end_ns > at->reach_ns) at->reach_ns = delay->end_ns;
    }
    return at->delayed_ns - (at->reach_ns > ns ? at->reach_ns - ns : 0);
}

// Some worst window starts where a delay does, or else at an edge of the run: any other can slide to one of
// those without losing delayed time.
static int64_t most_delayed_ns(const recording *run, const slices *delays, int64_t window_ns) {
    cursor left = {.delays = delays}, right = left;
    int64_t most_ns = 0;
    EACH (delay, *delays) {
        int64_t from_ns = delay->start_ns > run->start_ns ? delay->start_ns : run->start_ns;
        if (from_ns > run->end_ns - window_ns) from_ns = run->end_ns - window_ns;
        int64_t ns = delayed_until(&right, from_ns + window_ns) - delayed_until(&left, from_ns);
        if (ns > most_ns) most_ns = ns;
    }
    return most_ns;
}

double minimum_utilisation(const recording *run, int64_t window_ns) {
    if (window_ns > run->end_ns - run->start_ns) window_ns = run->end_ns - run->start_ns;
    double least = 1;
    EACH (thread, run->tracks)
        least = fmin(least, 1 - (double)most_delayed_ns(run, &thread->delays, window_ns) / (double)window_ns);
    return least;
}

static size_t keep_longest(const track *thread, const slices *among, found_slice out[WORST_COUNT], size_t count) {
    EACH (each, *among) {
        size_t place = count;
        while (place && length_of(out[place - 1].slice) < length_of(each)) place--;
        if (place == WORST_COUNT) continue;
        if (count < WORST_COUNT) count++;
        memmove(out + place + 1, out + place, (count - 1 - place) * sizeof *out);
        out[place] = (found_slice){thread, each};
    }
    return count;
}

size_t worst_delays(const recording *run, found_slice out[WORST_COUNT]) {
    size_t count = 0;
    EACH (thread, run->tracks) count = keep_longest(thread, &thread->delays, out, count);
    return count;
}

size_t slowest_spans(const recording *run, found_slice out[WORST_COUNT]) {
    size_t count = 0;
    EACH (thread, run->tracks) count = keep_longest(thread, &thread->spans, out, count);
    return count;
}

const slice *cycle_of(const recording *run, const slice *delay) {
    // A call that had no cycle to wait for may name one that was long over.
    EACH (cycle, run->cycles)
        if (cycle->epoch == delay->epoch && (delay->kind != LULL_DELAY_WAIT || cycle->end_ns >= delay->start_ns))
            return cycle;
    return NULL;
}

const slice *stop_of(const recording *run, const slice *pause) {
    const slice *found = NULL;
    EACH (stop, run->stops) {
        if (stop->start_ns > pause->end_ns) break;
        bool overlaps = overlap_of(stop, pause->start_ns, pause->end_ns) > 0;
        bool longer = !found || overlap_of(stop, pause->start_ns, pause->end_ns) >
                                    overlap_of(found, pause->start_ns, pause->end_ns);
        if ((overlaps || stop->epoch == pause->epoch) && longer) found = stop;
    }
    return found;
}

const slice *span_around(found_slice found) {
    const slice *shortest = NULL;
    EACH (span, found.thread->spans) {
        if (span->start_ns > found.slice->start_ns) break;
        if (span->end_ns >= found.slice->end_ns && (!shortest || length_of(span) < length_of(shortest)))
            shortest = span;
    }
    return shortest;
}

pause_part largest_part(const slice *pause, const slice *stop, int64_t *ns) {
    int64_t stopped_ns = stop->start_ns + stop->time_to_safepoint_ns;
    int64_t parts[] = {[PART_WAITING] = overlap_of(pause, stop->start_ns, stopped_ns),
                       [PART_STOPPED] = overlap_of(pause, stopped_ns, stop->end_ns),
                       [PART_AFTER] = overlap_of(pause, stop->end_ns, INT64_MAX)};
    pause_part largest = PART_WAITING;
    for (pause_part part = PART_STOPPED; part <= PART_AFTER; part++)
        if (parts[part] > parts[largest]) largest = part;
    *ns = parts[largest];
    return largest;
}

found_slice inspection_during(const recording *run, const slice *stop) {
    EACH (thread, run->tracks)
        EACH (delay, thread->delays)
            if (delay->kind == LULL_DELAY_INSPECT && delay->start_ns <= stop->start_ns && delay->end_ns >= stop->end_ns)
                return (found_slice){thread, delay};
    return (found_slice){0};
}

bool overlaps_a_cycle(const recording *run, const slice *span) {
    EACH (cycle, run->cycles)
        if (overlap_of(cycle, span->start_ns, span->end_ns)) return true;
    return false;
}

int64_t peak_heap_bytes(const recording *run) {
    int64_t peak = 0;
    EACH (point, run->counters[COUNTER_HEAP]) {
        if (point->ns > run->end_ns) break;
        if (point->ns <= run->start_ns || point->value > peak) peak = point->value;
    }
    return peak;
}
