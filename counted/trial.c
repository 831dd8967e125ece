// RC-EDGES: while a walked object is on trial, its references are missing from their targets' counts, unless
// those are LULL_RC_NEVER_WALKED. Rescuing it puts them back.
//
// Each walk is breadth first, with the list that it builds as its queue. A rescue takes the links of the list
// that it thins out, so what remains is gathered again from the roots: whatever leads to garbage is garbage.
#include "counted/trial.h"

enum { SLOTS_PER_OBJECT = 8 }; // reading this many slots costs about what visiting an object does

typedef struct {
    lull_rc_list list;
    lull_rc_head **end;     // the link that the next object goes into
    lull_rc_head **pending; // the link to the first object not yet scanned

    // For subtracting only:
    lull_rc_roots *roots;
    unsigned boundary; // objects with one of these flags are not walked
    uint64_t outside;  // references to the listed objects from elsewhere
    bool met_old;      // some reference to an old object was subtracted
    bool owes_release; // some reference needs a real release, which would do more than subtract
} walk;

static inline void begin(walk *w) { *w = (walk){.end = &w->list.first, .pending = &w->list.first}; }

static inline void append(walk *w, lull_rc_head *head) {
    w->list.count++;
    w->list.flags |= head->flags;
    head->next = NULL;
    *w->end = head;
    w->end = &head->next;
}

__attribute__((always_inline)) static inline void scan_pending(walk *w, lull_rc_visitor *visit_edge) {
    for (lull_rc_head *head = *w->pending; head; head = head->next) lull_rc_each_child(head, visit_edge, w);
    w->pending = w->end;
}

__attribute__((always_inline)) static inline void each_root(lull_rc *space, bool deferred_too, lull_rc_visitor *visit,
                                                            walk *w) {
    for (size_t slot = 1, top = space->roots.top; slot < top; slot++) {
        lull_rc_head *head = lull_rc_roots_at(&space->roots, slot);
        if (head) visit(w, head);
    }
    if (!deferred_too || !space->roots.deferred) return;
    lull_rc_block *block;
    cds_list_for_each_entry (block, &space->cells.blocks, all) {
        if (block->deferred) lull_rc_block_each(block, LULL_RC_DEFERRED, visit, w);
    }
}

// ---- Subtracting ----

static inline void put_on_trial(walk *w, lull_rc_head *head) {
    lull_rc_set_flags(head, LULL_RC_ON_TRIAL);
    w->outside += head->count;
    append(w, head);
}

static inline void subtract(lull_rc_head *head) {
    if (LULL_RARELY(!head->count)) lull_rc_misuse("double release: more slots hold an object than it counts", head);
    head->count--;
}

// A reference to an old object is released in advance, so that garbage which points at old data need not be
// scanned again. The object becomes a root even if the holder proves live: the two may be in one dead cycle, whose
// young roots this run is about to drop (RC-ROOTED).
static inline void meet_boundary(walk *w, lull_rc_head *head) {
    if (head->flags & LULL_RC_NEVER_WALKED) {
        if (head->flags & LULL_RC_DEAD) lull_rc_misuse("double release: a slot still holds a freed object", head);
        w->owes_release = true;
        return;
    }
    subtract(head);
    w->met_old = true;
    if (LULL_RARELY(!head->count)) w->owes_release = true;
    if (!(head->flags & LULL_RC_ANY_ROOT)) lull_rc_roots_defer(w->roots, head);
}

static inline void subtract_edge(void *state, lull_rc_head *head) {
    walk *w = state;
    if (head->flags & w->boundary) {
        meet_boundary(w, head);
        return;
    }
    if (!(head->flags & LULL_RC_ON_TRIAL)) put_on_trial(w, head);
    subtract(head);
    w->outside--;
}

__attribute__((always_inline)) static inline void subtract_from(void *state, lull_rc_head *root) {
    walk *w = state;
    if (root->flags & LULL_RC_ON_TRIAL) return;
    if (LULL_RARELY(root->flags & w->boundary)) {
        // It is old, or it is dead and waits for its fields' release.
        lull_rc_clear_flags(root, LULL_RC_BUFFERED);
        if (!(root->flags & LULL_RC_DEAD)) lull_rc_roots_defer(w->roots, root);
        return;
    }
    put_on_trial(w, root);
    scan_pending(w, subtract_edge);
}

static uint64_t sum_of_counts(lull_rc_list list) {
    uint64_t sum = 0;
    for (const lull_rc_head *head = list.first; head; head = head->next) sum += head->count;
    return sum;
}

// ---- Rescuing ----

static inline void acquit(walk *w, lull_rc_head *head) {
    lull_rc_clear_flags(head, LULL_RC_ON_TRIAL);
    append(w, head);
}

static inline void restore_edge(void *state __attribute__((unused)), lull_rc_head *head) {
    if (!(head->flags & LULL_RC_NEVER_WALKED)) head->count++;
}

static inline void rescue_edge(void *state, lull_rc_head *head) {
    restore_edge(state, head);
    if (head->flags & LULL_RC_ON_TRIAL) acquit(state, head);
}

static bool is_held(const lull_rc_head *head) { return head->count > 0; }
static bool owes_destructor(const lull_rc_head *head) { return head->flags & LULL_RC_OWES_DESTRUCTOR; }

// Lists, and takes off trial, the objects that are needed. This spoils the list of those on trial.
static inline void begin_rescue(walk *w, lull_rc_list on_trial, bool (*is_needed)(const lull_rc_head *)) {
    begin(w);
    for (lull_rc_head *head = on_trial.first, *next; head; head = next) {
        next = head->next;
        lull_rc_clear_flags(head, LULL_RC_GATHERED);
        if (is_needed(head)) acquit(w, head);
    }
}

static void rescue_live(lull_rc *space, lull_rc_verdict *verdict) {
    unsigned age = space->policy.generational ? LULL_RC_OLD : 0;
    walk w;
    size_t weight = 0;
    begin_rescue(&w, verdict->garbage, is_held);
    for (lull_rc_head *head = w.list.first; head; head = head->next) {
        lull_rc_roots_undefer(&space->roots, head);
        lull_rc_clear_flags(head, LULL_RC_BUFFERED);
        lull_rc_set_flags(head, age);
        weight += 1 + lull_rc_each_child(head, rescue_edge, &w) / SLOTS_PER_OBJECT;
    }
    verdict->live = w.list.count;
    verdict->live_weight = weight;
}

static lull_rc_list spare_for_destructors(lull_rc_list garbage) {
    walk w;
    begin_rescue(&w, garbage, owes_destructor);
    scan_pending(&w, rescue_edge);
    return w.list;
}

// ---- Gathering ----

static inline void gather_edge(void *state, lull_rc_head *head) {
    if ((head->flags & (LULL_RC_ON_TRIAL | LULL_RC_GATHERED)) != LULL_RC_ON_TRIAL) return;
    lull_rc_set_flags(head, LULL_RC_GATHERED);
    append(state, head);
}

static inline void gather_from(void *state, lull_rc_head *root) {
    gather_edge(state, root);
    scan_pending(state, gather_edge);
}

// Lists the objects that are still on trial, of which there are count.
static lull_rc_list gather(lull_rc *space, bool full_run, size_t count) {
    walk w;
    begin(&w);
    if (count) each_root(space, full_run, gather_from, &w);
    LULL_ASSERT_RULE("RC-ROOTED", w.list.count == count);
    return w.list;
}

// ---- The trial ----

lull_rc_verdict lull_rc_try_roots(lull_rc *space, bool full_run) {
    if (space->roots.hole) lull_rc_roots_compact(&space->roots, LULL_RC_BUFFERED);
    walk w;
    begin(&w);
    w.roots = &space->roots;
    w.boundary = full_run ? LULL_RC_NEVER_WALKED : LULL_RC_NEVER_WALKED | LULL_RC_OLD;
    each_root(space, full_run, subtract_from, &w);
    LULL_ASSERT_RULE("RC-EDGES", sum_of_counts(w.list) == w.outside);

    lull_rc_verdict verdict = {.garbage = w.list};
    if (w.outside) {
        rescue_live(space, &verdict);
        verdict.garbage = gather(space, full_run, verdict.garbage.count - verdict.live);
    }
    LULL_ASSERT_RULE("RC-EDGES", !sum_of_counts(verdict.garbage));
    if (verdict.garbage.flags & LULL_RC_OWES_DESTRUCTOR) {
        lull_rc_roots_compact(&space->roots, LULL_RC_ON_TRIAL);
        verdict.spared = spare_for_destructors(verdict.garbage);
        verdict.garbage = gather(space, full_run, verdict.garbage.count - verdict.spared.count);
    }
    bool rescued = verdict.live || verdict.spared.count;
    verdict.owes_release = rescued || w.owes_release;
    if (rescued || (w.owes_release && w.met_old))
        for (lull_rc_head *head = verdict.garbage.first; head; head = head->next)
            lull_rc_each_child(head, restore_edge, NULL);
    return verdict;
}
