// The charts of recordings. Each has a size that does not grow with the number of events.
#ifndef LULL_TOOLS_LAB_PLOTS_H
#define LULL_TOOLS_LAB_PLOTS_H

#include "analysis.h"
#include "chart.h"

enum { STEPS_PER_DECADE = 20 };
chart percentile_chart(const char *title, const char *y_title); // with no lines yet

// A line for each run. A percentile plot draws nothing if no run has a sample.
void plot_delays(FILE *out, recordings runs);
void plot_spans(FILE *out, recordings runs);
void plot_utilisation(FILE *out, recordings runs);

void plot_heap(FILE *out, const recording *run);
void plot_types(FILE *out, const recording *run);
void plot_timeline(FILE *out, const recording *run, const char *title, int64_t from_ns, int64_t to_ns);

#endif
