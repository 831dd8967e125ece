#include "threads/services/finalizer_thread.h"

#include "threads/mutator/attach.h"
#include "threads/mutator/finalizing.h"

#define NAME "lull-finalizer"

typedef enum { NOTHING_QUEUED, RAN, COULD_NOT_ATTACH } round_result;

// It is attached only while it works, so that nothing left on its stack is a root.
static round_result run_round(lull_mutators *mutators) {
    lull_finalizer_queues *queues = mutators->finalizer_queues;
    lull_finalizer_round round;
    if (!lull_finalizer_round_begin(queues, &round)) return NOTHING_QUEUED;
    lull_thread *self;
    bool attached = lull_thread_attach(mutators, &(lull_thread_options){.name = NAME}, true, &self) == LULL_OK;
    if (attached) {
        lull_finalize(self, &queues->background, round.count);
        lull_detach(self);
    }
    lull_finalizer_round_end(queues, &round, attached);
    return attached ? RAN : COULD_NOT_ATTACH;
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
