// How roots are shown to whoever reads them, and each stack's own.
//
// STACK-ENDS: a compiler may step a loop's only pointer past its array before the last call. So a word of a machine
// stack also stands for the byte before it, and every reader of roots is shown both. Nothing tells that word from a
// pointer to the next cell, so such a pointer keeps both objects. Slots and other roots are not read so.
#ifndef LULL_CORE_MARKING_ROOTS_H
#define LULL_CORE_MARKING_ROOTS_H

#include <lull/inspect.h>
#include <lull/roots.h>
#include <urcu/list.h>

#include "core/memory/arena.h"
#include "core/memory/layout.h"
#include "safepoint/stack.h"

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
    const lull_arena *arena; // it is shown only those words of a machine stack that point here
    size_t stack_words;      // how many that was out of
} lull_root_visitor;

// Moves the words that point into the arena, or at its end, to the front. Returns how many there are.
size_t lull_sift_words(const lull_arena *arena, uintptr_t *words, size_t count);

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
