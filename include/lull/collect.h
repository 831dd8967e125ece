/* Collection. Cycles are numbered by epoch, from 1. */
#ifndef LULL_COLLECT_H
#define LULL_COLLECT_H

#include "base.h"

LULL_BEGIN_API

uint64_t lull_schedule(lull_heap *heap); /* asks for a full cycle that starts after this call */
/* Until that cycle is swept and, unless called from a finalizer, its background finalizers have run.
 * An epoch that nobody asked for returns at once. */
void lull_wait(lull_thread *self, uint64_t epoch);
uint64_t lull_collect(lull_thread *self);       /* lull_schedule, then lull_wait */
uint64_t lull_collect_young(lull_thread *self); /* likewise; a full cycle when generational=off */
/* One count per heap. lull_disable waits out any requested or running cycle. Then the target and timer
 * start no cycle and suspend no thread; explicit requests and the hard limit still collect. */
void lull_disable(lull_thread *self);
void lull_enable(lull_thread *self);
/* Runs the checks of verify=on now, and aborts at a fault. It collects nothing. LULL_WRONG_STATE without that setting.
 */
lull_result lull_verify(lull_thread *self);
void lull_trim(lull_thread *self); /* gives free memory back now; idle memory goes back by itself */

LULL_END_API

#endif
