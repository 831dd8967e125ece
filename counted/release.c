// Dead objects release their fields depth first and in order, as PHP's recursion does, but from a stack in
// the heap. Calls nest only through destructors, runs, or when that stack cannot grow; past MAX_DEPTH an object
// waits on a list for the call around it. So disposal needs neither memory nor a deep C stack.
#include "counted/release.h"

#include "counted/collect.h"
#include "counted/weak.h"

enum {
    // Each level takes a few hundred bytes of C stack beside its destructor's frame, so these fit a small stack.
    MAX_DEPTH = 64,
    // A stack of this many entries takes 8 KiB, and is kept between calls. A larger one is returned once it is empty.
    LEAST_STACK = 1024,
    FREE_TAG = 1, // added to an entry that is a head to free, rather than one to release
};

void lull_rc_pin(lull_rc *space, lull_rc_head *head, lull_rc_head *next) {
    lull_rc_roots_remove(&space->roots, head);
    lull_rc_set_flags(head, LULL_RC_PINNED);
    head->next = next;
}

// ---- Possible roots ----

// Returns whether the run left the candidate with no reference.
__attribute__((noinline)) static bool buffer_past_threshold(lull_rc *space, lull_rc_head *head) {
    if (space->policy.is_protected) return false;
    if (space->enabled && !space->running) {
        head->count++;
        lull_rc_collect_automatically(space);
        if (--head->count == 0) return true;
        if (head->flags & LULL_RC_ANY_ROOT) return false;
    }
    if (lull_rc_policy_fit(&space->policy, lull_rc_root_count(space) + 1)) lull_rc_roots_add(&space->roots, head);
    return false;
}

// Gives up one reference. Returns whether that leaves the object dead.
static inline bool drop_reference(lull_rc *space, lull_rc_head *head) {
    if (LULL_RARELY(!head->count || head->flags & LULL_RC_DEAD)) lull_rc_misuse("double release", head);
    if (--head->count == 0) return true;
    if (head->flags & LULL_RC_HEAD_NO_CANDIDATE) return false;
    if (LULL_RARELY(lull_rc_root_count(space) >= space->policy.room)) return buffer_past_threshold(space, head);
    lull_rc_roots_add(&space->roots, head);
    return false;
}

// ---- Disposal ----

static bool grow_stack(lull_rc *space) {
    lull_rc_disposal *disposal = &space->disposal;
    size_t capacity = disposal->capacity ? disposal->capacity * 2 : LEAST_STACK;
    uintptr_t *stack = lull_rc_budget_resize(&space->budget, disposal->stack, disposal->capacity * sizeof *stack,
                                             capacity * sizeof *stack);
    if (!stack) return false;
    disposal->stack = stack;
    disposal->capacity = capacity;
    return true;
}

void lull_rc_disposal_destroy(lull_rc *space) {
    lull_rc_disposal *disposal = &space->disposal;
    lull_rc_budget_return(&space->budget, disposal->stack, disposal->capacity * sizeof *disposal->stack);
    *disposal = (lull_rc_disposal){0};
}

typedef struct {
    lull_rc *space;
    bool failed;
} pusher;

static inline void push(pusher *to, uintptr_t entry) {
    lull_rc_disposal *disposal = &to->space->disposal;
    if (LULL_RARELY(disposal->height == disposal->capacity) && (to->failed || !grow_stack(to->space)))
        to->failed = true;
    else
        disposal->stack[disposal->height++] = entry;
}

static inline void push_child(void *state, lull_rc_head *child) { push(state, (uintptr_t)child); }

static void release_child(void *space, lull_rc_head *child) { lull_rc_release(space, lull_rc_object(child)); }

// Stacks the object's children with the first on top. A buffered object goes under them, since PHP vacates its
// slot last, and that decides when runs start. False, with nothing stacked, if memory is out.
static bool push_children(lull_rc *space, lull_rc_head *head) {
    lull_rc_disposal *disposal = &space->disposal;
    size_t height = disposal->height;
    pusher to = {.space = space};
    if (head->flags & LULL_RC_BUFFERED) push(&to, (uintptr_t)head + FREE_TAG);
    size_t low = disposal->height;
    lull_rc_each_child(head, push_child, &to);
    if (to.failed) {
        disposal->height = height;
        return false;
    }
    for (size_t high = disposal->height; low + 1 < high; low++, high--) {
        uintptr_t entry = disposal->stack[low];
        disposal->stack[low] = disposal->stack[high - 1];
        disposal->stack[high - 1] = entry;
    }
    return true;
}

static void free_object(lull_rc *space, lull_rc_head *head) {
    lull_rc_roots_remove(&space->roots, head);
    lull_rc_cells_free(&space->cells, head);
}

// For an object whose count is zero.
static void dismantle(lull_rc *space, lull_rc_head *head) {
    if (head->flags & LULL_RC_OWES_DESTRUCTOR) {
        head->count = 1;
        lull_rc_destruct(space, head);
        if (--head->count) return;
    }
    if (head->flags & LULL_RC_ANY_WEAK) lull_rc_weak_sever(head);
    lull_rc_roots_undefer(&space->roots, head);
    lull_rc_set_flags(head, LULL_RC_DEAD);
    if (!push_children(space, head))
        lull_rc_each_child(head, release_child, space);
    else if (head->flags & LULL_RC_BUFFERED)
        return;
    free_object(space, head);
}

// Works off the stack above base, then the postponed objects, until one is dead. NULL when none is left.
static lull_rc_head *next_dead(lull_rc *space, size_t base) {
    lull_rc_disposal *disposal = &space->disposal;
    while (disposal->height > base) {
        uintptr_t entry = disposal->stack[--disposal->height];
        if (entry & FREE_TAG)
            free_object(space, (lull_rc_head *)(entry - FREE_TAG));
        else if (drop_reference(space, (lull_rc_head *)entry))
            return (lull_rc_head *)entry;
    }
    while (disposal->postponed) {
        lull_rc_head *head = disposal->postponed;
        disposal->postponed = head->next;
        lull_rc_clear_flags(head, LULL_RC_PINNED);
        if (drop_reference(space, head)) return head;
    }
    return NULL;
}

__attribute__((noinline)) static void dispose(lull_rc *space, lull_rc_head *head) {
    lull_rc_disposal *disposal = &space->disposal;
    if (disposal->depth == MAX_DEPTH) {
        head->count = 1;
        lull_rc_pin(space, head, disposal->postponed);
        disposal->postponed = head;
        return;
    }
    disposal->depth++;
    for (size_t base = disposal->height; head; head = next_dead(space, base)) dismantle(space, head);
    if (--disposal->depth) return;
    if (disposal->capacity > LEAST_STACK) lull_rc_disposal_destroy(space);
    // A run steps through the slots while it calls destructors, and shrinks the buffer itself.
    if (lull_rc_roots_are_sparse(&space->roots) && !space->running) lull_rc_roots_shrink(&space->roots);
}

// ---- The public calls ----

void lull_rc_release_slow(lull_rc *space, void *object) {
    if (drop_reference(space, LULL_RC_HEAD(object))) dispose(space, LULL_RC_HEAD(object));
}

static inline void replace(lull_rc *space, lull_slot *slot, void *value) {
    void *old = (void *)*slot;
    *slot = (uintptr_t)value;
    lull_rc_release(space, old);
}

void lull_rc_move(lull_rc *space, void *slot, void *value) { replace(space, slot, value); }

void lull_rc_store(lull_rc *space, void *slot, void *value) { replace(space, slot, lull_rc_retain(value)); }
