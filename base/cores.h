// The cores that Lull's own threads may use.
#ifndef LULL_BASE_CORES_H
#define LULL_BASE_CORES_H

#include <sched.h>

// Those of the calling thread and the main thread together. One core alone is a thread's own pinning, and then it
// is those that the operator last gave the process. Empty on a machine with more cores than a cpu_set_t.
cpu_set_t lull_cores_allowed(void);
unsigned lull_cores_count(void); // how many that is; at least 1

// The operator has moved the process to these.
void lull_cores_note(const cpu_set_t *cores);

// From Linux 6.12 on, a thread that wakes on the caller's core then waits less for it. Their shares stay the same.
void lull_prefer_short_slices(void);

#endif
