#include "counted/collect.h"

#include "base/clock.h"
#include "counted/trial.h"
#include "counted/weak.h"
#include "stats/track.h"

// Leaves in the buffer just the objects that owe destructors: first those that were roots, in their order.
static void buffer_doomed(lull_rc_roots *roots, lull_rc_list spared) {
    lull_rc_head *newcomers = NULL, **end = &newcomers;
    for (lull_rc_head *head = spared.first; head; head = head->next) {
        lull_rc_roots_undefer(roots, head);
        if (!(head->flags & LULL_RC_OWES_DESTRUCTOR)) {
            lull_rc_clear_flags(head, LULL_RC_BUFFERED);
            continue;
        }
        lull_rc_set_flags(head, LULL_RC_DOOMED);
        if (head->flags & LULL_RC_BUFFERED) continue;
        *end = head;
        end = &head->next;
    }
    *end = NULL;
    lull_rc_roots_retain(roots, LULL_RC_DOOMED);
    for (lull_rc_head *head = newcomers, *next; head; head = next) {
        next = head->next;
        lull_rc_roots_add(roots, head);
        // With no memory for its slot, it waits for a later run.
        if (head->flags & LULL_RC_DEFERRED) lull_rc_clear_flags(head, LULL_RC_DOOMED);
    }
}

// Clears the weak references to the garbage before any destructor runs, since only they could lead one to it.
static void isolate(lull_rc *space, lull_rc_list garbage) {
    if (!(garbage.flags & (LULL_RC_HAS_WEAK | LULL_RC_DEFERRED | LULL_RC_IS_HANDLE))) return;
    for (lull_rc_head *head = garbage.first; head; head = head->next) {
        lull_rc_weak_sever(head);
        lull_rc_bridge_sever(space->bridge, head);
        lull_rc_roots_undefer(&space->roots, head);
    }
}

static void run_destructors(lull_rc *space) {
    for (size_t slot = 1, top = space->roots.top; slot < top; slot++) {
        lull_rc_head *head = lull_rc_roots_at(&space->roots, slot);
        if (!head || !(head->flags & LULL_RC_DOOMED)) continue;
        lull_rc_retain(lull_rc_object(head));
        lull_rc_destruct(space, head);
        head->count--; // even at zero it stays a root, for the next run to free and count
    }
}

static inline void release_unless_garbage(void *space, lull_rc_head *child) {
    if (!(child->flags & LULL_RC_ON_TRIAL)) lull_rc_release(space, lull_rc_object(child));
}

static void free_garbage(lull_rc *space, const lull_rc_verdict *verdict) {
    if (verdict->owes_release)
        for (lull_rc_head *head = verdict->garbage.first; head; head = head->next)
            lull_rc_each_child(head, release_unless_garbage, space);
    for (lull_rc_head *head = verdict->garbage.first, *next; head; head = next) {
        next = head->next;
        lull_rc_cells_free(&space->cells, head);
    }
}

// Returns whether it called destructors.
static bool run(lull_rc *space, lull_rc_effort *effort) {
    int64_t start_ns = lull_now_ns();
    size_t roots = space->roots.count;
    space->running = true;
    space->runs++;
    space->full_runs += effort->full;

    lull_rc_verdict verdict = lull_rc_try_roots(space, effort->full);
    size_t dead = verdict.spared.count + verdict.garbage.count;
    lull_rc_policy_fit(&space->policy, dead); // PHP buffers every dead object, so its buffer size grows to fit them
    isolate(space, verdict.garbage);
    if (verdict.spared.count)
        buffer_doomed(&space->roots, verdict.spared);
    else
        lull_rc_roots_reset(&space->roots);
    space->condemned = verdict.garbage.count;

    int64_t judged_ns = lull_now_ns(), destructed_ns = judged_ns;
    if (verdict.spared.count) {
        run_destructors(space);
        destructed_ns = lull_now_ns();
    }
    free_garbage(space, &verdict);
    int64_t freed_ns = lull_now_ns();

    space->condemned = 0;
    lull_rc_roots_shrink(&space->roots);
    effort->work += roots > dead ? roots : dead;
    // A second full run may meet the same survivors, or none of them.
    if (!effort->full)
        effort->survivors += verdict.live_weight;
    else if (verdict.live_weight > effort->survivors)
        effort->survivors = verdict.live_weight;
    space->collected += verdict.garbage.count;
    space->walked += verdict.live + dead;
    space->destructor_ns += destructed_ns - judged_ns;
    space->free_ns += freed_ns - destructed_ns;
    space->collector_ns += lull_now_ns() - start_ns;
    space->running = false;
    return verdict.spared.count > 0;
}

static bool can_run(const lull_rc *space, bool full_run) {
    if (space->running || space->policy.full) return false;
    return space->roots.count || (full_run && space->roots.deferred);
}

static uint64_t collect(lull_rc *space, bool full_run) {
    if (!can_run(space, full_run)) return 0;
    LULL_STALL(LULL_DELAY_COUNTED, full_run ? "a full run" : "a run", 0);
    uint64_t before = space->collected;
    lull_rc_effort effort = {.full = full_run};
    if (run(space, &effort) && can_run(space, full_run)) run(space, &effort);
    lull_rc_policy_end_collection(&space->policy, &effort, space->roots.count, space->cells.used_bytes);
    lull_rc_heed_growth(space);
    return space->collected - before;
}

uint64_t lull_rc_collect_cycles(lull_rc *space) { return collect(space, true); }

void lull_rc_collect_automatically(lull_rc *space, bool at_threshold) {
    lull_rc_heed_growth(space); // counting may have freed enough since
    bool is_overgrown = lull_rc_is_overgrown(space);
    if (!at_threshold && !is_overgrown) return;
    uint64_t collected = collect(space, is_overgrown || lull_rc_policy_wants_full_run(&space->policy));
    if (at_threshold) lull_rc_policy_adjust(&space->policy, collected, space->roots.count);
}
