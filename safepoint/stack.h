// A thread's machine stack, and putting its registers there so that one scan finds both.
#ifndef LULL_SAFEPOINT_STACK_H
#define LULL_SAFEPOINT_STACK_H

#include <lull/base.h>

// Written by the thread that runs on it, while managed; read while that thread is at rest.
typedef struct {
    const char *low, *high; // its bounds
    const char *top;        // the words from here to high are in use
    void *fake_frames;      // where AddressSanitizer keeps this stack's locals, if it does
} lull_stack;

// The calling thread's stack, with no word in use.
lull_result lull_stack_find(lull_stack *out);

// Calls fn with every callee-saved register on the stack and stack->top below them.
void *lull_stack_capture(lull_stack *stack, void *(*fn)(void *), void *data);

// For stacks and variables, which have redzones, and words that a native thread is writing. Any value read from those
// will do.
void lull_copy_conservatively(uintptr_t *to, const volatile uintptr_t *from, size_t count);

// Passes copies of the words in use to visit, a batch at a time. It may overwrite them.
typedef void lull_words_visitor(void *data, uintptr_t *words, size_t count);
void lull_stack_scan(const lull_stack *stack, lull_words_visitor *visit, void *data);

#endif
