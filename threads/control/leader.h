// A led heap serves a program that has no barrier and never polls. A thread of the program that needs a cycle leads
// it: it stops the others and marks, so the program's hooks run where it expects them. The collector only sweeps.
#ifndef LULL_THREADS_CONTROL_LEADER_H
#define LULL_THREADS_CONTROL_LEADER_H

#include "core/marking/roots.h"

struct lull_crew;

typedef struct {
    // For a native thread that would otherwise wait for the collector. It takes the program's locks, and makes the two
    // calls of api/leading.h.
    void (*lead)(void);

    // These two run with the world stopped. The first shows all the roots. The second follows marking, and may mark
    // more.
    void (*visit_roots)(lull_root_visitor *visitor);
    void (*settle)(struct lull_crew *crew);

    // What a cycle over that much will cost, as the bytes that may be allocated to pay for it. leaf_bytes of it have no
    // slots. Any thread may ask.
    int64_t (*work_bytes)(int64_t live_bytes, int64_t leaf_bytes);
} lull_leader;

#endif
