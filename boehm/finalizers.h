// Finalizers in Boehm's orders. They run on the program's own threads, as it allocates or when it asks.
#ifndef LULL_BOEHM_FINALIZERS_H
#define LULL_BOEHM_FINALIZERS_H

#include "threads/collector/crew.h"

// These three are for a leader. The first shows what finalizers keep alive. The second follows marking: it chooses
// those that are due, and marks what they need. The third follows the stop.
void boehm_finalizers_visit(lull_tracer *tracer);
void boehm_finalizers_choose(lull_crew *crew);
void boehm_finalizers_report(void);

// For a thread that is outside Lull: runs those that are due, or tells the program of them.
void boehm_finalizers_heed(void);

// Whether so many have been registered, or so many descriptors are open, that dead objects may be holding much outside
// the heap. Asking resets it.
bool boehm_finalizers_want_a_cycle(void);

// How many bytes of allocation would pay for the next cycle. Any thread may say.
void boehm_finalizers_note_room(int64_t bytes);

#endif
