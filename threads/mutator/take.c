#include "threads/mutator/take.h"

#include "base/race_window.h"
#include "core/memory/large.h"

enum { NATIVE_ZEROING_BYTES = 256 << 10 }; // more would hold up a stop

static void *take_small(lull_thread *self, const lull_wanted *wanted) {
    lull_allocator *allocator = &self->allocator;
    lull_run *row = lull_allocator_add_row(allocator, wanted->type);
    self->head.rows = allocator->rows;
    // With no rows in sight, every allocation comes here to be checked or counted.
    self->head.row_count = self->verifier || self->mutators->stress ? 0 : allocator->row_count;
    if (!row) return NULL;
    unsigned size_class = lull_size_class(wanted->size);
    // Sweep, if there is any to do, before touching new memory.
    bool may_grow = !lull_sweep_blocks_left(self->assistant.assists->sweep);
    if (row[size_class].cursor == row[size_class].limit &&
        !lull_allocator_refill(allocator, wanted->type, size_class, may_grow)) {
        if (!may_grow) lull_assist(&self->assistant);
        if (may_grow || !lull_allocator_refill(allocator, wanted->type, size_class, true)) return NULL;
    }
    return lull_run_bump(&row[size_class], size_class);
}

static void *zero_large(void *large) {
    lull_large_zero(large);
    return NULL;
}

static void *take_large(lull_thread *self, const lull_wanted *wanted) {
    lull_large large;
    if (!lull_large_reserve(&self->allocator, wanted->size, &large)) return NULL;
    if (wanted->size > NATIVE_ZEROING_BYTES)
        lull_call_native(self, zero_large, &large);
    else
        lull_large_zero(&large);
    LULL_RACE_WINDOW("large object zeroed");
    return lull_large_publish(&self->allocator, &large, wanted->type);
}

void *lull_take(lull_thread *self, const lull_wanted *wanted) {
    return wanted->size <= LULL_SMALL_MAX_BYTES ? take_small(self, wanted) : take_large(self, wanted);
}
