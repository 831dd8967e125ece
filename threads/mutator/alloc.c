// The allocation slow path. A thread checks in with the collector, and only then takes memory, so that no safepoint
// falls between making an object and returning it.
#include <inttypes.h>

#include "threads/mutator/at_limit.h"
#include "threads/mutator/pressure.h"
#include "threads/mutator/sampling.h"
#include "threads/mutator/transitions.h"

enum { CHECK_IN_PERIOD_BYTES = 4 << 10 }; // a check-in costs more than filling a small hole, so those go without

// Reports what the thread has allocated, and assists. It is no safepoint.
static inline void report(lull_thread *self, int64_t pending_bytes) {
    const lull_mutators *mutators = self->mutators;
    self->checked_in_at_bytes = self->allocator.taken_bytes;
    if (lull_counter(&self->allocator.unreported_bytes) + pending_bytes >= self->report_at_bytes) {
        lull_member_note_core(&self->member);
        lull_allocator_report(&self->allocator);
        self->report_at_bytes = lull_control_report(mutators->control, pending_bytes);
        if (!self->allocator.takes_raw) lull_scavenger_keep_ready(mutators->scavenger);
    }
    if (lull_assists_are_planned(mutators->assists)) lull_assist_if_due(&self->assistant, self->allocator.taken_bytes);
}

// That, and it answers any request.
static void check_in(lull_thread *self, int64_t pending_bytes) {
    const lull_mutators *mutators = self->mutators;
    report(self, pending_bytes);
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

// Its type is NULL, and the last error is set, if no such object can be.
static inline lull_wanted describe(const lull_memory *memory, lull_type type, size_t size) {
    lull_wanted wanted = {.type = lull_types_find(&memory->types, type), .size = size};
    int64_t limit_bytes = lull_counter(&memory->ledger.limit_bytes);
    if (!wanted.type) {
        lull_fail(LULL_INVALID, "type id %" PRIu32 ": accepted are types from lull_type_define on this heap", type.id);
    } else if (size >= (size_t)limit_bytes) {
        lull_fail(LULL_NO_MEMORY, "size %zu: accepted is less than heap_limit_bytes=%" PRId64, size, limit_bytes);
        wanted.type = NULL;
    } else {
        wanted.bytes = (int64_t)lull_page_offset(lull_large_pages(size));
    }
    return wanted;
}

__attribute__((noinline)) static void *allocate(lull_thread *self, lull_type type, size_t size) {
    lull_check_caller(self, "lull_alloc");
    lull_thread_note_safepoint(self);
    const lull_memory *memory = self->allocator.memory;
    lull_wanted wanted = describe(memory, type, size);
    if (!wanted.type) return NULL;
    bool large = size > LULL_SMALL_MAX_BYTES;
    // Reading the clock twice for every run would cost a few hundredths of a program that only allocates.
    LULL_STALL_IF(large || lull_track_is_heard(self->track), LULL_DELAY_ALLOCATE, large ? "lull_alloc" : "refill", 0);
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

void *lull_alloc_aligned(lull_thread *self, lull_type type, size_t size, size_t alignment) {
    if (!alignment || alignment & (alignment - 1) || alignment > LULL_PAGE_BYTES) {
        lull_fail(LULL_INVALID, "alignment %zu: accepted is a power of two up to %d", alignment, LULL_PAGE_BYTES);
        return NULL;
    }
    // Blocks start on pages, and the size class of a multiple of a power of two is a multiple of it too.
    void *object = take(self, type, size > SIZE_MAX - alignment ? size : lull_round_up(size ? size : 1, alignment));
    if (LULL_RARELY(self->allocator.sampler.weight)) lull_sample(self, object, __builtin_return_address(0));
    return object;
}

__attribute__((noinline)) static void *allocate_without_polling(lull_thread *self, lull_type type, size_t size) {
    lull_check_caller(self, "lull_try_alloc");
    const lull_memory *memory = self->allocator.memory;
    lull_wanted wanted = describe(memory, type, size);
    if (!wanted.type) return NULL;
    wanted.stays_managed = true;
    bool large = size > LULL_SMALL_MAX_BYTES;
    LULL_STALL_IF(large || lull_track_is_heard(self->track), LULL_DELAY_ALLOCATE, "lull_try_alloc", 0);
    report(self, large ? wanted.bytes : 0);
    void *object = lull_take(self, &wanted);
    if (self->is_pressed) self->head.row_count = 0; // the look is still to come
    if (!object)
        lull_fail(LULL_NO_MEMORY,
                  "no room for %zu bytes without a cycle, under heap_limit_bytes=%" PRId64 " or from the system", size,
                  lull_counter(&memory->ledger.limit_bytes));
    return object;
}

void *lull_try_alloc(lull_thread *self, lull_type type, size_t size) {
    lull_source *source =
        size <= LULL_SMALL_MAX_BYTES && type.id < self->head.row_count && !lull_member_is_native(&self->member)
            ? lull_allocator_source(&self->allocator, type, lull_size_class(size))
            : NULL;
    if (source && source->run->cursor != source->run->limit) return lull_source_bump(source);
    void *object = allocate_without_polling(self, type, size);
    if (LULL_RARELY(self->allocator.sampler.weight)) lull_sample(self, object, __builtin_return_address(0));
    return object;
}

// Markers and sweepers read an object's size, so it changes only while they leave the object alone. No flip can come
// before this thread's next safepoint.
static bool may_extend(const lull_thread *self, size_t object) {
    const lull_memory *memory = self->allocator.memory;
    return lull_is_newborn(memory, object) || lull_control_epochs(self->mutators->control).finished >= memory->epoch;
}

bool lull_extend(lull_thread *self, void *object, size_t size) {
    lull_memory *memory = self->allocator.memory;
    size_t offset = lull_offset_of(memory, object);
    if (size >= (size_t)lull_counter(&memory->ledger.limit_bytes) || self->overdrew) return false;
    size_t more_bytes = lull_round_up(size - lull_object_bytes(&memory->arena, offset), LULL_PAGE_BYTES);
    if (!may_extend(self, offset) || !lull_large_extend(&self->allocator, offset, more_bytes)) return false;
    if (self->allocator.sampler.weight) lull_sample(self, object, __builtin_return_address(0));
    check_in(self, 0);
    return true;
}
