#include "threads/mutator/take.h"

#include "base/race_window.h"

enum { NATIVE_ZEROING_BYTES = 256 << 10 }; // more would hold up a stop

static void *born(lull_thread *self, void *object) {
    if (self->verifier) lull_verifier_born(self->verifier, &self->newest, object);
    return object;
}

static void *take_from_run(lull_thread *self, const lull_wanted *wanted, bool may_grow) {
    lull_allocator *allocator = &self->allocator;
    LULL_SECTION();
    lull_run *row = lull_allocator_add_row(allocator, wanted->type);
    self->head.rows = allocator->rows;
    // With no rows in sight, every allocation comes here to be checked or counted.
    self->head.row_count = self->verifier || self->mutators->stress ? 0 : allocator->row_count;
    if (!row) return NULL;
    unsigned size_class = lull_size_class(wanted->size);
    lull_run *run = &row[size_class];
    if (run->cursor == run->limit && !lull_allocator_refill(allocator, wanted->type, size_class, may_grow)) return NULL;
    return born(self, lull_run_bump(run, size_class));
}

// It sweeps, if there is any to do, before it touches new memory.
static void *take_small(lull_thread *self, const lull_wanted *wanted) {
    bool may_grow = !lull_sweep_blocks_left(self->assistant.assists->sweep);
    void *object = take_from_run(self, wanted, may_grow);
    if (object || may_grow) return object;
    lull_assist(&self->assistant);
    return take_from_run(self, wanted, true);
}

static void *zero_large(void *large) {
    lull_large_zero(large);
    return NULL;
}

static void *take_large(lull_thread *self, const lull_wanted *wanted) {
    if (!lull_large_reserve(&self->allocator, wanted->size, &self->large)) return NULL;
    if (wanted->size > NATIVE_ZEROING_BYTES)
        lull_call_native(self, zero_large, &self->large);
    else
        lull_large_zero(&self->large);
    LULL_RACE_WINDOW("large object zeroed");
    LULL_SECTION();
    return born(self, lull_large_publish(&self->allocator, &self->large, wanted->type));
}

void *lull_take(lull_thread *self, const lull_wanted *wanted) {
    return wanted->size <= LULL_SMALL_MAX_BYTES ? take_small(self, wanted) : take_large(self, wanted);
}
