// Attaching and detaching threads.
#ifndef LULL_THREADS_MUTATOR_ATTACH_H
#define LULL_THREADS_MUTATOR_ATTACH_H

#include "threads/mutator/mutators.h"

lull_result lull_thread_attach(lull_mutators *mutators, const lull_thread_options *options, bool is_service,
                               lull_thread **out);

#endif
