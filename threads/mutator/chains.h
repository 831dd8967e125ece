// Dead chains whose links are a finalizer one way, and the other way a handle that a counted object's destructor frees.
// No cycle can see past such a handle, so each frees one link. A finalizer that has called a destructor and dropped a
// handle is the sign of one, and brings more cycles: at once for a program that has asked for a collection, and
// otherwise at a small share of the time. Those are ordinary cycles, so a false sign costs only time.
#ifndef LULL_THREADS_MUTATOR_CHAINS_H
#define LULL_THREADS_MUTATOR_CHAINS_H

#include "counted/object.h"
#include "threads/mutator/mutators.h"

typedef struct {
    uint64_t destructions, dropped_handles;
} lull_chain_signs;

// These two go around a finalizer.
static inline lull_chain_signs lull_chains_before(const lull_thread *self) {
    return (lull_chain_signs){lull_rc_destructions, self->dropped_handles};
}
void lull_chains_after(lull_thread *self, lull_chain_signs before, bool has_survived);

// How many finalizers have shown the sign, on the background thread or else on the designated one.
static inline int64_t lull_chains_links(const lull_thread *self, bool in_background) {
    return lull_counter(&self->mutators->finalizer_queues->chain_links[in_background]);
}

// Runs full cycles while the finalizers of each add to that count, which was links before the last. drain runs the
// caller's own queue, and is NULL to follow the background's. Returns the sum of its results.
size_t lull_chains_follow(lull_thread *self, int64_t links, size_t (*drain)(lull_thread *self));

#endif
