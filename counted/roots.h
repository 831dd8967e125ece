// Possible roots: objects whose count fell, but not to zero, since a run last examined them.
//
// RC-ROOTED: every dead cycle is reachable from a possible root. So a root is never dropped for want of
// memory: it is deferred, which takes only a flag, and the next full run finds it in its block.
//
// This is the buffer that holds them. The size that PHP would report for it, which never shrinks, is in policy.h.
#ifndef LULL_COUNTED_ROOTS_H
#define LULL_COUNTED_ROOTS_H

#include "counted/budget.h"
#include "counted/object.h"

enum {
    LULL_RC_LEAST_SLOTS = 16384, // PHP's first size, which holds the roots of a run at the least threshold
    // A buffer shrinks when less than this part of it is used: far enough below a half that it does not soon grow
    // again.
    LULL_RC_SPARSE_SHARE = 8,
};

typedef struct {
    lull_rc_budget *budget;
    uintptr_t *slots; // a head, or for a hole the next hole's index * 2 + 1; slot 0 is reserved
    size_t capacity;
    size_t top;      // the first slot never used
    size_t hole;     // the slot vacated last, or 0
    size_t count;    // objects in the buffer
    size_t deferred; // objects with LULL_RC_DEFERRED
} lull_rc_roots;

// False if memory is out.
bool lull_rc_roots_grow(lull_rc_roots *roots);
void lull_rc_roots_destroy(lull_rc_roots *roots);

// Fills the holes from the top down, keeping only objects that have the flag. Leaves their slot indices stale.
void lull_rc_roots_compact(lull_rc_roots *roots, unsigned flag);
// Keeps, in order, only the objects that have the flag, and tells each its slot.
void lull_rc_roots_retain(lull_rc_roots *roots, unsigned flag);
// Compacts, and returns the memory that is then unused.
void lull_rc_roots_shrink(lull_rc_roots *roots);

static inline bool lull_rc_roots_are_sparse(const lull_rc_roots *roots) {
    return roots->capacity > LULL_RC_LEAST_SLOTS && roots->count < roots->capacity / LULL_RC_SPARSE_SHARE;
}

// NULL for a hole.
static inline lull_rc_head *lull_rc_roots_at(const lull_rc_roots *roots, size_t slot) {
    return roots->slots[slot] & 1 ? NULL : (lull_rc_head *)roots->slots[slot];
}

// Empties the buffer without touching the objects.
static inline void lull_rc_roots_reset(lull_rc_roots *roots) {
    roots->top = 1;
    roots->hole = roots->count = 0;
}

static inline void lull_rc_roots_defer(lull_rc_roots *roots, lull_rc_head *head) {
    lull_rc_set_flags(head, LULL_RC_DEFERRED);
    lull_rc_block_of(head)->deferred++;
    roots->deferred++;
}

static inline void lull_rc_roots_undefer(lull_rc_roots *roots, lull_rc_head *head) {
    if (!(head->flags & LULL_RC_DEFERRED)) return;
    lull_rc_clear_flags(head, LULL_RC_DEFERRED);
    lull_rc_block_of(head)->deferred--;
    roots->deferred--;
}

static inline void lull_rc_roots_add(lull_rc_roots *roots, lull_rc_head *head) {
    size_t slot = roots->hole;
    if (slot) {
        roots->hole = roots->slots[slot] / 2;
    } else if (roots->top < roots->capacity || lull_rc_roots_grow(roots)) {
        slot = roots->top++;
    } else {
        lull_rc_roots_defer(roots, head);
        return;
    }
    roots->slots[slot] = (uintptr_t)head;
    roots->count++;
    head->slot = slot;
    lull_rc_set_flags(head, LULL_RC_BUFFERED);
}

// Does nothing to an object that is no possible root.
static inline void lull_rc_roots_remove(lull_rc_roots *roots, lull_rc_head *head) {
    lull_rc_roots_undefer(roots, head);
    if (!(head->flags & LULL_RC_BUFFERED)) return;
    LULL_ASSERT_RULE("RC-ONE-LINK", head->slot < roots->top && lull_rc_roots_at(roots, head->slot) == head);
    lull_rc_clear_flags(head, LULL_RC_BUFFERED);
    roots->slots[head->slot] = roots->hole * 2 + 1;
    roots->hole = head->slot;
    roots->count--;
}

#endif
