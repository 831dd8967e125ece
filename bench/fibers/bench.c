// The pause and the length of cycles, with no parked fiber and with many, each holding an object on its stack.
#include <lull.h>
#include <stdlib.h>
#include <ucontext.h>

enum { FIBERS = 100000, STACK_BYTES = 16 << 10, CYCLES = 21 };

static lull_thread *self;
static lull_type type;
static ucontext_t home, away;

static void require(bool condition) {
    if (condition) return;
    fprintf(stderr, "bench-fibers: out of memory, or: %s\n", lull_last_error());
    exit(EXIT_FAILURE);
}

static void swap_to(void *context) { swapcontext(context == &home ? &away : &home, context); }

static void hold_and_park(void) {
    void *object = lull_alloc(self, type, 16);
    lull_fiber_switch(self, NULL, swap_to, &home);
    lull_keep_alive(object);
}

static void park_fiber(void *stack) {
    lull_fiber *fiber;
    require(lull_fiber_new(self, &(lull_fiber_options){.stack = stack, .stack_bytes = STACK_BYTES}, &fiber) == LULL_OK);
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&away, hold_and_park, 0);
    lull_fiber_switch(self, fiber, swap_to, &away);
}

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static double median_us(int64_t *ns) {
    qsort(ns, CYCLES, sizeof *ns, ascending);
    int64_t median = ns[CYCLES / 2];
    return (double)median / 1000;
}

static void measure(lull_heap *heap, int fibers) {
    for (int full = 0; full < 2; full++) {
        int64_t pauses[CYCLES], cycles[CYCLES];
        lull_cycle_info info;
        for (int i = 0; i < CYCLES; i++) {
            (full ? lull_collect : lull_collect_young)(self);
            lull_last_cycle(heap, &info);
            pauses[i] = info.pauses[0].end_ns - info.pauses[0].request_ns;
            cycles[i] = info.end_ns - info.start_ns;
        }
        printf("%6d fibers, %-5s: median pause %.1f us, cycle %.1f us, %llu objects kept\n", fibers,
               full ? "full" : "young", median_us(pauses), median_us(cycles), (unsigned long long)info.kept_count);
    }
}

int main(void) {
    lull_heap *heap;
    require(lull_heap_create(NULL, &heap) == LULL_OK && lull_attach(heap, NULL, &self) == LULL_OK &&
            lull_type_define(heap, &(lull_layout){.name = "held"}, &type) == LULL_OK);
    measure(heap, 0);
    char *stacks = malloc((size_t)FIBERS * STACK_BYTES);
    require(stacks);
    for (size_t i = 0; i < FIBERS; i++) park_fiber(stacks + i * STACK_BYTES);
    measure(heap, FIBERS);
    lull_detach(self);
    lull_heap_destroy(heap);
    free(stacks);
    return EXIT_SUCCESS;
}
