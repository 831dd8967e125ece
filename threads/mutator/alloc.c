// The allocation slow path. A thread checks in with the collector, and only then takes memory, so that no safepoint
// falls between making an object and returning it.
#include <inttypes.h>

#include "threads/mutator/at_limit.h"
#include "threads/mutator/pressure.h"
#include "threads/mutator/sampling.h"
#include "threads/mutator/transitions.h"

enum { CHECK_IN_PERIOD_BYTES = 4 << 10 }; // a check-in costs more than filling a small hole, so those go without

// Reports what the thread has allocated, assists, and answers any request.
static void check_in(lull_thread *self, int64_t pending_bytes) {
    const lull_mutators *mutators = self->mutators;
    self->checked_in_at_bytes = self->allocator.taken_bytes;
    if (lull_counter(&self->allocator.unreported_bytes) + pending_bytes >= self->report_at_bytes) {
        lull_member_note_core(&self->member);
        lull_allocator_report(&self->allocator);
        self->report_at_bytes = lull_control_report(mutators->control, pending_bytes);
        lull_scavenger_keep_ready(mutators->scavenger);
    }
    if (lull_assists_are_planned(mutators->assists)) lull_assist_if_due(&self->assistant, self->allocator.taken_bytes);
    if (self->is_pressed) lull_pressure_relieve(self);
    lull_thread_heed_suspension(self);
    if (self->barrier.logging && !lull_grey_takes_logs(&mutators->marking->grey)) lull_barrier_refresh(&self->barrier);
}

static void *run_stress_cycle(void *control) {
    lull_control_stress(control);
    return NULL;
}

static void count_towards_stress(lull_thread *self) {
    if (--self->allocations_until_stress) return;
    self->allocations_until_stress = self->mutators->stress;
    LULL_STALL(LULL_DELAY_WAIT, "the stress setting", 0);
    lull_call_native(self, run_stress_cycle, self->mutators->control);
}

__attribute__((noinline)) static void *allocate(lull_thread *self, lull_type type, size_t size) {
    lull_check_caller(self, "lull_alloc");
    const lull_memory *memory = self->allocator.memory;
    lull_wanted wanted = {lull_types_find(&memory->types, type), size, 0};
    if (!wanted.type) {
        lull_fail(LULL_INVALID, "type id %" PRIu32 ": accepted are types from lull_type_define on this heap", type.id);
        return NULL;
    }
    int64_t limit_bytes = lull_counter(&memory->ledger.limit_bytes);
    if (size >= (size_t)limit_bytes) {
        lull_fail(LULL_NO_MEMORY, "size %zu: accepted is less than heap_limit_bytes=%" PRId64, size, limit_bytes);
        return NULL;
    }
    bool large = size > LULL_SMALL_MAX_BYTES;
    // Reading the clock twice for every run would cost a few hundredths of a program that only allocates.
    LULL_STALL_IF(large || lull_track_is_heard(self->track), LULL_DELAY_ALLOCATE, large ? "lull_alloc" : "refill", 0);
    wanted.bytes = (int64_t)lull_page_offset(lull_large_pages(size));
    if (self->mutators->stress) count_towards_stress(self);
    check_in(self, large ? wanted.bytes : 0);
    if (self->overdrew) self->overdrew = lull_ledger_is_overdrawn(&memory->ledger);
    void *object = self->overdrew ? NULL : lull_take(self, &wanted);
    return object ? object : lull_take_at_limit(self, &wanted);
}

static inline void *take(lull_thread *self, lull_type type, size_t size) {
    if (size <= LULL_SMALL_MAX_BYTES && type.id < self->head.row_count && !lull_poll_word(self)) {
        lull_allocator *allocator = &self->allocator;
        lull_source *source = lull_allocator_source(allocator, type, lull_size_class(size));
        if (source && (source->run->cursor != source->run->limit ||
                       (allocator->taken_bytes - self->checked_in_at_bytes < CHECK_IN_PERIOD_BYTES &&
                        lull_allocator_next_run(allocator, source))))
            return lull_source_bump(source);
    }
    return allocate(self, type, size);
}

void *lull_alloc_slow(lull_thread *self, lull_type type, size_t size) {
    void *object = take(self, type, size);
    if (LULL_RARELY(self->allocator.sampler.weight)) lull_sample(self, object, __builtin_return_address(0));
    return object;
}
