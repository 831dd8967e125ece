// Attaching and detaching threads, however they end.
#ifndef LULL_THREADS_MUTATOR_ATTACH_H
#define LULL_THREADS_MUTATOR_ATTACH_H

#include "threads/mutator/mutators.h"

lull_result lull_thread_attach(lull_mutators *mutators, const lull_thread_options *options, bool is_service,
                               lull_thread **out);

// Frees a thread that is in no world and holds no part of the heap.
void lull_thread_free(lull_thread *thread);

// The pthread key that detaches exiting threads exists while some heap does, so unloading the library leaves none.
lull_result lull_exit_key_retain(void);
void lull_exit_key_release(void);

#endif
