// A fiber on a real swapcontext stack, with what the sanitizers must be told, for the tests and the stress.
#ifndef LULL_TESTS_SUPPORT_COROUTINE_H
#define LULL_TESTS_SUPPORT_COROUTINE_H

#include <lull.h>
#include <ucontext.h>

#include "base/sanitizer.h"

#if defined __SANITIZE_THREAD__
#define COROUTINE_TSAN
#elif defined __has_feature
#if __has_feature(thread_sanitizer)
#define COROUTINE_TSAN
#endif
#endif

#ifdef COROUTINE_TSAN
#include <sanitizer/tsan_interface.h>
#endif

typedef struct {
    ucontext_t context;
    const void *stack;
    size_t bytes;
    void *sanitizer;
} coroutine_side;

// Guard: whoever may resume it.
typedef struct coroutine {
    coroutine_side own, caller;
    lull_fiber *fiber;
    lull_thread *resumer;
    void (*body)(lull_thread *self, struct coroutine *own); // never returns
} coroutine;

static inline void coroutine_arrive(coroutine_side *at __attribute__((unused)),
                                    coroutine_side *from __attribute__((unused))) {
#if LULL_ASAN
    __sanitizer_finish_switch_fiber(at->sanitizer, &from->stack, &from->bytes);
#endif
}

static inline void coroutine_swap(coroutine_side *from, coroutine_side *to) {
#if LULL_ASAN
    __sanitizer_start_switch_fiber(&from->sanitizer, to->stack, to->bytes);
#elif defined COROUTINE_TSAN
    from->sanitizer = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->sanitizer, 0);
#endif
    swapcontext(&from->context, &to->context);
    coroutine_arrive(from, to);
}

static inline void coroutine_swap_in(void *own) {
    coroutine_swap(&((coroutine *)own)->caller, &((coroutine *)own)->own);
}
static inline void coroutine_swap_out(void *own) {
    coroutine_swap(&((coroutine *)own)->own, &((coroutine *)own)->caller);
}

// makecontext passes only ints.
static inline void coroutine_enter(unsigned high, unsigned low) {
    coroutine *own = (coroutine *)((uintptr_t)high << 32 | low);
    coroutine_arrive(&own->own, &own->caller);
    own->body(own->resumer, own);
}

// The caller has set the body. It starts at the first resume.
static inline lull_result coroutine_init(lull_thread *self, coroutine *own, void *stack, size_t bytes, unsigned flags) {
    lull_result result =
        lull_fiber_new(self, &(lull_fiber_options){.stack = stack, .stack_bytes = bytes, .flags = flags}, &own->fiber);
    if (result != LULL_OK) return result;
    own->own = (coroutine_side){.stack = stack, .bytes = bytes};
    getcontext(&own->own.context);
    own->own.context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    makecontext(&own->own.context, (void (*)(void))coroutine_enter, 2, (unsigned)((uintptr_t)own >> 32),
                (unsigned)(uintptr_t)own);
#ifdef COROUTINE_TSAN
    own->own.sanitizer = __tsan_create_fiber(0);
#endif
    return LULL_OK;
}

// Once its fiber is destroyed or collected, and before its stack is freed.
static inline void coroutine_forget(coroutine *own) {
    lull_asan_allow(own->own.stack, own->own.bytes);
#ifdef COROUTINE_TSAN
    __tsan_destroy_fiber(own->own.sanitizer);
#endif
}

static inline lull_thread *coroutine_resume(lull_thread *self, coroutine *own) {
    own->resumer = self;
    return lull_fiber_switch(self, own->fiber, coroutine_swap_in, own);
}

// Returns the thread that resumed it.
static inline lull_thread *coroutine_yield(lull_thread *self, coroutine *own) {
    return lull_fiber_switch(self, NULL, coroutine_swap_out, own);
}

#endif
