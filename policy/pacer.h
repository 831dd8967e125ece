// The pacer: when young cycles run, and how early a full one starts. Pure arithmetic over measurements.
#ifndef LULL_POLICY_PACER_H
#define LULL_POLICY_PACER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t old_bytes;                 // marked, as of the last cycle
    int64_t old_leaf_bytes, old_count; // the part of that with no slots; how many objects it all is
    int64_t full_ns;                   // how long the last full cycle took
    double bytes_per_ns;               // the allocation rate; it rises at once and falls slowly
    double outside_per_ns;             // the same for outside_bytes, as last measured
    int64_t flip_allocated_bytes;      // the total allocated, when the last cycle started
    int64_t flip_ns;
    int64_t young_after_bytes; // no young cycle until the total allocated reaches this
    unsigned backoffs;         // young cycles in a row that found most of their objects alive
    unsigned forgone_cycles;   // full ones still to run with no remembered set, and so no young cycle between them
    unsigned forgoings;        // young cycles in a row that their remembered set made dearer than full ones
    // The work of a cycle beside marking objects, as the bytes of objects that would take as long.
    int64_t young_burden_bytes, full_burden_bytes;
    int64_t crowded_stop_ns; // a moving average
} lull_pacer;

typedef struct {
    bool full, is_automatic;
    int64_t start_ns, end_ns;
    int64_t allocated_bytes; // the total, at its start
    int64_t swept_bytes, old_bytes, old_leaf_bytes, old_count;
    int64_t root_bytes, pause_root_bytes; // the roots that it read; those of them that every cycle reads
    int64_t outside_bytes;                // what counted toward a young cycle since the last one, beside objects
    int64_t kept_blocks;
    int64_t remembered_bytes; // the size of its remembered set
    int64_t crowded_stop_ns;  // how long its stop waited for threads, if those outnumber the cores; else 0
    int64_t trigger_bytes;
} lull_cycle_measure;

typedef struct {
    bool pacing, generational;
    int64_t target_bytes, trigger_bytes, limit_bytes;
    int64_t live_bytes, external_bytes;
    int64_t least_trigger_bytes; // how far below the trigger the pacer may keep a heap that is cheap to mark
    unsigned threads;
} lull_pacer_input;

typedef struct {
    int64_t ceiling_bytes;            // the heap should stay below this
    int64_t full_at_heap_bytes;       // never above the trigger
    int64_t young_at_allocated_bytes; // INT64_MAX for none
} lull_plan;

void lull_pacer_measure(lull_pacer *pacer, const lull_cycle_measure *cycle);
lull_plan lull_pacer_plan(const lull_pacer *pacer, const lull_pacer_input *given);
// What the target should count as alive beside the objects, so that cycles take the same share of the time whatever
// their work consists of. It is 0 for a program with few roots, types and threads.
int64_t lull_pacer_burden_bytes(const lull_pacer *pacer);

// How much of a cycle's room is allocated before mutators assist at every refill: half, or more if the cycle is
// expected to end within the room, so that one that is on time costs them nothing.
int64_t lull_pacer_unassisted_bytes(const lull_pacer *pacer, bool full, int64_t room_bytes);

#endif
