// The status of a counted space, as a struct and as text.
#include <inttypes.h>

#include "base/clock.h"
#include "counted/space.h"
#include "stats/text.h"

void lull_rc_status(const lull_rc *space, lull_rc_stats *out) {
    *out = (lull_rc_stats){
        .running = space->running || space->policy.full,
        .is_protected = space->policy.is_protected,
        .full = space->policy.full,
        .runs = space->runs,
        .collected = space->collected,
        .threshold = lull_rc_policy_threshold(&space->policy),
        .buffer_size = space->policy.buffer_size,
        .roots = lull_rc_root_count(space),
        .application_ns = lull_now_ns() - space->created_ns,
        .collector_ns = space->collector_ns,
        .destructor_ns = space->destructor_ns,
        .free_ns = space->free_ns,
        .used_bytes = (int64_t)space->cells.used_bytes,
        .peak_bytes = (int64_t)space->cells.peak_bytes,
        .buffer_bytes = (int64_t)(space->roots.capacity * sizeof *space->roots.slots),
        .committed_bytes = (int64_t)space->budget.bytes,
        .full_runs = space->full_runs,
        .deferred_roots = space->roots.deferred,
        .walked = space->walked,
    };
}

static const char *yes_or_no(bool value) { return value ? "yes" : "no"; }

void lull_rc_status_print(const lull_rc *space, FILE *to) {
    lull_rc_stats s;
    lull_rc_status(space, &s);
    fprintf(to, "state   running %s, protected %s, full %s\n", yes_or_no(s.running), yes_or_no(s.is_protected),
            yes_or_no(s.full));
    fprintf(to, "runs    %" PRIu64 " (%" PRIu64 " full), walked %" PRIu64 ", collected %" PRIu64 "\n", s.runs,
            s.full_runs, s.walked, s.collected);
    fprintf(to, "roots   %" PRIu64 " (%" PRIu64 " more deferred), threshold %" PRIu64 ", buffer size %" PRIu64 "\n",
            s.roots, s.deferred_roots, s.threshold, s.buffer_size);
    fprintf(to, "time    application %s, collector %s, destructor %s, free %s\n", lull_figure_ns(s.application_ns).text,
            lull_figure_ns(s.collector_ns).text, lull_figure_ns(s.destructor_ns).text, lull_figure_ns(s.free_ns).text);
    fprintf(to, "memory  used %s, peak %s, buffer %s, committed %s\n", lull_figure_bytes(s.used_bytes).text,
            lull_figure_bytes(s.peak_bytes).text, lull_figure_bytes(s.buffer_bytes).text,
            lull_figure_bytes(s.committed_bytes).text);
}
