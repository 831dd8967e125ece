#include "threads/services/finalizer_thread.h"

#include "threads/mutator/attach.h"
#include "threads/mutator/finalizing.h"

#define NAME "lull-finalizer"

typedef enum { NOTHING_QUEUED, RAN, COULD_NOT_ATTACH } round_result;

typedef struct {
    lull_finalizer_queues *queues;
    lull_finalizer_round round;
    bool ran;
} running_round;

// Also runs if a finalizer ends the thread. The rest of the round then waits for the next cycle.
static void end_round(void *data) {
    const running_round *running = data;
    lull_finalizer_round_end(running->queues, &running->round, running->ran);
}

// It is attached only while it works, so that nothing left on its stack is a root.
static round_result run_round(lull_mutators *mutators) {
    running_round running = {.queues = mutators->finalizer_queues};
    if (!lull_finalizer_round_begin(running.queues, &running.round)) return NOTHING_QUEUED;
    lull_thread *self;
    pthread_cleanup_push(end_round, &running);
    if (lull_thread_attach(mutators, &(lull_thread_options){.name = NAME}, true, &self) == LULL_OK) {
        lull_finalize(self, &running.queues->background, running.round.count);
        lull_detach(self);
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

void lull_finalizer_thread_stop(lull_finalizer_thread *thread) {
    lull_finalizer_queues_close(thread->mutators->finalizer_queues);
    lull_service_stop(&thread->service);
    if (run_round(thread->mutators) == COULD_NOT_ATTACH)
        lull_warn("lull_heap_destroy drops queued finalizers: %s", lull_last_error());
}
