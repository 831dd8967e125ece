// The check between rounds, when only the main thread is attached: after one full cycle, exactly what the
// model reaches is intact, and all the rest is cleared and finalized. Once no finalizer runs, it is freed too.
#ifndef LULL_STRESS_DRIVER_AUDIT_H
#define LULL_STRESS_DRIVER_AUDIT_H

#include "stress/driver/mutator.h"

// Takes over a list of records, from any thread.
void audit_adopt(record *list);
void audit(mutator *main);

// For a shape's reach. object may be NULL.
void model_reach(record *object);

#endif
