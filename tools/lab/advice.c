// Explains delays in words. What it advises must agree with docs/tuning.md.
#include "advice.h"

#include <inttypes.h>

// A worst delay under this is within the scheduling noise of an ordinary Linux machine.
enum { NEGLIGIBLE_NS = 100000 };
// Handshakes and assists do tens of microseconds of work, so one this long was mostly spent off its core.
enum { PREEMPTED_NS = 1000000 };

static char *explain_pause(const recording *run, const slice *pause) {
    const slice *stop = stop_of(run, pause);
    if (!stop) return format_text("Parked for a stop.");
    if (!stop->epoch) return format_text("Parked while the heap was walked for a census or lull_why_alive.");
    int64_t ns;
    pause_part part = largest_part(pause, stop, &ns);
    if (part == PART_WAITING && stop->name[0])
        return format_text("%s of it waiting for “%s” to reach a safepoint.", TIME(ns), stop->name);
    if (part == PART_WAITING) return format_text("%s of it waiting for the stop to begin.", TIME(ns));
    if (part == PART_AFTER)
        return format_text("%s of it after the stop, scanning its own roots or waiting for a core.", TIME(ns));
    return format_text("%s of it with the world stopped%s.", TIME(ns), run->stop_the_world ? " for marking" : "");
}

static char *explain_kind(const recording *run, const slice *delay, const slice *cycle) {
    const char *preempted = length_of(delay) > PREEMPTED_NS ? "; at this length, it probably lost its core" : "";
    switch (delay->kind) {
    case LULL_DELAY_PAUSE:
        return explain_pause(run, delay);
    case LULL_DELAY_HANDSHAKE:
        return format_text("Handing its barrier log to the marker%s.", preempted);
    case LULL_DELAY_ASSIST:
        return format_text("Doing collector work to pay for its allocation%s.", preempted);
    default:
        return format_text("Suspended until the cycle ended, because the heap %s.",
                           cycle && cycle->kind == LULL_BY_LIMIT ? "was at its limit" : "was over its target");
    }
}

char *explain_delay(const recording *run, found_slice found) {
    static const char *const causes[] = {"on request", "by heap growth", "by the timer", "by the heap limit"};
    const slice *cycle = cycle_of(run, found.slice), *span = span_around(found);
    char *what = explain_kind(run, found.slice, cycle);
    lull_text text = {0};
    lull_text_add(&text, what);
    free(what);
    if (cycle)
        lull_text_format(&text, " %s cycle %" PRIu64 ", started %s, took %s.", cycle->full ? "Full" : "Young",
                         cycle->epoch, causes[cycle->kind], TIME(length_of(cycle)));
    if (span) lull_text_format(&text, " Inside “%s” (%s).", span->name, TIME(length_of(span)));
    if (text.failed) die("out of memory");
    return text.bytes;
}

char *explain_span(const recording *run, found_slice found) {
    const slice *span = found.slice, *longest = NULL;
    int64_t delayed_ns = 0, reach_ns = span->start_ns;
    EACH (delay, found.thread->delays) {
        if (!overlap_of(delay, span->start_ns, span->end_ns)) continue;
        delayed_ns += overlap_of(delay, reach_ns, span->end_ns);
        if (delay->end_ns > reach_ns) reach_ns = delay->end_ns;
        if (!longest || length_of(delay) > length_of(longest)) longest = delay;
    }
    if (!longest) return format_text("No collector delay: the time went to the program or the system.");
    char *why = explain_kind(run, longest, cycle_of(run, longest));
    char *text = format_text("Delays took %s (%.0f%%). The longest: %s, %s. %s", TIME(delayed_ns),
                             100 * (double)delayed_ns / (double)length_of(span), lull_delay_name(longest->kind),
                             TIME(length_of(longest)), why);
    free(why);
    return text;
}

// The kind with the most time among the worst delays, which are what the tail is made of.
typedef struct {
    const slice *worst, *worst_of_kind; // NULL if there was no delay
    size_t count, count_of_kind;
} tail;

static tail tail_of(const recording *run) {
    found_slice worst[WORST_COUNT];
    tail found = {.count = worst_delays(run, worst)};
    double total_ns[LULL_DELAY_OVERFLOW + 1] = {0};
    for (size_t i = 0; i < found.count; i++) total_ns[worst[i].slice->kind] += (double)length_of(worst[i].slice);
    for (size_t i = 0; i < found.count; i++) {
        const slice *delay = worst[i].slice;
        if (!i) found.worst = delay;
        if (!i || total_ns[delay->kind] > total_ns[found.worst_of_kind->kind]) found.worst_of_kind = delay;
    }
    for (size_t i = 0; i < found.count; i++) found.count_of_kind += worst[i].slice->kind == found.worst_of_kind->kind;
    return found;
}

char *explain_run(const recording *run) {
    static const char *const plurals[] = {"", "Pauses", "Handshakes", "Assists", "Overflow suspensions"};
    tail worst = tail_of(run);
    if (!worst.count)
        return format_text("No thread was delayed in %s and %zu cycles.", TIME(run->end_ns - run->start_ns),
                           run->cycles.count);
    double total_ns[LULL_DELAY_OVERFLOW + 1] = {0}, all_ns = 0;
    EACH (thread, run->tracks)
        EACH (delay, thread->delays) total_ns[delay->kind] += (double)length_of(delay);
    int costliest = LULL_DELAY_PAUSE;
    for (int kind = LULL_DELAY_PAUSE; kind <= LULL_DELAY_OVERFLOW; kind++) {
        all_ns += total_ns[kind];
        if (total_ns[kind] > total_ns[costliest]) costliest = kind;
    }
    return format_text("%s dominate the tail: %zu of the %zu worst delays, up to %s. %s are %.0f%% of all delay. "
                       "The most delayed thread lost %.2f%% of the run.",
                       plurals[worst.worst_of_kind->kind], worst.count_of_kind, worst.count,
                       TIME(length_of(worst.worst_of_kind)), plurals[costliest],
                       all_ns > 0 ? 100 * total_ns[costliest] / all_ns : 100,
                       100 * (1 - minimum_utilisation(run, INT64_MAX)));
}

static char *advise_on_pause(const recording *run, const slice *pause) {
    const slice *stop = stop_of(run, pause);
    if (stop && !stop->epoch) return format_text("Call lull_census_take and lull_why_alive less often.");
    int64_t ns;
    pause_part part = stop ? largest_part(pause, stop, &ns) : PART_STOPPED;
    if (stop && part == PART_WAITING && stop->name[0])
        return format_text("Look at “%s”, which held up the stop. Put lull_safepoint in its long loops and "
                           "lull_call_native round its blocking calls, or run fewer busy threads than cores. "
                           "watchdog=1ms names such a thread as it happens.",
                           stop->name);
    if (run->stop_the_world) return format_text("Try mode=concurrent, which marks while the program runs.");
    if (part == PART_STOPPED)
        return format_text("A concurrent stop only reads the ranges of lull_roots_add: move large ones to handles. If "
                           "they are small, the stopping thread lost its core: try fewer threads or workers=1.");
    return format_text("Threads were slow to run on. With more busy threads than cores, try fewer threads or "
                       "workers=1; with deep stacks, LULL_PRECISE_ROOTS. A larger min_heap_bytes makes stops rarer.");
}

// A thread marks only for the pacer, and only beside a concurrent cycle. It sweeps under any settings.
static char *advise_on_assist(const recording *run) {
    if (!run->pacing || run->stop_the_world)
        return format_text("Threads helped to sweep, which no setting ends. Try a lower target_heap_utilization for "
                           "rarer cycles, or run fewer busy threads than cores.");
    return format_text("Try a lower target_heap_utilization%s, so that less marking falls on each allocated byte. "
                       "pacing=off ends assists for marking, though not for sweeping, at the risk of overflow.",
                       run->generational ? "" : " or generational=on");
}

static const char *advise_on_overflow(const recording *run, const slice *overflow) {
    const slice *cycle = cycle_of(run, overflow);
    if (cycle && cycle->kind == LULL_BY_LIMIT) return "Raise heap_limit_bytes, or keep less alive.";
    if (run->stop_the_world) return "Try mode=concurrent, or a lower target_heap_utilization for rarer cycles.";
    if (!run->pacing) return "Try pacing=on, which starts cycles early enough to end before the target.";
    return "Allocation outran marking. Try a lower target_heap_utilization for more headroom, or "
           "pause_on_target_heap_overflow=off to let the heap overshoot.";
}

char *advise(const recording *run) {
    tail worst = tail_of(run);
    if (!worst.count || length_of(worst.worst) < NEGLIGIBLE_NS)
        return format_text("No setting needs changing: no delay reached %s.", TIME(NEGLIGIBLE_NS));
    switch (worst.worst_of_kind->kind) {
    case LULL_DELAY_PAUSE:
        return advise_on_pause(run, worst.worst_of_kind);
    case LULL_DELAY_HANDSHAKE:
        return format_text("A handshake is brief unless the thread loses its core: try fewer threads or workers=1.");
    case LULL_DELAY_ASSIST:
        return advise_on_assist(run);
    default:
        return format_text("%s", advise_on_overflow(run, worst.worst_of_kind));
    }
}
