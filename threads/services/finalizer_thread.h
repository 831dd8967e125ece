// The thread that runs the background finalizers. It starts when the first of them is due.
#ifndef LULL_THREADS_SERVICES_FINALIZER_THREAD_H
#define LULL_THREADS_SERVICES_FINALIZER_THREAD_H

#include "threads/mutator/mutators.h"

typedef struct {
    lull_service service;
    lull_mutators *mutators; // fixed
} lull_finalizer_thread;

void lull_finalizer_thread_init(lull_finalizer_thread *thread, lull_mutators *mutators);

// Runs what is queued, on the caller if need be, and ends the thread. The collector must still be running.
void lull_finalizer_thread_stop(lull_finalizer_thread *thread);

#endif
