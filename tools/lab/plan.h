// What `lull-lab run` was asked to do: its options, checked and expanded into configurations.
#ifndef LULL_TOOLS_LAB_PLAN_H
#define LULL_TOOLS_LAB_PLAN_H

#include "util.h"

typedef enum { WAIT_AUTO, WAIT_SPIN, WAIT_SLEEP } waiting;

typedef struct {
    int64_t threads, live_bytes, request_bytes;
    double rate; // requests a second, over all threads
    double survival;
    bool even_arrivals;
    waiting wait;
    int64_t duration_ns, warmup_ns, stall_ns;
} workload;

enum { MOST_FACTORS = 8, MOST_CONFIGURATIONS = 64 };

typedef struct {
    char *label;
    char *settings; // NULL for the machine's own noise, which runs with no collector
    workload load;
    const char *values[MOST_FACTORS]; // of each factor; NULL where it does not apply
    size_t noise;                     // the index of the configuration that is this one without a collector
} configuration;

typedef struct {
    char *name;
    LIST(char *) values;
} factor;

typedef struct {
    LIST(factor) factors; // what varies
    LIST(configuration) configurations;
    char *settings; // common to all
    int64_t repeats, seed;
    char *directory, *page;
    bool quiet;
} plan;

// Dies on any bad option, value or setting, so that no sweep fails half way for a typing error.
// arguments[0] is the command's name.
plan plan_parse(int count, char **arguments);
void plan_free(plan *made);

#endif
