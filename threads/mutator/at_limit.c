#include "threads/mutator/at_limit.h"

#include <inttypes.h>

#include "policy/hard_limit.h"
#include "threads/mutator/transitions.h"

static void await_cycles(lull_thread *self, bool new_cycle) {
    uint64_t epoch = lull_control_suspend_for_room(self->mutators->control, new_cycle);
    if (!epoch) return;
    LULL_STALL(LULL_DELAY_OVERFLOW, "limit", epoch);
    lull_thread_await_cycle(self, epoch);
}

// They free their records, and let go of their objects.
static void *await_finalizers(void *data) {
    const lull_mutators *mutators = data;
    LULL_STALL(LULL_DELAY_OVERFLOW, "limit", 0);
    lull_finalizer_queues_await_room(mutators->finalizer_queues, lull_control_epochs(mutators->control).finished);
    return NULL;
}

static void *take_after_full_cycles(lull_thread *self, const lull_wanted *wanted) {
    lull_mutators *mutators = self->mutators;
    const _Atomic int64_t *allocated = &self->allocator.memory->ledger.allocated_bytes;
    const _Atomic int64_t *finalized = &mutators->finalizer_queues->run_count;
    for (lull_limit_attempt attempt = {.number = 1};; attempt.number++) {
        lull_allocator_retire(&self->allocator);
        int64_t allocated_bytes = lull_counter(allocated), finalized_count = lull_counter(finalized);
        await_cycles(self, true);
        bool is_worthwhile = lull_control_room_is_worth_waiting(mutators->control);
        void *object = is_worthwhile && !self->overdrew ? lull_take(self, wanted) : NULL;
        if (object) return object;
        if (!self->is_service) lull_call_native(self, await_finalizers, mutators);
        if (!is_worthwhile && lull_counter(finalized) == finalized_count) return NULL;
        object = lull_take(self, wanted);
        if (object) return object;

        attempt.left_bytes = lull_control_room_left_bytes(mutators->control);
        attempt.wanted_bytes = wanted->bytes;
        attempt.others_attached = lull_control_threads(mutators->control) > (self->is_service ? 0 : 1);
        attempt.others_allocated = lull_counter(allocated) != allocated_bytes;
        attempt.finalizers_ran = lull_counter(finalized) != finalized_count;
        if (!lull_limit_tries_again(&attempt)) return NULL;
    }
}

void *lull_take_at_limit(lull_thread *self, const lull_wanted *wanted) {
    lull_ledger *ledger = &self->allocator.memory->ledger;
    // The cycles that are under way may make the room, even if they are only finishing their sweep.
    if (!self->overdrew) await_cycles(self, false);
    void *object =
        !self->overdrew && lull_control_room_is_worth_waiting(self->mutators->control) ? lull_take(self, wanted) : NULL;
    if (object) return object;

    int64_t promised_bytes = wanted->bytes + wanted->bytes / 12; // with its side bytes and tables
    lull_counter_add(&ledger->promised_bytes, promised_bytes);
    self->allocator.has_waited = true;
    object = take_after_full_cycles(self, wanted);
    self->overdrew = false;
    self->allocator.has_waited = false;
    lull_counter_add(&ledger->promised_bytes, -promised_bytes);
    if (object) return object;

    if (self->mutators->before_refusal) self->mutators->before_refusal(self);
    lull_control_room_refused(self->mutators->control);
    lull_fail(LULL_NO_MEMORY,
              "no room for %zu bytes after a full cycle: the heap holds %" PRId64 " of heap_limit_bytes=%" PRId64
              ", or the system refused memory",
              wanted->size, lull_ledger_footprint_bytes(ledger), lull_counter(&ledger->limit_bytes));
    return NULL;
}
