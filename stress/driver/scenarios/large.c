#include "stress/driver/scenario.h"

// Sizes lie on both sides of a block, and of the size that is zeroed in the native state.
static size_t some_words(mutator *m) {
    size_t block_words = (64 << 10) / sizeof(lull_slot);
    if (one_in(m, 4)) return (1 + below(m, 3)) * block_words - below(m, 4);
    return block_words / 8 + below(m, (one_in(m, 8) ? 12 : 2) * block_words);
}

static void step(mutator *m) {
    if (one_in(m, 4)) {
        make_garbage(m->self, some_words(m) * sizeof(lull_slot));
        return;
    }
    record *made = one_in(m, 3) ? new_bytes(m, some_words(m)) : new_array(m, some_words(m));
    if (!made) return;
    hold(m, SCRATCH, value_of(made));
    // So many children overflow a marker's stack.
    for (size_t left = one_in(m, 16) ? made->count : 16; left; left--)
        slot_replace(m->self, made, one_in(m, 8) ? made->count - 1 : any_slot(m), value_of(new_any(m)));
    publish(m, (value){(uintptr_t)made->object + (one_in(m, 2) ? below(m, made->bytes) : 0), made});
}

SCENARIO(.name = "large", .summary = "large objects, and arrays that markers share", .step = step, .period = 256)
