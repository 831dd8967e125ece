// A thread that mutates the graph. Across a safepoint it may use only what its registers hold.
#ifndef LULL_STRESS_DRIVER_MUTATOR_H
#define LULL_STRESS_DRIVER_MUTATOR_H

#include "stress/driver/model.h"

// Any step may replace one of the first REGISTERS. The rest are scratch space within one step.
enum { REGISTERS = 8, SCRATCH = REGISTERS, SCRATCH_2, STRAYS, ALL_REGISTERS = STRAYS + 4 };

// How the collector finds the registers.
typedef enum { IN_FRAME, IN_CALLBACK, IN_RANGE, ON_STACK } root_style;

// Guard: its thread.
struct mutator {
    lull_thread *self;
    root_style style;
    uintptr_t *words; // the registers
    record *targets[ALL_REGISTERS];
    uint64_t random;
    unsigned depth; // of steps within steps
    bool is_child;
    bool leaving;                 // detaches after this step, and attaches afresh
    record *made;                 // not yet handed to the audit
    uint64_t operations, objects; // not yet on the board
    seat *seat;
};

// Runs body on the calling thread, attached with precise roots.
void mutator_run_main(void (*body)(mutator *main));

// Starts a thread that takes steps until the round is over. Given a gift, a handle to first, it is instead a
// child, which starts with that in a register, frees the handle and takes only a few steps.
pthread_t mutator_start(mutator *parent, lull_handle *gift, value first);

// Takes random steps. A step may call this, to run others inside a native call or on another stack.
void mutator_steps(mutator *m, size_t steps);

// Empties the registers, and hands over the records and counts.
void mutator_forget(mutator *m);

static inline size_t below(mutator *m, size_t bound) { return next_random(&m->random) % bound; }
static inline bool one_in(mutator *m, size_t chances) { return !below(m, chances); }
static inline uint64_t any_slot(mutator *m) { return next_random(&m->random); }
static inline size_t any_register(mutator *m) { return below(m, REGISTERS); }

static inline value held(const mutator *m, size_t index) {
    check_alive(m->targets[index]);
    return (value){m->words[index], m->targets[index]};
}

static inline void hold(mutator *m, size_t index, value kept) {
    check_alive(kept.target);
    m->words[index] = kept.word;
    m->targets[index] = kept.target;
}

// For the report of a hang. activity is a literal.
static inline void doing(mutator *m, const char *activity) {
    atomic_store_explicit(&m->seat->activity, activity, memory_order_relaxed);
}

#endif
