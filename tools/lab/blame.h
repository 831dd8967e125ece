// Whose the time in the program's spans was.
#ifndef LULL_TOOLS_LAB_BLAME_H
#define LULL_TOOLS_LAB_BLAME_H

#include "analysis.h"

// The collector has the thread's delays, and the scheduler its other waits for a core. The program has the rest,
// running or blocked. All zero is no time.
typedef struct {
    double total_ns, collector_ns, scheduler_ns;
    bool lacks_scheduler; // some span has no record of its waits, so the program's part includes them
    double by_kind_ns[LULL_DELAY_KINDS];
    const slice *longest[LULL_DELAY_KINDS];
} blame;

void blame_add(blame *into, found_slice span);
static inline double program_ns(const blame *of) { return of->total_ns - of->collector_ns - of->scheduler_ns; }
const slice *costliest_delay(const blame *of); // the longest of the kind that took the most; NULL if there is none

typedef struct {
    const char *name;
    lengths lengths;
    lull_summary summary;
    lull_summary undelayed; // the same with the collector's part taken out of each span
    blame p99, p999;        // of the spans that rank nearest to each, each scaled to 1
    blame slowest, tail;    // of one span, and of all from p99 up
} span_group;
typedef LIST(span_group) span_groups;

// One for each name. Those with enough spans for a p99 come first, and among them the highest p99.9.
span_groups span_groups_of(const recording *run);
void span_groups_free(span_groups groups);

#endif
