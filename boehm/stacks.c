#include "boehm/stacks.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/pages.h"
#include "boehm/heap.h"

extern void *__libc_stack_end;

// The system call itself, since the C library's is a cancellation point.
static bool is_mapped(const char *low, const char *high) {
    uintptr_t start = (uintptr_t)low - (uintptr_t)low % lull_system_page_bytes();
    return low < high && syscall(SYS_msync, start, (uintptr_t)high - start, MS_ASYNC) == 0;
}

// The C library would read /proc to find the main thread's, which takes longer than all the rest of starting. The
// kernel's random bytes lie just above argv and envp, where programs keep pointers too.
static bool find_own(lull_stack *out) {
    const char *here = __builtin_frame_address(0);
    bool is_main = is_mapped(here, __libc_stack_end);
    if (is_main)
        *out = (lull_stack){.low = here, .high = (const char *)(getauxval(AT_RANDOM) & -sizeof(uintptr_t))};
    else if (lull_stack_find(out) != LULL_OK)
        boehm_abort("%s", lull_last_error());
    out->top = out->high;
    return is_main;
}

void boehm_stack_init(boehm_stack *stack, const void *bottom) {
    *stack = (boehm_stack){0};
    stack->is_main = find_own(&stack->own);
    char **known = boehm_stack_bottom(stack);
    if (!*known) *known = (char *)(uintptr_t)(bottom ? bottom : stack->own.high);
}

char **boehm_stack_bottom(boehm_stack *stack) { return stack->is_main ? &GC_stackbottom : &stack->bottom; }

int GC_get_stack_base(struct GC_stack_base *base) {
    lull_stack stack;
    find_own(&stack);
    base->mem_base = (void *)(uintptr_t)stack.high;
    return GC_SUCCESS;
}

void *GC_call_with_stack_base(GC_stack_base_func fn, void *data) {
    struct GC_stack_base base = {__builtin_frame_address(0)};
    return fn(&base, data);
}

static bool lies_in(const char *address, const char *low, const char *high) {
    return address >= low && address <= high;
}

void boehm_stack_note_place(boehm_stack *stack) {
    const lull_stack *own = &stack->own;
    if (lies_in(own->top, own->low, own->high)) return;
    stack_t alternate;
    if (sigaltstack(NULL, &alternate) != 0 || !(alternate.ss_flags & SS_ONSTACK)) return;
    stack->alternate_low = alternate.ss_sp;
    stack->alternate_high = stack->alternate_low + alternate.ss_size;
}

static void scan(const boehm_stack *stack, const char *top, const char *high, lull_words_visitor *visit, void *data) {
    high -= (uintptr_t)high % sizeof(uintptr_t);
    lull_stack_scan(&(lull_stack){top, high, top, stack->own.fake_frames}, visit, data);
}

bool boehm_stack_scan(boehm_stack *stack, lull_words_visitor *visit, void *data) {
    lull_stack *own = &stack->own;
    if (stack->is_main && is_mapped(own->top, own->low)) own->low = own->top;
    const char *top = own->top, *bottom = stack->is_main ? GC_stackbottom : stack->bottom;
    bool is_own = lies_in(top, own->low, own->high),
         is_alternate = lies_in(top, stack->alternate_low, stack->alternate_high);
    // A program that changes the bottom reports the stack that it has left by itself.
    if (!is_alternate && (is_own || (!lies_in(bottom, own->low, own->high) && is_mapped(top, bottom)))) {
        scan(stack, top, is_own ? own->high : bottom, visit, data);
        return true;
    }
    // Nothing says how much of its own stack is in use.
    const char *low = own->low;
    for (size_t step = (size_t)1 << 30; stack->is_main && step >= sizeof(uintptr_t); step /= 2)
        while (is_mapped(low - step, low)) low -= step;
    scan(stack, low, own->high, visit, data);
    if (is_alternate) scan(stack, top, stack->alternate_high, visit, data);
    return is_alternate;
}
