#include "threads/mutator/take.h"

#include "base/race_window.h"

enum { NATIVE_ZEROING_BYTES = 256 << 10 }; // more would hold up a stop

static void *born(lull_thread *self, void *object) {
    if (self->verifier) lull_verifier_born(self->verifier, &self->newest, object);
    return object;
}

static lull_source *find_source(lull_allocator *allocator, const lull_wanted *wanted) {
    lull_type type = {wanted->type->id};
    unsigned size_class = lull_size_class(wanted->size);
    lull_source *source = type.id < allocator->row_count ? lull_allocator_source(allocator, type, size_class) : NULL;
    if (source) return source;
    LULL_SECTION();
    return lull_allocator_add_source(allocator, wanted->type, size_class);
}

static void *bump_verified(lull_thread *self, lull_source *source, bool may_grow) {
    LULL_SECTION(); // the audit in a child of fork expects every cell to be counted, and to be an object or in a run
    if (source->run->cursor == source->run->limit && !lull_allocator_refill(&self->allocator, source, may_grow))
        return NULL;
    return born(self, lull_source_bump(source));
}

static void *take_from_run(lull_thread *self, const lull_wanted *wanted, bool may_grow) {
    lull_allocator *allocator = &self->allocator;
    lull_source *source = find_source(allocator, wanted);
    self->head.rows = allocator->rows;
    // With no rows in sight, every allocation comes here to be checked or counted.
    self->head.row_count = self->verifier || self->mutators->stress ? 0 : allocator->row_count;
    if (!source) return NULL;
    if (self->verifier) return bump_verified(self, source, may_grow);
    bool has_cell = source->run->cursor != source->run->limit || lull_allocator_refill(allocator, source, may_grow);
    return has_cell ? lull_source_bump(source) : NULL;
}

// It sweeps, if there is any to do, before it touches new memory.
static void *take_small(lull_thread *self, const lull_wanted *wanted) {
    bool may_grow = !lull_sweep_pages_left(self->assistant.assists->sweep);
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
    if (!lull_large_reserve(&self->allocator, wanted->type, wanted->size, &self->large)) return NULL;
    if (lull_page_offset(self->large.grant.dirty_pages) > NATIVE_ZEROING_BYTES && !wanted->stays_managed)
        lull_call_native(self, zero_large, &self->large);
    else
        lull_large_zero(&self->large);
    LULL_RACE_WINDOW("large object zeroed");
    LULL_SECTION();
    return born(self, lull_large_publish(&self->allocator, &self->large));
}

void *lull_take(lull_thread *self, const lull_wanted *wanted) {
    return wanted->size <= LULL_SMALL_MAX_BYTES ? take_small(self, wanted) : take_large(self, wanted);
}
