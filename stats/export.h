// Statistics as text, JSON and Prometheus metrics.
#ifndef LULL_STATS_EXPORT_H
#define LULL_STATS_EXPORT_H

#include "stats/recorder.h"
#include "stats/text.h"

// A change that would break a reader of the JSON raises this.
enum { LULL_JSON_VERSION = 1 };

typedef struct {
    lull_stats heap;
    lull_summary delays[LULL_DELAY_OVERFLOW + 1], time_to_safepoint;
    char slowest_thread[LULL_RECORD_NAME_BYTES];
    uint64_t events_dropped;
} lull_readings;

lull_result lull_readings_write(const lull_readings *readings, lull_format format, FILE *to);

// The parts that the other exports share.
lull_result lull_export_check(lull_format format, const FILE *to);
void lull_export_family(lull_text *text, const char *name, const char *type, const char *help);
lull_result lull_export_finish(lull_text *text, FILE *to); // writes it and frees it

#endif
