// This file is compiled with -fexceptions, so its cleanups also run when a finalizer throws or its thread ends.
#include "threads/mutator/finalizing.h"

#include "base/race_window.h"
#include "threads/mutator/chains.h"
#include "threads/mutator/pressure.h"

enum { KNOWN_FLAGS = LULL_BATCH_KIND | LULL_FINALIZE_WITH_OBJECT | LULL_FINALIZE_TRACE_DATA };

lull_result lull_finalizer_add(lull_thread *self, void *object, lull_finalizer fn, void *data, unsigned flags) {
    lull_check_caller(self, __func__);
    if (!fn) return lull_fail(LULL_INVALID, "finalizer function is NULL");
    if (flags & ~(unsigned)KNOWN_FLAGS)
        return lull_fail(LULL_INVALID, "finalizer flags 0x%x: accepted are the LULL_FINALIZE_ flags of finalizers.h",
                         flags);
    size_t offset = lull_arena_resolve(&self->allocator.memory->arena, (uintptr_t)object);
    if (offset == LULL_NO_OBJECT)
        return lull_fail(LULL_INVALID, "finalizer object %p is not an object of this heap", object);
    lull_result result = lull_finalizer_table_add(self->mutators->finalizer_table, &self->batches, &self->kept_handles,
                                                  &self->barrier, offset, fn, data, flags);
    lull_thread_note_overdraft(self);
    lull_pressure_note_finalizer(self);
    return result;
}

size_t lull_finalizer_cancel(lull_thread *self, void *object) {
    lull_check_caller(self, __func__);
    size_t offset = lull_arena_resolve(&self->allocator.memory->arena, (uintptr_t)object);
    if (offset == LULL_NO_OBJECT) return 0;
    return lull_finalizer_table_cancel(self->mutators->finalizer_table, &self->kept_handles, &self->barrier, offset);
}

typedef struct {
    lull_thread *self;
    lull_finalizer_record record;
} running_finalizer;

static void end_finalizer(const running_finalizer *running) {
    lull_thread *self = running->self;
    self->finalizing = false;
    LULL_RACE_WINDOW("finalizer run");
    lull_record_let_go(&running->record, &self->kept_handles, &self->barrier);
    lull_counter_add(&self->mutators->finalizer_queues->run_count, 1);
}

static void run_first(lull_thread *self, lull_record_queue *queue) {
    bool has_survived = lull_record_queue_first(queue)->flags & LULL_BATCH_SURVIVED;
    __attribute__((cleanup(end_finalizer)))
    running_finalizer running = {self, lull_record_queue_take(queue, &self->allocator.memory->ledger)};
    const lull_finalizer_record *record = &running.record;
    self->finalizing = true;
    lull_chain_signs signs = lull_chains_before(self);
    record->fn(self, record->kept_object ? lull_load(&record->kept_object->word) : NULL, record->data);
    lull_chains_after(self, signs, has_survived);
}

// Returns how many ran. A batch never spans two cycles' finalizers.
static size_t run_some(lull_thread *self, lull_record_queue *queue, size_t most, bool as_batch) {
    int64_t start_ns = lull_now_ns();
    uint32_t epoch = lull_record_queue_first(queue)->epoch;
    size_t count = 0;
    for (; count < most && (!as_batch || lull_record_queue_first(queue)->epoch == epoch); count++) {
        run_first(self, queue);
        lull_safepoint(self);
    }
    lull_counter_add(&self->mutators->finalizer_queues->run_ns, lull_now_ns() - start_ns);
    return count;
}

void lull_finalize(lull_thread *self, lull_record_queue *queue, size_t count) { run_some(self, queue, count, false); }

lull_result lull_finalizers_designate(lull_thread *self) {
    lull_check_caller(self, __func__);
    if (self->is_service) return lull_fail(LULL_WRONG_STATE, "the background finalizer thread cannot be designated");
    lull_result result = lull_finalizer_queues_designate(self->mutators->finalizer_queues, self->member.name,
                                                         &self->head.finalizers_due);
    self->designated |= result == LULL_OK;
    return result;
}

static size_t run_batches(lull_thread *self, lull_record_queue *queue, const lull_finalizer_task *task) {
    size_t count = 0;
    do count += run_some(self, queue, lull_least(task->batch_size, lull_record_queue_length(queue)), true);
    while (lull_now_ns() <= task->deadline_ns && lull_record_queue_length(queue));
    return count;
}

typedef struct {
    lull_finalizer_queues *queues;
    const lull_finalizer_task *task;
} running_task;

static void end_task(const running_task *running) { lull_finalizer_task_end(running->queues, running->task); }

static size_t run_task(lull_thread *self, lull_finalizer_task task) {
    lull_finalizer_queues *queues = self->mutators->finalizer_queues;
    lull_safepoint(self);
    if (!self->designated || self->finalizing || !lull_finalizer_task_begin(queues, &task)) return 0;
    __attribute__((cleanup(end_task), unused)) running_task running = {queues, &task};
    LULL_STALL(LULL_DELAY_FINALIZE, task.drains ? "lull_finalizers_drain" : "lull_finalizers_run", 0);
    return task.drains ? run_some(self, &queues->main, lull_record_queue_length(&queues->main), false)
                       : run_batches(self, &queues->main, &task);
}

size_t lull_finalizers_run(lull_thread *self) {
    lull_check_caller(self, __func__);
    return run_task(self, (lull_finalizer_task){.drains = false});
}

static size_t drain(lull_thread *self) { return run_task(self, (lull_finalizer_task){.drains = true}); }

size_t lull_finalizers_drain(lull_thread *self) {
    lull_check_caller(self, __func__);
    int64_t links = lull_chains_links(self, false);
    size_t count = drain(self);
    if (count &&
        atomic_exchange_explicit(&self->mutators->finalizer_queues->was_collected, false, memory_order_relaxed))
        count += lull_chains_follow(self, links, drain);
    return count;
}
