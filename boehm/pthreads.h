// The wrappers of the thread library.
#ifndef LULL_BOEHM_PTHREADS_H
#define LULL_BOEHM_PTHREADS_H

#include "core/memory/layout.h"

// Shows what threads were given and have returned. Needs the allocation lock.
void boehm_pthreads_visit(lull_tracer *tracer);

#endif
