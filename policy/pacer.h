// The pacer: when young cycles run, and how early a full one starts. Pure arithmetic over measurements.
#ifndef LULL_POLICY_PACER_H
#define LULL_POLICY_PACER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t old_bytes;            // marked, as of the last cycle
    int64_t full_ns;              // how long the last full cycle took
    double bytes_per_ns;          // the allocation rate; it rises at once and falls slowly
    int64_t flip_allocated_bytes; // the total allocated, when the last cycle started
    int64_t flip_ns;
    int64_t young_after_bytes; // no young cycle until the total allocated reaches this
    unsigned backoffs;         // young cycles in a row that found most of their objects alive
} lull_pacer;

typedef struct {
    bool full;
    int64_t start_ns, end_ns;
    int64_t allocated_bytes; // the total, at its start
    int64_t swept_bytes, old_bytes;
} lull_cycle_measure;

typedef struct {
    bool pacing, generational;
    int64_t target_bytes, trigger_bytes, limit_bytes;
    int64_t live_bytes, external_bytes;
    unsigned threads;
} lull_pacer_input;

typedef struct {
    int64_t ceiling_bytes;            // the heap should stay below this
    int64_t full_at_heap_bytes;       // never above the trigger
    int64_t young_at_allocated_bytes; // INT64_MAX for none
} lull_plan;

void lull_pacer_measure(lull_pacer *pacer, const lull_cycle_measure *cycle);
lull_plan lull_pacer_plan(const lull_pacer *pacer, const lull_pacer_input *input);
// How much of a cycle's room is allocated before mutators assist at every refill: half, or more if the cycle is
// expected to end within the room, so that one that is on time costs them nothing.
int64_t lull_pacer_unassisted_bytes(const lull_pacer *pacer, bool full, int64_t room_bytes);

#endif
