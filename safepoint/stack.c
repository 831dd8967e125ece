#include "safepoint/stack.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/sanitizer.h"

enum { BATCH_WORDS = 64 };

// The C library reads /proc to find the main thread's, whose size follows the limit.
lull_result lull_stack_find(lull_stack *out) {
    static _Thread_local lull_stack known;
    static _Thread_local rlim_t known_limit;
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    *out = known;
    if (known.high && known_limit == limit.rlim_cur) return LULL_OK;
    pthread_attr_t attributes;
    int error = pthread_getattr_np(pthread_self(), &attributes);
    if (error) return lull_fail(LULL_SYSTEM, "cannot find this thread's stack: %s", strerror(error));
    void *low;
    size_t bytes;
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
    const char *high = (const char *)low + bytes;
    known_limit = limit.rlim_cur;
    *out = known = (lull_stack){.low = low, .high = high, .top = high};
    return LULL_OK;
}

__attribute__((noinline)) static void *call_below(lull_stack *stack, void *(*fn)(void *), void *data) {
    stack->top = __builtin_frame_address(0);
    stack->fake_frames = lull_asan_fake_stack();
    return fn(data);
}

__attribute__((noinline)) void *lull_stack_capture(lull_stack *stack, void *(*fn)(void *), void *data) {
    const char *outer_top = stack->top;
    __builtin_unwind_init();
    void *result = call_below(stack, fn, data);
    stack->top = outer_top; // also keeps the call above from being a tail call, which would pop the registers
    return result;
}

__attribute__((no_sanitize("thread", "address"), noinline)) void
lull_copy_conservatively(uintptr_t *to, const volatile uintptr_t *from, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = from[i];
}

typedef struct {
    lull_words_visitor *visit;
    void *data, *fake_frames;
} stack_reader;

static void read_range(const void *start, const void *end, lull_words_visitor *visit, void *data) {
    uintptr_t words[BATCH_WORDS];
    for (const uintptr_t *next = start; next < (const uintptr_t *)end; next += BATCH_WORDS) {
        size_t left = (size_t)((const uintptr_t *)end - next), count = left < BATCH_WORDS ? left : BATCH_WORDS;
        lull_copy_conservatively(words, next, count);
        visit(data, words, count);
    }
    explicit_bzero(words, sizeof words); // or a later scan of this stack would find the copies
}

static void visit_with_fake_frames(void *data, uintptr_t *words, size_t count) {
    const stack_reader *reader = data;
    for (size_t i = 0; reader->fake_frames && i < count; i++) {
        void *start = NULL, *end = NULL;
        if (lull_asan_fake_frame(reader->fake_frames, (void *)words[i], &start, &end))
            read_range(start, end, reader->visit, reader->data);
    }
    reader->visit(reader->data, words, count);
}

void lull_stack_scan(const lull_stack *stack, lull_words_visitor *visit, void *data) {
    if (stack->top < stack->low || stack->top > stack->high)
        lull_fatal("a thread reached a safepoint at %p, outside its stack (%p to %p); register other stacks as fibers",
                   (const void *)stack->top, (const void *)stack->low, (const void *)stack->high);
    read_range(stack->top, stack->high, visit_with_fake_frames, &(stack_reader){visit, data, stack->fake_frames});
}
