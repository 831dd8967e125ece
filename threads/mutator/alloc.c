// The allocation slow path: a thread pays its dues, and only then takes memory, so that no safepoint
// falls between making an object and returning it.
#include <inttypes.h>

#include "api/heap.h"
#include "base/error.h"
#include "base/pages.h"
#include "base/race_window.h"
#include "threads/collector/crew.h"

enum {
    NATIVE_ZEROING_BYTES = 256 << 10, // more would hold up a stop
    DUES_PERIOD_BYTES = 4 << 10,      // small holes are refilled without them
    LIMIT_ATTEMPTS = 3,
    FUTILE_CYCLES = 4,
    STRESS_FULL_PERIOD = 4,
};

typedef struct {
    lull_type_info *type;
    size_t size;
    int64_t bytes; // what it adds to the footprint at most
} request;

static void pay_dues(lull_thread *self, int64_t pending_bytes) {
    lull_heap *heap = self->heap;
    lull_control *control = &heap->control;
    self->paid_at_bytes = self->allocator.taken_bytes;
    if (lull_counter(&self->allocator.unreported_bytes) + pending_bytes >= self->report_at_bytes) {
        lull_member_note_core(&self->member);
        lull_allocator_report(&self->allocator);
        lull_control_report(heap, pending_bytes);
        lull_collector_keep_memory_ready(heap);
        self->report_at_bytes = lull_counter(&control->report_bytes);
    }
    if (lull_counter(&control->assist_at_allocated_bytes) != INT64_MAX) lull_assist_if_due(self);
    lull_thread_heed_suspension(self);
    if (self->barrier.marking && !lull_grey_takes_logs(&heap->core.grey)) lull_barrier_refresh(&self->barrier);
}

static inline void *bump(lull_run *run, unsigned size_class) {
    char *object = run->cursor;
    run->cursor += lull_class_bytes(size_class);
    return object;
}

static void *take_small(lull_thread *self, const request *wanted) {
    lull_allocator *allocator = &self->allocator;
    lull_run *row = lull_allocator_add_row(allocator, wanted->type);
    self->head.rows = allocator->rows;
    // With no rows in sight, every allocation comes here to be checked or counted.
    self->head.row_count = self->checked || self->heap->stress ? 0 : allocator->row_count;
    if (!row) return NULL;
    unsigned size_class = lull_size_class(wanted->size);
    // Sweep, if there is any to do, before touching new memory.
    bool may_grow = !lull_sweep_blocks_left(&self->heap->sweep);
    if (row[size_class].cursor == row[size_class].limit &&
        !lull_allocator_refill(allocator, wanted->type, size_class, may_grow)) {
        if (!may_grow) lull_assist(self);
        if (may_grow || !lull_allocator_refill(allocator, wanted->type, size_class, true)) return NULL;
    }
    return bump(&row[size_class], size_class);
}

static void *zero_large(void *large) {
    lull_large_zero(large);
    return NULL;
}

static void *take_large(lull_thread *self, const request *wanted) {
    lull_large large;
    if (!lull_large_reserve(&self->allocator, wanted->size, &large)) return NULL;
    if (wanted->size > NATIVE_ZEROING_BYTES)
        lull_call_native(self, zero_large, &large);
    else
        lull_large_zero(&large);
    LULL_RACE_WINDOW("large object zeroed");
    return lull_large_publish(&self->allocator, &large, wanted->type);
}

static void *take(lull_thread *self, const request *wanted) {
    return wanted->size <= LULL_SMALL_MAX_BYTES ? take_small(self, wanted) : take_large(self, wanted);
}

// Everybody waits, or they would fill the room as fast as the cycle makes it. Releases the heap's lock.
// False if such waits have been freeing so little that the program would only crawl on.
static bool suspend_all_until(lull_thread *self, uint64_t epoch) {
    lull_heap *heap = self->heap;
    int64_t start_ns = lull_now_ns();
    heap->control.awaited_at_limit = epoch;
    lull_control_suspend_until(heap, epoch);
    pthread_mutex_unlock(&heap->lock);
    lull_thread_await_cycle(self, epoch);
    lull_record_delay(self->track, LULL_DELAY_OVERFLOW, epoch, start_ns, lull_now_ns());

    pthread_mutex_lock(&heap->lock);
    bool worthwhile = heap->control.futile_cycles < FUTILE_CYCLES;
    pthread_mutex_unlock(&heap->lock);
    return worthwhile;
}

// They may make the room, even if they are only finishing their sweep.
static void *take_after_scheduled_cycles(lull_thread *self, const request *wanted) {
    const lull_epochs *epochs = &self->heap->control.epochs;
    pthread_mutex_lock(&self->heap->lock);
    if (epochs->scheduled == epochs->finished)
        pthread_mutex_unlock(&self->heap->lock);
    else if (!suspend_all_until(self, epochs->scheduled))
        return NULL;
    return take(self, wanted);
}

static bool collect_for_limit(lull_thread *self) {
    lull_heap *heap = self->heap;
    pthread_mutex_lock(&heap->lock);
    return suspend_all_until(self, lull_control_request(heap, (lull_request){true, LULL_BY_LIMIT}, false));
}

static bool has_company(const lull_thread *self) {
    pthread_mutex_lock(&self->heap->lock);
    bool company = self->heap->program_threads > (self->is_service ? 0 : 1);
    pthread_mutex_unlock(&self->heap->lock);
    return company;
}

// It tries again only if other threads may have taken the room, or finalizers have let go of objects. The ledger
// shows what a thread that has left took; one that is still attached may not have reported it.
static void *take_at_limit(lull_thread *self, const request *wanted) {
    lull_heap *heap = self->heap;
    lull_ledger *ledger = &heap->core.ledger;
    void *object = self->overdrew ? NULL : take_after_scheduled_cycles(self, wanted);
    if (object) return object;
    lull_counter_add(&ledger->promised_bytes, wanted->bytes);
    self->allocator.has_waited = true;
    for (int attempt = 0; !object && attempt < LIMIT_ATTEMPTS; attempt++) {
        lull_allocator_retire(&self->allocator);
        int64_t allocated_bytes = lull_counter(&ledger->allocated_bytes);
        int64_t finalized = lull_counter(&heap->finalizers.run_count);
        if (!collect_for_limit(self)) break;
        if (!self->overdrew) object = take(self, wanted);
        if (object) break;
        lull_finalizers_await_room(self);
        object = take(self, wanted);
        if (!has_company(self) && lull_counter(&ledger->allocated_bytes) == allocated_bytes &&
            lull_counter(&heap->finalizers.run_count) == finalized)
            break;
    }
    self->overdrew = false;
    self->allocator.has_waited = false;
    lull_counter_add(&ledger->promised_bytes, -wanted->bytes);
    if (object) return object;

    pthread_mutex_lock(&heap->lock);
    heap->control.futile_cycles = 0; // the program has been told
    pthread_mutex_unlock(&heap->lock);
    lull_fail(LULL_NO_MEMORY,
              "no room for %zu bytes after a full cycle: the heap holds %" PRId64 " of heap_limit_bytes=%" PRId64
              ", or the system refused memory",
              wanted->size, lull_counter(&ledger->footprint_bytes), lull_counter(&ledger->limit_bytes));
    return NULL;
}

static void start_stress_cycle(lull_thread *self) {
    lull_heap *heap = self->heap;
    self->allocations_until_stress = heap->stress;
    pthread_mutex_lock(&heap->lock);
    bool full = heap->control.epochs.scheduled % STRESS_FULL_PERIOD == 0;
    if (!heap->control.disabled) lull_control_request(heap, (lull_request){full, LULL_BY_HEAP}, false);
    pthread_mutex_unlock(&heap->lock);
}

__attribute__((noinline)) static void *allocate(lull_thread *self, lull_type type, size_t size) {
    lull_heap *heap = self->heap;
    lull_check_caller(self, "lull_alloc");
    request wanted = {lull_types_find(&heap->core.types, type), size, LULL_BLOCK_BYTES};
    if (!wanted.type) {
        lull_fail(LULL_INVALID, "type id %" PRIu32 ": accepted are types from lull_type_define on this heap", type.id);
        return NULL;
    }
    int64_t limit_bytes = lull_counter(&heap->core.ledger.limit_bytes);
    if (size > (size_t)limit_bytes) {
        lull_fail(LULL_NO_MEMORY, "size %zu: accepted is at most heap_limit_bytes=%" PRId64, size, limit_bytes);
        return NULL;
    }
    bool large = size > LULL_SMALL_MAX_BYTES;
    if (large) wanted.bytes = (int64_t)lull_round_up(size, LULL_BLOCK_BYTES);
    if (heap->stress && !--self->allocations_until_stress) start_stress_cycle(self);
    pay_dues(self, large ? wanted.bytes : 0);
    if (self->overdrew) self->overdrew = lull_ledger_is_overdrawn(&heap->core.ledger);
    void *object = self->overdrew ? NULL : take(self, &wanted);
    if (!object) object = take_at_limit(self, &wanted);
    if (object && self->verifier) lull_verifier_born(self->verifier, &self->newest, object);
    return object;
}

void *lull_alloc_slow(lull_thread *self, lull_type type, size_t size) {
    if (size <= LULL_SMALL_MAX_BYTES && type.id < self->head.row_count && !lull_poll_word(self)) {
        lull_allocator *allocator = &self->allocator;
        unsigned size_class = lull_size_class(size);
        lull_run *run = &self->head.rows[type.id][size_class];
        if (run->cursor != run->limit || (allocator->taken_bytes - self->paid_at_bytes < DUES_PERIOD_BYTES &&
                                          lull_allocator_next_hole(allocator, type, size_class)))
            return bump(run, size_class);
    }
    return allocate(self, type, size);
}
