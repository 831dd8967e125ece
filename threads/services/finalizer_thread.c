#include "threads/services/finalizer_thread.h"

#include "threads/mutator/attach.h"
#include "threads/mutator/finalizing.h"

#define NAME "lull-finalizer"

typedef enum { NOTHING_QUEUED, RAN, COULD_NOT_ATTACH } round_result;

typedef struct {
    lull_finalizer_queues *queues;
    lull_thread *self;
    lull_finalizer_round round;
    bool ran;
} running_round;

// Also runs if a finalizer ends the thread. The rest of the round then waits for the next cycle.
static void end_round(void *data) {
    const running_round *running = data;
    while (running->self && !running->ran && lull_attached)
        lull_detach(running->self); // nothing waits for its destructors
    lull_finalizer_round_end(running->queues, &running->round, running->ran);
}

// It is attached only while it works, so that nothing left on its stack is a root.
static round_result run_round(lull_mutators *mutators) {
    running_round running = {.queues = mutators->finalizer_queues};
    if (!lull_finalizer_round_begin(running.queues, &running.round)) return NOTHING_QUEUED;
    pthread_cleanup_push(end_round, &running);
    if (lull_thread_attach(mutators, &(lull_thread_options){.name = NAME}, true, &running.self) == LULL_OK) {
        lull_finalize(running.self, &running.queues->background, running.round.count);
        lull_detach(running.self);
        running.ran = true;
    }
    pthread_cleanup_pop(true);
    return running.ran ? RAN : COULD_NOT_ATTACH;
}

// After a failure it tries again at the next cycle.
static int64_t step(void *data) {
    const lull_finalizer_thread *thread = data;
    return run_round(thread->mutators) == RAN ? LULL_AT_ONCE : LULL_NEVER;
}

void lull_finalizer_thread_init(lull_finalizer_thread *thread, lull_mutators *mutators) {
    thread->mutators = mutators;
    lull_service_init(&thread->service, NAME, step, thread);
    thread->service.may_fork = true;
}

static void run_last_round(lull_mutators *mutators) {
    if (run_round(mutators) == COULD_NOT_ATTACH)
        lull_warn("lull_heap_destroy drops queued finalizers: %s", lull_last_error());
}

// Nothing starts a cycle now but a finalizer.
static void queue_those_that_remain(lull_mutators *mutators) {
    lull_finalizer_queues *queues = mutators->finalizer_queues;
    uint64_t epoch = lull_control_epochs(mutators->control).scheduled;
    lull_control_await(mutators->control, epoch);
    lull_finalizer_queues_await_hand_over(queues, epoch);
    CDS_LIST_HEAD(remaining);
    lull_finalizer_table_choose(mutators->finalizer_table, true, &remaining);
    lull_remset_lose(&mutators->marking->remset); // their objects may be young
    lull_batches_sort(&remaining);
    lull_finalizer_queues_hand_over(queues, epoch, &remaining);
}

void lull_finalizer_thread_stop(lull_finalizer_thread *thread) {
    lull_finalizer_queues_close(thread->mutators->finalizer_queues);
    lull_service_stop(&thread->service);
    run_last_round(thread->mutators);
    if (!lull_flag(&thread->mutators->finalizer_table->runs_at_destroy)) return;
    queue_those_that_remain(thread->mutators);
    run_last_round(thread->mutators);
}
