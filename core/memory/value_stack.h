// The first word of an object with LULL_VALUE_STACK, which says who may touch the slots that its trace reports.
//
// STACK-ALONE: a trace callback runs only for whoever set RUNNING or BORROWED, and never are both set. So the thread
// that runs a stack needs neither atomics nor a barrier. A reader that cannot borrow it skips it: either another reader
// has it, or its thread has read it for this snapshot and remembers it for the next.
//
// Above the flags is one more than the snapshot in which it was last parked, or 0.
#ifndef LULL_CORE_MEMORY_VALUE_STACK_H
#define LULL_CORE_MEMORY_VALUE_STACK_H

#include "base/futex.h"
#include <lull.h>
#include <stdatomic.h>

enum { LULL_STACK_RUNNING = 1, LULL_STACK_BORROWED = 2, LULL_STACK_FLAGS = 3 };

// Whoever sets a flag acquires, and whoever clears one releases, for the stack's contents.
static inline _Atomic uint64_t *lull_stack_state(const void *stack) { return (_Atomic uint64_t *)(uintptr_t)stack; }

static inline uint64_t lull_stack_stamp(uint64_t snapshot) { return (snapshot + 1) * (LULL_STACK_FLAGS + 1); }

// Sets the flag unless one is set. *found gets the word as it was.
static inline bool lull_stack_claim(const void *stack, uint64_t flag, uint64_t *found) {
    *found = atomic_load_explicit(lull_stack_state(stack), memory_order_relaxed);
    return !(*found & LULL_STACK_FLAGS) &&
           atomic_compare_exchange_strong_explicit(lull_stack_state(stack), found, *found | flag, memory_order_acquire,
                                                   memory_order_relaxed);
}

static inline void lull_stack_let_go(const void *stack, uint64_t stamp) {
    atomic_store_explicit(lull_stack_state(stack), stamp, memory_order_release);
}

#endif
