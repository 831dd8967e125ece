// A sweep's figures, for people and for programs.
#ifndef LULL_TOOLS_LAB_RESULTS_H
#define LULL_TOOLS_LAB_RESULTS_H

#include "sweep.h"

enum { RESULTS_VERSION = 1 };

// For programs (results.c).
const char *metric_key(metric which); // in the CSV and the JSON
void write_csv(FILE *out, const sweep *done);
void write_json(FILE *out, const sweep *done);
// HdrHistogram's percentile text, in milliseconds, which its plotting page reads.
void write_percentiles(FILE *out, const lull_histogram *latency);

// For people (comparison.c).
void write_table(FILE *out, const sweep *done);
void write_latency_chart(FILE *out, const sweep *done);
void write_page(FILE *out, const sweep *done);
char *compare_outcomes(const sweep *done); // the verdict, in plain words; the caller frees it

#endif
