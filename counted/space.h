// A counted space. One thread at a time uses it, so nothing in it has a guard.
#ifndef LULL_COUNTED_SPACE_H
#define LULL_COUNTED_SPACE_H

#include "counted/bridge.h"
#include "counted/cells.h"
#include "counted/policy.h"
#include "counted/roots.h"

// The releases that dead objects still owe to their fields.
typedef struct {
    uintptr_t *stack; // each entry is a head to release or, with 1 added, a dead head to free
    size_t height, capacity;
    unsigned depth;          // calls that are disposing of objects, one inside another
    lull_rc_head *postponed; // pinned objects whose last release came too deep
} lull_rc_disposal;

struct lull_rc {
    lull_rc_space_head head;
    lull_rc_roots roots;
    size_t condemned; // garbage of the current run, which PHP counts among its roots until it is freed
    lull_rc_policy policy;
    lull_rc_disposal disposal;
    lull_rc_budget budget;
    lull_rc_bridge *bridge; // NULL until it is first linked with a heap
    bool enabled, running;
    uint64_t runs, full_runs, collected, walked;
    int64_t created_ns, collector_ns, destructor_ns, free_ns;
    lull_rc_cells cells;
};

static inline size_t lull_rc_root_count(const lull_rc *space) { return space->roots.count + space->condemned; }

// An overgrown space owes a run. Allocation must not make it, since a program may hold borrowed references across that.
// So it waits for a release that could leave a dead cycle, and until then even those of possible roots come out of
// line.
static inline bool lull_rc_is_overgrown(const lull_rc *space) { return space->head.unnoticed == LULL_RC_NEVER_ROOT; }

static inline void lull_rc_heed_growth(lull_rc *space) {
    bool is_overgrown = space->enabled && lull_rc_policy_is_overgrown(&space->policy, space->cells.used_bytes);
    space->head.unnoticed = is_overgrown ? LULL_RC_NEVER_ROOT : LULL_RC_NEVER_ROOT | LULL_RC_ANY_ROOT;
}

#endif
