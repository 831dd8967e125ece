#include "threads/mutator/value_stacks.h"

#include "base/race_window.h"
#include "core/memory/value_stack.h"

enum { SPINS = 256 }; // about what a marker takes over a stack of ordinary depth

static const lull_layout *layout_of(const lull_thread *self, const void *stack) {
    const lull_memory *memory = self->barrier.memory;
    return &lull_type_of(&memory->arena, lull_offset_of(memory, stack))->layout;
}

static uint64_t current_stamp(const lull_thread *self) { return lull_stack_stamp(self->barrier.marking->remset.seals); }

// No snapshot has a newborn stack, and the next one scans it like any other young object.
static bool is_news(const lull_thread *self, const void *stack, uint64_t state) {
    const lull_memory *memory = self->barrier.memory;
    return (state & ~(uint64_t)LULL_STACK_FLAGS) != current_stamp(self) &&
           !lull_is_newborn(memory, lull_offset_of(memory, stack));
}

void *lull_value_stack_park(lull_thread *self) {
    void *stack = self->value_stack;
    if (!stack) return NULL;
    if (LULL_RARELY(self->verifier)) lull_verifier_stack_parked(self->verifier, stack);
    uint64_t state = atomic_load_explicit(lull_stack_state(stack), memory_order_relaxed); // this thread wrote it last
    if (is_news(self, stack, state) && self->barrier.remembered_colours)
        lull_barrier_remember(&self->barrier, lull_offset_of(self->barrier.memory, stack) + LULL_REMEMBERED_HOLDER);
    LULL_RACE_WINDOW("parking a value stack");
    lull_stack_let_go(stack, current_stamp(self));
    atomic_signal_fence(memory_order_seq_cst); // STACK-NAMED
    self->value_stack = NULL;
    return stack;
}

// It keeps its old stamp, and its trace waits until a cycle reaches it. The thread's logs are lost, so that cycle reads
// all that it reaches.
void lull_value_stack_abandon(lull_thread *lost, const lull_thread *survivor) {
    void *stack = lost->value_stack;
    if (!stack || (survivor && stack == survivor->value_stack)) return;
    if (lost->verifier) lull_verifier_forget_stack(lost->verifier, stack);
    uint64_t state = atomic_load_explicit(lull_stack_state(stack), memory_order_relaxed); // no other thread is left
    lull_stack_let_go(stack, state & ~(uint64_t)LULL_STACK_RUNNING);
    lost->value_stack = NULL;
}

__attribute__((noinline)) static void log_slots(lull_thread *self, const void *stack) {
    lull_root_logger logger = lull_root_logger_for(&self->barrier.snapshot);
    layout_of(self, stack)->trace(stack, &logger.tracer);
}

// With no marker about until this thread's next safepoint, only a mistaken thread could race it for the stack.
static inline bool claim(const lull_thread *self, void *stack, uint64_t *state) {
    if (lull_grey_stage(&self->barrier.marking->grey) != LULL_STAGE_IDLE || self->verifier)
        return lull_stack_claim(stack, LULL_STACK_RUNNING, state);
    *state = atomic_load_explicit(lull_stack_state(stack), memory_order_acquire);
    if (*state & LULL_STACK_FLAGS) return false;
    atomic_store_explicit(lull_stack_state(stack), *state | LULL_STACK_RUNNING, memory_order_relaxed);
    return true;
}

static void take(lull_thread *self, void *stack) {
    uint64_t state;
    self->value_stack = stack;
    atomic_signal_fence(memory_order_seq_cst); // STACK-NAMED
    for (unsigned tries = 0; LULL_RARELY(!claim(self, stack, &state)); tries++) {
        if (state & LULL_STACK_RUNNING)
            lull_fatal("lull_value_stack_switch: another thread is running the stack %p", stack);
        if (tries < SPINS)
            lull_spin_hint();
        else // the marker may need this core
            lull_futex_wait(&tries, tries, lull_now_ns() + LULL_SPIN_NS);
    }
    LULL_RACE_WINDOW("value stack taken");
    if (LULL_RARELY(self->verifier) && state) lull_verifier_check_stack(self->verifier, stack);
    if (lull_grey_takes_logs(&self->barrier.marking->grey) && is_news(self, stack, state)) log_slots(self, stack);
}

static bool is_value_stack(const lull_thread *self, const void *stack) {
    const lull_arena *arena = &self->barrier.memory->arena;
    size_t offset = lull_offset_of(self->barrier.memory, stack);
    return offset < lull_arena_bytes(arena) && offset % LULL_GRANULE_BYTES == 0 && lull_object_side(arena, offset) &&
           layout_of(self, stack)->flags & LULL_VALUE_STACK;
}

void *lull_value_stack_switch(lull_thread *self, void *stack) {
    lull_check_caller(self, __func__);
    if (stack == self->value_stack) return stack;
    if (stack && LULL_RARELY(self->verifier)) lull_verifier_check_not_freed(self->verifier, __func__, "stack", stack);
    if (stack && !is_value_stack(self, stack))
        lull_fatal("%s: %p is not the start of an object whose layout has LULL_VALUE_STACK", __func__, stack);
    void *parked = lull_value_stack_park(self);
    if (stack) take(self, stack);
    return parked;
}
