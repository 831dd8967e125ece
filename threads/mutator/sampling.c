// The unwinder is the compiler's own, which reads the tables that exceptions use, so it needs no frame pointers.
// From glibc 2.35 and gcc 12 on it takes no lock of the loader's.
#include "threads/mutator/sampling.h"

#include <errno.h>
#include <unwind.h>

enum { MOST_OWN_FRAMES = 16 }; // a caller that is not among the first so many will not come

typedef struct {
    lull_call_stack *stack;
    uintptr_t caller;
    size_t skipped;
} unwinding;

static _Unwind_Reason_Code keep_frame(struct _Unwind_Context *context, void *data) {
    unwinding *state = data;
    lull_call_stack *stack = state->stack;
    int is_exact = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_exact);
    if (!stack->depth && address != state->caller)
        return ++state->skipped < MOST_OWN_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
    if (address) stack->addresses[stack->depth++] = address - !is_exact; // a return address may be on the next line
    return address && stack->depth < LULL_MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void lull_sample(lull_thread *self, const void *object, const void *caller) {
    size_t weight = self->allocator.sampler.weight;
    self->allocator.sampler.weight = 0;
    if (!object) return;
    if (self->caller) caller = self->caller;
    int saved_errno = errno;
    LULL_STALL(LULL_DELAY_ALLOCATE, "heap_profile", 0);
    lull_call_stack stack = {0};
    if (self->read_stack)
        stack.depth = lull_least(self->read_stack(self->read_stack_data, stack.frames, LULL_MOST_FRAMES),
                                 (size_t)LULL_MOST_FRAMES);
    stack.is_source = stack.depth;
    if (!stack.is_source) _Unwind_Backtrace(keep_frame, &(unwinding){.stack = &stack, .caller = (uintptr_t)caller});
    if (!stack.depth) stack.addresses[stack.depth++] = (uintptr_t)caller - 1;
    lull_profile_add(self->mutators->profile, lull_offset_of(self->allocator.memory, object), weight, &stack);
    errno = saved_errno;
}
