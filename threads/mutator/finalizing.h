// A thread's finalizer calls: registering them, and running those that are queued.
#ifndef LULL_THREADS_MUTATOR_FINALIZING_H
#define LULL_THREADS_MUTATOR_FINALIZING_H

#include "threads/mutator/mutators.h"

// Runs and frees the first count records, polling after each. The caller is the queue's consumer.
void lull_finalize(lull_thread *self, lull_record_queue *queue, size_t count);

#endif
