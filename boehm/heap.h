// The process's one heap, and the lock that Boehm's interface calls the allocation lock.
//
// A leader holds that lock through each stop. So its holder is never stopped, and may call into Lull with no errand. A
// thread waits for it only where it can be stopped: outside Lull, or native.
#ifndef LULL_BOEHM_HEAP_H
#define LULL_BOEHM_HEAP_H

#include "boehm/interface.h"
#include "threads/mutator/mutators.h"

// Fixed by GC_init, which then sets is_ready with release.
typedef struct {
    lull_heap *heap;
    lull_mutators *mutators;
    lull_memory *memory;
    size_t extra_bytes; // added to each object, so that a pointer just past its end points into it
    _Atomic bool is_ready;
} boehm_heap;

extern boehm_heap boehm;

static inline bool boehm_is_ready(void) { return atomic_load_explicit(&boehm.is_ready, memory_order_acquire); }

static inline void boehm_ensure_ready(void) {
    if (LULL_RARELY(!boehm_is_ready())) GC_init();
}

// It nests, since Boehm takes no lock in a program with one thread, and such programs may rely on that.
void boehm_lock(void);
void boehm_unlock(void);

static inline void boehm_end_locked_scope(const bool *unused) {
    (void)unused;
    boehm_unlock();
}

// Holds the lock for the rest of the enclosing block.
#define BOEHM_LOCKED() \
    __attribute__((cleanup(boehm_end_locked_scope), unused)) const bool boehm_scope = (boehm_lock(), true)

// The object that an address points into, or LULL_NO_OBJECT.
static inline size_t boehm_object_at(const void *address) {
    return lull_arena_resolve(&boehm.memory->arena, (uintptr_t)address);
}

static inline bool boehm_is_in_heap(const void *address) {
    return lull_offset_of(boehm.memory, address) < lull_arena_bytes(&boehm.memory->arena);
}

// format has one conversion, for a GC_word.
void boehm_warn(const char *format, GC_word argument);
__attribute__((noreturn, format(printf, 1, 2))) void boehm_abort(const char *format, ...);

#endif
