// Explains delays in words. What it advises must agree with docs/tuning.md.
#include "advice.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// A worst delay under this is within the scheduling noise of an ordinary Linux machine.
enum { NEGLIGIBLE_NS = 100000 };
// Handshakes and assists do tens of microseconds of work, so one this long was mostly spent off its core.
enum { PREEMPTED_NS = 1000000 };

static char *explain_pause(const recording *run, const slice *pause) {
    const slice *stop = stop_of(run, pause);
    if (!stop) return format_text("Parked for a stop.");
    found_slice asker = stop->epoch ? (found_slice){0} : inspection_during(run, stop);
    if (asker.slice)
        return format_text("Parked while the heap was walked for %s on “%s”.", asker.slice->cause, asker.thread->name);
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

// Format 1 has no causes, so there the cycle tells.
static bool is_at_limit(const recording *run, const slice *overflow) {
    const slice *cycle = cycle_of(run, overflow);
    return strcmp(overflow->cause, "limit") == 0 || (cycle && cycle->kind == LULL_BY_LIMIT);
}

static bool is_behind_finalizers(const slice *overflow) { return strcmp(overflow->cause, "finalizers") == 0; }

static char *explain_work(const recording *run, const slice *delay) {
    const char *preempted =
        length_of(delay) > PREEMPTED_NS && delay->core_wait_ns < 0 ? "; at this length, it probably lost its core" : "";
    switch (delay->kind) {
    case LULL_DELAY_PAUSE:
        return explain_pause(run, delay);
    case LULL_DELAY_HANDSHAKE:
        return format_text("Handing its barrier log to the marker%s.", preempted);
    case LULL_DELAY_ASSIST:
        return format_text("Doing collector work to pay for its allocation%s.", preempted);
    case LULL_DELAY_OVERFLOW:
        if (is_behind_finalizers(delay))
            return format_text("Suspended until finalizers had freed what dead objects held.");
        return format_text("Suspended until the cycle ended, because the heap %s.",
                           is_at_limit(run, delay) ? "was at its limit" : "was over its target");
    case LULL_DELAY_WAIT:
        return format_text("Waiting for a cycle in %s.", delay->cause);
    case LULL_DELAY_INSPECT:
        return format_text("Waiting in %s while the heap was walked.", delay->cause);
    case LULL_DELAY_FINALIZE:
        return format_text("Running finalizers in %s.", delay->cause);
    case LULL_DELAY_ALLOCATE:
        if (strcmp(delay->cause, "heap_profile") == 0)
            return format_text("Taking a sample for the profile%s.", preempted);
        if (strcmp(delay->cause, "refill") == 0) return format_text("Getting memory for small objects%s.", preempted);
        return format_text("Getting and zeroing a large object in %s.", delay->cause);
    case LULL_DELAY_COUNTED:
        return format_text("Freeing counted objects in %s.", delay->cause);
    default:
        return format_text("Inside %s.", delay->cause);
    }
}

static char *explain_kind(const recording *run, const slice *delay) {
    char *what = explain_work(run, delay);
    if (4 * (double)delay->core_wait_ns <= (double)length_of(delay)) return what;
    char *text = format_text("%s For %s it was ready but had no core.", what, TIME(delay->core_wait_ns));
    free(what);
    return text;
}

char *explain_delay(const recording *run, found_slice found) {
    static const char *const causes[] = {"on request", "by heap growth", "by the timer", "by the heap limit"};
    const slice *cycle = cycle_of(run, found.slice), *span = span_around(found);
    char *what = explain_kind(run, found.slice);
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

static double percent(double ns, const blame *of) { return of->total_ns > 0 ? 100 * ns / of->total_ns : 0; }

char *explain_span(const recording *run, found_slice found) {
    blame parts = {0};
    blame_add(&parts, found);
    const slice *delay = costliest_delay(&parts);
    lull_text text = {0};
    if (delay) {
        char *why = explain_kind(run, delay);
        lull_text_format(&text, "The collector had %s (%.0f%%). Its chief delay: %s, %s. %s", TIME(parts.collector_ns),
                         percent(parts.collector_ns, &parts), lull_delay_name(delay->kind), TIME(length_of(delay)),
                         why);
        free(why);
    } else {
        lull_text_add(&text, parts.lacks_scheduler ? "No collector delay: the time went to the program or the system."
                                                   : "No collector delay.");
    }
    if (percent(parts.scheduler_ns, &parts) >= 1)
        lull_text_format(&text, " The span waited %s (%.0f%%) for a core%s.", TIME(parts.scheduler_ns),
                         percent(parts.scheduler_ns, &parts),
                         overlaps_a_cycle(run, found.slice) ? ", which the collector may have had for its cycle" : "");
    if (!parts.lacks_scheduler && percent(program_ns(&parts), &parts) >= 1)
        lull_text_format(&text, " The program ran or blocked for %s (%.0f%%).", TIME(program_ns(&parts)),
                         percent(program_ns(&parts), &parts));
    if (text.failed) die("out of memory");
    return text.bytes;
}

char *explain_shares(const blame *of) {
    const slice *delay = costliest_delay(of);
    char *kind = delay && percent(of->collector_ns, of) >= 0.5
                     ? format_text(" (%s%s%s)", lull_delay_name(delay->kind), delay->cause[0] ? ": " : "", delay->cause)
                     : format_text("%s", "");
    char *text =
        of->lacks_scheduler
            ? format_text("collector %.0f%%%s, program or scheduler %.0f%%", percent(of->collector_ns, of), kind,
                          percent(of->total_ns - of->collector_ns, of))
            : format_text("collector %.0f%%%s, scheduler %.0f%%, program %.0f%%", percent(of->collector_ns, of), kind,
                          percent(of->scheduler_ns, of), fmax(percent(program_ns(of), of), 0));
    free(kind);
    return text;
}

static void add_percentile(lull_text *text, const char *label, int64_t ns, const blame *of) {
    char *shares = explain_shares(of);
    lull_text_format(text, "\n%s %s: %s.", label, TIME(ns), shares);
    free(shares);
}

// With too few spans, a percentile is just the slowest.
char *explain_group(const span_group *group) {
    const lull_summary *all = &group->summary;
    lull_text text = {0};
    lull_text_format(&text, "“%s”, %" PRIu64 " span%s: p50 %s.", group->name, all->count, all->count == 1 ? "" : "s",
                     TIME(all->p50_ns));
    if (all->count >= 100) add_percentile(&text, "p99", all->p99_ns, &group->p99);
    if (all->count >= 1000) add_percentile(&text, "p99.9", all->p999_ns, &group->p999);
    add_percentile(&text, "max", all->max_ns, &group->slowest);
    if (text.failed) die("out of memory");
    return text.bytes;
}

// The kind with the most time among the worst delays, which are what the tail is made of.
typedef struct {
    const slice *worst, *worst_of_kind; // NULL if there was no delay
    size_t count, count_of_kind;
} tail;

static tail tail_of(const recording *run) {
    found_slice worst[WORST_COUNT];
    tail found = {.count = worst_delays(run, worst)};
    double total_ns[LULL_DELAY_KINDS] = {0};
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
    static const char *const plurals[LULL_DELAY_KINDS] = {"",
                                                          "Pauses",
                                                          "Handshakes",
                                                          "Assists",
                                                          "Overflow suspensions",
                                                          "Waits for a cycle",
                                                          "Inspections",
                                                          "Finalizers",
                                                          "Slow allocations",
                                                          "Counted objects",
                                                          "Other calls"};
    tail worst = tail_of(run);
    if (!worst.count)
        return format_text("No thread was delayed in %s and %zu cycles.", TIME(run->end_ns - run->start_ns),
                           run->cycles.count);
    double total_ns[LULL_DELAY_KINDS] = {0}, all_ns = 0;
    EACH (thread, run->tracks)
        EACH (delay, thread->delays) total_ns[delay->kind] += (double)length_of(delay);
    int costliest = LULL_DELAY_PAUSE;
    for (int kind = LULL_DELAY_PAUSE; kind < LULL_DELAY_KINDS; kind++) {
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

static const char FEWER_THREADS[] =
    "Threads waited for a core. Run fewer busy threads or processes than there are cores, or try workers=1.";
static const char INSPECT_LESS[] =
    "Inspect the heap less often: a census, a path or a snapshot stops every thread. heap_profile=FILE stops none.";

static char *advise_on_pause(const recording *run, const slice *pause) {
    const slice *stop = stop_of(run, pause);
    if (stop && !stop->epoch) return format_text("%s", INSPECT_LESS);
    int64_t ns;
    pause_part part = stop ? largest_part(pause, stop, &ns) : PART_STOPPED;
    if (run->is_boehm && part != PART_STOPPED) return format_text("%s", FEWER_THREADS);
    if (run->is_boehm)
        return format_text("With Boehm's interface, all marking is inside the pause. A lower target_heap_utilization "
                           "makes pauses rarer, and Lull's own interface makes them short.");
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
    if (is_behind_finalizers(overflow))
        return "Finalizers fell behind. Close resources explicitly, or make them quicker.";
    if (is_at_limit(run, overflow)) return "Raise heap_limit_bytes, or keep less alive.";
    if (run->stop_the_world) return "Try mode=concurrent, or a lower target_heap_utilization for rarer cycles.";
    if (!run->pacing) return "Try pacing=on, which starts cycles early enough to end before the target.";
    return "Allocation outran marking. Try a lower target_heap_utilization for more headroom, or "
           "pause_on_target_heap_overflow=off to let the heap overshoot.";
}

static const char *advise_on_call(const slice *delay) {
    switch (delay->kind) {
    case LULL_DELAY_HANDSHAKE:
        return "A handshake is brief unless the thread loses its core: try fewer threads or workers=1.";
    case LULL_DELAY_WAIT:
        if (strcmp(delay->cause, "lull_disable") == 0)
            return "lull_disable waits for a cycle that is under way, so call it ahead of the critical stretch.";
        return !strstr(delay->cause, "stress")
                   ? "The program waited for a cycle. lull_schedule starts one without waiting."
                   : "Turn off the stress setting.";
    case LULL_DELAY_INSPECT:
        return INSPECT_LESS;
    case LULL_DELAY_FINALIZE:
        return "Lower finalizer_max_time_in_task and finalizer_batch_size, or add finalizers with "
               "LULL_FINALIZE_ANY_THREAD.";
    case LULL_DELAY_ALLOCATE:
        if (2 * (double)delay->core_wait_ns > (double)length_of(delay)) return FEWER_THREADS;
        if (strcmp(delay->cause, "heap_profile") == 0) return "Raise heap_profile_period_bytes.";
        if (strcmp(delay->cause, "refill") == 0)
            return "A refill is slow if it pages in new memory or loses its core. Leave the collector an idle core, on "
                   "which it pages in ahead.";
        return "Zeroing takes time in proportion to size. Reuse large objects, or make them ahead of time.";
    case LULL_DELAY_COUNTED:
        return "Create the space with LULL_RC_GENERATIONAL, or collect cycles and drop large structures between "
               "requests.";
    default:
        return "Move the long call out of the critical stretch, or split it.";
    }
}

static char *advise_on(const recording *run, const slice *delay) {
    if (delay->kind == LULL_DELAY_PAUSE) return advise_on_pause(run, delay);
    if (delay->kind == LULL_DELAY_ASSIST) return advise_on_assist(run);
    return format_text("%s",
                       delay->kind == LULL_DELAY_OVERFLOW ? advise_on_overflow(run, delay) : advise_on_call(delay));
}

// By the first group of spans in whose tail the collector or the scheduler has a part that matters. NULL if none has.
static char *advise_on_spans(const recording *run, span_groups groups) {
    EACH (group, groups) {
        const blame *slow = &group->tail;
        const slice *delay = costliest_delay(slow);
        if (fmax(slow->collector_ns, slow->scheduler_ns) < fmax(NEGLIGIBLE_NS, slow->total_ns / 10)) continue;
        char *advice = delay && slow->collector_ns >= slow->scheduler_ns ? advise_on(run, delay)
                                                                         : format_text("%s", FEWER_THREADS);
        char *text = format_text("For “%s”: %s", group->name, advice);
        free(advice);
        return text;
    }
    return NULL;
}

char *advise(const recording *run) {
    span_groups groups = span_groups_of(run);
    char *advice = advise_on_spans(run, groups);
    bool has_spans = groups.count;
    span_groups_free(groups);
    if (advice) return advice;
    tail worst = tail_of(run);
    if (!worst.count || length_of(worst.worst) < NEGLIGIBLE_NS)
        return format_text("No setting needs changing: no delay reached %s.", TIME(NEGLIGIBLE_NS));
    advice = advise_on(run, worst.worst_of_kind);
    char *text =
        format_text("%s%s", has_spans ? "The slow spans owe little to delays. As for the worst delays: " : "", advice);
    free(advice);
    return text;
}
