// The program's registered threads, and how they enter Lull.
#ifndef LULL_BOEHM_THREADS_H
#define LULL_BOEHM_THREADS_H

#include "boehm/kinds.h"
#include "boehm/stacks.h"
#include "safepoint/signals.h"

enum { BOEHM_TYPED_CACHE = 16 };

// Guard: the thread itself, or a leader while it is at rest.
typedef struct {
    lull_thread *self;
    pthread_t id;
    boehm_stack stack;
    bool reuses_cells; // false while the verifier or a profile follows each object

    // What it has freed since that cycle began, linked by hidden pointers. The next cycle takes them for garbage.
    uint64_t freed_epoch;
    void *freed[BOEHM_PLAIN_KINDS][LULL_SIZE_CLASSES];
    size_t freed_bytes, reused_bytes; // not yet in the totals

    const boehm_kind *typed[BOEHM_TYPED_CACHE]; // by the hash of a descriptor
} boehm_thread;

// The calling thread's.
typedef struct {
    boehm_thread *registered;
    boehm_thread *running;            // the same, but NULL while it is blocked or on an errand
    lull_run *runs[BOEHM_NORMAL + 1]; // by size class; all empty unless it is running
} boehm_caller;

extern _Thread_local boehm_caller boehm_own;

// For GC_init, before the heap exists and after.
void boehm_threads_prepare(void);
void boehm_threads_start(void);

// Registers the calling thread if need be.
boehm_thread *boehm_own_thread(void);

// Calls fn on an errand, managed, and with the caller's registers and frames as its only roots.
void *boehm_run_errand(boehm_thread *own, void *(*fn)(void *), void *data);

// NULL for a member that is leaving.
boehm_thread *boehm_thread_of(lull_member *member);

#endif
