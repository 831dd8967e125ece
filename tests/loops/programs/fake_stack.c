// Built with AddressSanitizer and linked to the ordinary library, it has its locals on a fake stack.
#include <lull.h>

enum { LOCALS = 32 };

__attribute__((noinline)) static void fill(lull_thread *self, lull_type type, long **locals) {
    for (long i = 0; i < LOCALS; i++) *(locals[i] = lull_alloc(self, type, 64)) = i;
}

int main(void) {
    lull_heap *heap;
    lull_thread *self;
    lull_type type;
    if (lull_heap_create(&(lull_options){.settings = "verify=on"}, &heap) || lull_attach(heap, NULL, &self) ||
        lull_type_define(heap, &(lull_layout){.name = "number"}, &type))
        return 2;
    long *locals[LOCALS];
    uintptr_t below_frame = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)locals;
    if (below_frame < 4096) return 3; // they are on the real stack, which would prove nothing
    fill(self, type, locals);
    lull_collect(self);
    for (long i = 0; i < LOCALS; i++)
        if (*locals[i] != i) return 1;
    lull_detach(self);
    return lull_heap_destroy(heap) != LULL_OK;
}
