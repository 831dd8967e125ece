// An allocation profile: the call stacks that have been sampled, and the samples that are not known to be dead.
//
// Threads: any. Only the copy for writing leaves its lock, and nothing here calls malloc.
#ifndef LULL_CORE_INSPECT_PROFILE_H
#define LULL_CORE_INSPECT_PROFILE_H

#include <lull/profile.h>

#include "core/memory/memory.h"
#include "stats/pprof.h"

typedef struct {
    size_t depth;
    bool is_source;
    union { // the innermost first
        uintptr_t addresses[LULL_MOST_FRAMES];
        lull_source_frame frames[LULL_MOST_FRAMES];
    };
} lull_call_stack;

typedef struct {
    int64_t start_ns, start_bytes, samples;
} lull_sample_window;

typedef struct {
    lull_memory *memory; // fixed
    lull_mutex lock;     // guards the rest
    bool is_running, has_seen_a_cycle, follows_rate;
    lull_sample_window window;
    lull_profile_data data; // but for what is in use
    int64_t sampled_bytes;
    lull_page_list samples; // those that have outlasted a cycle come first
    size_t old_count;
} lull_profile;

// False if it was running already, or for the second if it was not. A period of 0 follows the rate of allocation.
bool lull_profile_begin(lull_profile *profile, int64_t period_bytes);
bool lull_profile_end(lull_profile *profile);

// The object is newborn, and stands for weight bytes.
void lull_profile_add(lull_profile *profile, size_t object, size_t weight, const lull_call_stack *stack);
// For the collector, between marking and sweeping.
void lull_profile_forget_dead(lull_profile *profile);

// LULL_WRONG_STATE if it is not running. The copy must be freed whatever the result.
lull_result lull_profile_copy(lull_profile *profile, lull_profile_data *out);
int64_t lull_profile_sampled_bytes(lull_profile *profile);

#endif
