// Dead objects release their fields depth first and in order, as PHP's recursion does, but from a stack in
// the heap. Calls nest only through destructors, runs, or when that stack cannot grow; past MAX_DEPTH an object
// waits on a list for the call around it. So disposal needs neither memory nor a deep C stack.
#include "counted/release.h"

#include "counted/collect.h"
#include "counted/weak.h"
#include "stats/track.h"

enum {
    // Each level takes a few hundred bytes of C stack beside its destructor's frame, so these fit a small stack.
    MAX_DEPTH = 64,
    // A stack of this many entries takes 8 KiB, and is kept between calls. A larger one is returned once it is empty.
    LEAST_STACK = 1024,
    MOST_SEARCHED_BYTES = 256, // a move reads the slots of a cell up to this size, which costs less than a run's visit
    FREE_TAG = 1,              // added to an entry that is a head to free, rather than one to release
    UNTIMED_OBJECTS = 512,     // a release that frees no more takes too little to be a delay
};

void lull_rc_pin(lull_rc *space, lull_rc_head *head, lull_rc_head *next) {
    lull_rc_roots_remove(&space->roots, head);
    lull_rc_set_flags(head, LULL_RC_PINNED);
    head->next = next;
}

// ---- Possible roots ----

// Makes any run that is due first. Returns whether that left the candidate with no reference.
__attribute__((noinline)) static bool buffer_slowly(lull_rc *space, lull_rc_head *head, bool heeds_threshold) {
    if (space->policy.is_protected) return false;
    if (space->enabled && !space->running) {
        bool is_new = !(head->flags & LULL_RC_ANY_ROOT), is_at_room = lull_rc_root_count(space) >= space->policy.room;
        head->count++;
        lull_rc_collect_automatically(space, heeds_threshold && is_new && is_at_room);
        if (--head->count == 0) return true;
    }
    if (!(head->flags & LULL_RC_ANY_ROOT) && lull_rc_policy_fit(&space->policy, lull_rc_root_count(space) + 1))
        lull_rc_roots_add(&space->roots, head);
    return false;
}

// For an object that has lost a reference from outside. Returns whether a run has left it dead.
static inline bool consider(lull_rc *space, lull_rc_head *head, bool heeds_threshold) {
    if (head->flags & space->head.unnoticed) return false;
    if (LULL_RARELY(lull_rc_root_count(space) >= space->policy.room || lull_rc_is_overgrown(space)))
        return buffer_slowly(space, head, heeds_threshold);
    lull_rc_roots_add(&space->roots, head);
    return false;
}

// Gives up one reference. Returns whether that leaves the object dead.
static inline bool drop_reference(lull_rc *space, lull_rc_head *head) {
    if (LULL_RARELY(!head->count || head->flags & LULL_RC_DEAD)) lull_rc_misuse("double release", head);
    return --head->count == 0 || consider(space, head, true);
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
    lull_rc_bridge_sever(space->bridge, head);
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

static void end_disposal(lull_rc *space) {
    lull_rc_disposal *disposal = &space->disposal;
    if (--disposal->depth) return;
    if (disposal->capacity > LEAST_STACK) lull_rc_disposal_destroy(space);
    // A run steps through the slots while it calls destructors, and shrinks the buffer itself.
    if (lull_rc_roots_are_sparse(&space->roots) && !space->running) lull_rc_roots_shrink(&space->roots);
}

__attribute__((noinline, flatten)) static void dispose_of_many(lull_rc *space, lull_rc_head *head, size_t base) {
    LULL_STALL(LULL_DELAY_COUNTED, "lull_rc_release", 0);
    for (; head; head = next_dead(space, base)) dismantle(space, head);
    end_disposal(space);
}

__attribute__((noinline, flatten)) static void dispose(lull_rc *space, lull_rc_head *head) {
    lull_rc_disposal *disposal = &space->disposal;
    if (disposal->depth == MAX_DEPTH) {
        head->count = 1;
        lull_rc_pin(space, head, disposal->postponed);
        disposal->postponed = head;
        return;
    }
    disposal->depth++;
    size_t base = disposal->height;
    for (int count = 0; head && count < UNTIMED_OBJECTS; count++, head = next_dead(space, base)) dismantle(space, head);
    if (LULL_RARELY(head))
        dispose_of_many(space, head, base);
    else
        end_disposal(space);
}

// ---- The public calls ----

void lull_rc_release_slow(lull_rc *space, void *object) {
    if (drop_reference(space, LULL_RC_HEAD(object))) dispose(space, LULL_RC_HEAD(object));
}

static inline void *exchange(lull_slot *slot, void *value) {
    void *old = (void *)*slot;
    *slot = (uintptr_t)value;
    return old;
}

static inline void note_walkable(void *found, lull_rc_head *child) {
    *(bool *)found |= !(child->flags & LULL_RC_NOT_COLLECTABLE);
}

static bool may_be_in_cycle(lull_rc_head *head) {
    const lull_rc_block *block = lull_rc_block_of(head);
    if (block->cell_bytes > MOST_SEARCHED_BYTES || block->of->layout.trace)
        return !lull_layout_is_leaf(&block->of->layout);
    bool found = false;
    lull_rc_each_child(head, note_walkable, &found);
    return found;
}

// The moved reference may have been all that kept the slot's own object alive. The threshold is left to the next
// release, so a program that builds by moves has its data walked only when that doubles.
void lull_rc_move(lull_rc *space, void *slot, void *value) {
    void *old = exchange(slot, value);
    if (value && !space->policy.like_php) {
        lull_rc_head *head = LULL_RC_HEAD(value);
        if (LULL_RARELY(head->flags & LULL_RC_DEAD)) lull_rc_misuse("move of a freed object", head);
        if (!(head->flags & space->head.unnoticed) && may_be_in_cycle(head) && consider(space, head, false))
            dispose(space, head);
    }
    lull_rc_release(space, old);
}

void lull_rc_store(lull_rc *space, void *slot, void *value) {
    lull_rc_release(space, exchange(slot, lull_rc_retain(value)));
}
