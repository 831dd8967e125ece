// How roots are shown to whoever reads them, and those that are written without a barrier: the global ranges, and
// each stack's own.
//
// STACK-ENDS: a compiler may step a loop's only pointer past its array before the last call. So a word of a machine
// stack also stands for the byte before it, and every reader of roots is shown both. Nothing tells that word from a
// pointer to the next cell, so such a pointer keeps both objects. Slots and other roots are not read so.
#ifndef LULL_CORE_MARKING_ROOTS_H
#define LULL_CORE_MARKING_ROOTS_H

#include <lull/inspect.h>
#include <lull/roots.h>
#include <urcu/list.h>

#include "base/lock.h"
#include "core/memory/layout.h"
#include "safepoint/stack.h"

enum { LULL_ROOT_KINDS = LULL_ROOT_FINALIZER + 1 };

// Where some roots lie.
typedef struct {
    lull_root_kind kind;
    const char *owner;         // the name of their thread or fiber, or ""
    const lull_thread *thread; // NULL unless they are a thread's
} lull_root_origin;

// Whoever reads roots puts this first in its own state.
typedef struct lull_root_visitor {
    // The tracer for the roots that come next, or NULL to skip them.
    lull_tracer *(*tracer_for)(struct lull_root_visitor *visitor, lull_root_origin origin);
} lull_root_visitor;

typedef struct {
    lull_mutex lock;
    struct cds_list_head ranges; // guard: lock
} lull_root_ranges;

void lull_root_ranges_init(lull_root_ranges *roots);
void lull_root_ranges_destroy(lull_root_ranges *roots);
lull_result lull_root_ranges_add(lull_root_ranges *roots, const void *slots, size_t count);
lull_result lull_root_ranges_remove(lull_root_ranges *roots, const void *slots);
void lull_root_ranges_visit(lull_root_ranges *roots, lull_tracer *tracer);

// Whether the byte before a word may lie in another cell than the word itself.
static inline bool lull_may_be_an_end(uintptr_t word) { return (word != 0) & (word % LULL_GRANULE_BYTES == 0); }

// The count of a frame that was popped from under others.
#define LULL_FRAME_POPPED SIZE_MAX

// One stack's roots. Guard: its thread while that is managed; whoever does its duty while it is at rest.
typedef struct {
    bool precise; // the machine stack is not read
    lull_stack stack;
    void (*trace_roots)(void *data, lull_tracer *tracer);
    void *data;
} lull_stack_roots;

// Shows the machine stack's words, the frames and the callback's slots. It fills in the kind of origin.
void lull_stack_roots_visit(const lull_stack_roots *roots, const lull_frame *top_frame, lull_root_origin origin,
                            lull_root_visitor *visitor);

#endif
