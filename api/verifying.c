#include "api/verifying.h"

#include "api/fork.h"
#include "api/heap.h"
#include "base/error.h"

// What the checks at detach may take in all, beside half of the heap's lifetime, however many threads come and go.
#define DETACH_ALLOWANCE_NS LULL_SECOND

static void retrace(void *data) {
    lull_heap *heap = data;
    lull_root_set_visit(&heap->roots, lull_verifier_begin(heap->marking.verifier));
    lull_verifier_finish(heap->marking.verifier);
}

static void *compare_shadows(void *verifier) {
    lull_verifier_compare_all(verifier);
    return NULL;
}

lull_result lull_verify(lull_thread *self) {
    lull_check_caller(self, __func__);
    if (!self->verifier) return lull_fail(LULL_WRONG_STATE, "lull_verify: the heap was not created with verify=on");
    LULL_STALL(LULL_DELAY_INSPECT, __func__, 0);
    lull_heap *heap = self->mutators->heap;
    lull_verifier_seal_newest(self->verifier, &self->newest);
    lull_call_native(self, compare_shadows, self->verifier);
    lull_control_hurry(heap->control);
    lull_inspect(&heap->collector.inspections, self, retrace, heap);
    return LULL_OK;
}

// A thread that leaves others behind stops none of them.
void lull_verify_at_detach(lull_thread *self) {
    lull_heap *heap = self->mutators->heap;
    int64_t start_ns = lull_now_ns();
    lull_verifier_seal_newest(self->verifier, &self->newest);
    if (lull_counter(&heap->detach_checks_ns) > DETACH_ALLOWANCE_NS + (start_ns - heap->created_ns) / 2) return;
    LULL_STALL(LULL_DELAY_INSPECT, "lull_verify", 0);
    if (lull_control_threads(heap->control) == 1)
        lull_verify(self);
    else
        lull_call_native(self, compare_shadows, self->verifier);
    lull_counter_add(&heap->detach_checks_ns, lull_now_ns() - start_ns);
}

void lull_verify_at_end(lull_heap *heap) {
    if (heap->marking.verifier) lull_verifier_compare_all(heap->marking.verifier);
}

// An exit from a signal handler may find its own thread inside Lull.
__attribute__((destructor)) static void verify_at_exit(void) {
    if (!lull_in_section()) lull_each_heap(lull_verify_at_end);
}
