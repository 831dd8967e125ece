// Allocating, in three ways: inline from a run, in a step from a freed cell or the next hole, and on an errand.
#ifndef LULL_BOEHM_ALLOCATION_H
#define LULL_BOEHM_ALLOCATION_H

#include "boehm/threads.h"

// The extra byte is added here. When out of memory it gives what GC_oom_fn does.
void *boehm_allocate(size_t bytes, const boehm_kind *kind);

// Inside a step. A thread's lists hold only what it freed in this epoch.
static inline void **boehm_freed_list(boehm_thread *own, int kind, unsigned size_class) {
    if (LULL_RARELY(own->freed_epoch != boehm.memory->epoch)) {
        __builtin_memset(own->freed, 0, sizeof own->freed);
        own->freed_epoch = boehm.memory->epoch;
    }
    return &own->freed[kind][size_class];
}

#endif
