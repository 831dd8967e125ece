// Which words of a thread's stacks are roots. A thread may be stopped on its own stack, on a signal's, or on a
// coroutine's.
#ifndef LULL_BOEHM_STACKS_H
#define LULL_BOEHM_STACKS_H

#include <stdbool.h>

#include "safepoint/stack.h"

// Guard: the thread, or a leader while it is at rest.
typedef struct {
    lull_stack own; // its top may lie on any stack; the main thread's low end is only the lowest yet seen
    bool is_main;
    char *bottom;                               // as the program gave it; guard: the allocation lock
    const char *alternate_low, *alternate_high; // its signal stack, if it has been stopped there
} boehm_stack;

// For the calling thread. bottom may be NULL.
void boehm_stack_init(boehm_stack *stack, const void *bottom);
char **boehm_stack_bottom(boehm_stack *stack);

// For a thread that has just captured its stack.
void boehm_stack_note_place(boehm_stack *stack);

// False if the thread is on a stack that the program has not declared, of which nothing was shown.
bool boehm_stack_scan(boehm_stack *stack, lull_words_visitor *visit, void *data);

#endif
