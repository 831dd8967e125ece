// Stands between the library and the system: notes each call, fails the chosen ones, and counts what is held.
#ifndef LULL_STRESS_FAULTS_INJECT_H
#define LULL_STRESS_FAULTS_INJECT_H

#include "stress/driver/run.h"

enum { PATH_FRAMES = 3, MOST_PATHS = 1024 };

// A call site with its nearest callers, so that each user of a shared helper counts.
typedef struct {
    uintptr_t returns[PATH_FRAMES]; // as offsets in the program; 0 where they are not told apart
    const char *function;
    unsigned workload; // the first that made the call
} call_path;

// Shared memory. Within a run, paths are added under a lock.
typedef struct {
    call_path paths[MOST_PATHS];
    size_t path_count;
    // Set between runs.
    unsigned workload;
    const call_path *failing;  // or NULL
    bool keeps_failing;        // otherwise only its first call fails
    _Atomic uint64_t failures; // relaxed: stands alone
} injection_state;

extern injection_state *injection;

// Ends the run unless the library has given back all memory, mappings, threads and descriptors afterwards.
void run_without_leaks(void (*workload)(void));

#endif
