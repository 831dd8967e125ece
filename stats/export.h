// Statistics as text, JSON and Prometheus metrics.
#ifndef LULL_STATS_EXPORT_H
#define LULL_STATS_EXPORT_H

#include "stats/recorder.h"
#include "stats/text.h"

// Of the JSON.
enum { LULL_STATS_VERSION = 2, LULL_CENSUS_VERSION = 2, LULL_PATH_VERSION = 1 };

typedef struct {
    const char *name; // the setting, or NULL
    lull_stats heap;
    lull_summary delays[LULL_DELAY_KINDS], time_to_safepoint;
    char slowest_thread[LULL_RECORD_NAME_BYTES];
    uint64_t events_dropped;
} lull_readings;

lull_result lull_readings_write(const lull_readings *readings, lull_format format, FILE *to);
lull_result lull_readings_write_metrics(const lull_readings *heaps, size_t count, FILE *to);

// The parts that the other exports share.
lull_result lull_export_check(lull_format format, const FILE *to);
void lull_export_family(lull_text *text, const char *name, const char *type, const char *help);
// Up to its value. heap may be NULL. labels is NULL, or names and values in turn; one whose value is NULL is left out.
void lull_export_series(lull_text *text, const char *name, const char *heap, const char *const *labels);
#define LULL_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})
lull_result lull_export_finish(lull_text *text, FILE *to); // writes it and frees it

#endif
