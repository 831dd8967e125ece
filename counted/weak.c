#include "counted/weak.h"

#include "base/error.h"
#include "counted/allocate.h"

struct lull_rc_weak {
    void *target;
};

static const lull_rc_class weak_class = {.layout.name = "lull_rc_weak", .not_collectable = true};

static lull_rc_weak **entry_of(const lull_rc_head *target) {
    const lull_rc_block *block = lull_rc_block_of(target);
    return &block->weak[lull_rc_cell_index(block, target)];
}

static lull_rc_weak *find_or_make(lull_rc *space, lull_rc_head *head) {
    if (head->flags & LULL_RC_HAS_WEAK) return lull_rc_retain(*entry_of(head));
    if (!lull_rc_cells_add_weak_table(&space->cells, lull_rc_block_of(head))) {
        lull_fail(LULL_NO_MEMORY, "no memory for a table of weak references");
        return NULL;
    }
    lull_rc_weak *weak = lull_rc_allocate(space, &weak_class, sizeof *weak);
    if (!weak) return NULL;
    weak->target = lull_rc_object(head);
    *entry_of(head) = weak;
    lull_rc_set_flags(LULL_RC_HEAD(weak), LULL_RC_IS_WEAK);
    lull_rc_set_flags(head, LULL_RC_HAS_WEAK);
    return weak;
}

lull_rc_weak *lull_rc_weak_new(lull_rc *space, void *target) {
    if (!target) {
        lull_fail(LULL_INVALID, "target is NULL");
        return NULL;
    }
    lull_rc_head *head = LULL_RC_HEAD(target);
    if (head->flags & LULL_RC_DEAD) lull_rc_misuse("weak reference to a freed object", head);
    lull_rc_weak *weak = find_or_make(space, head);
    if (weak || !lull_rc_may_make_room(space)) return weak;
    lull_rc_retain(target); // it may be borrowed from garbage
    for (unsigned failures = 1; !weak && lull_rc_make_room(space, failures); failures++)
        weak = find_or_make(space, head);
    lull_rc_release(space, target);
    return weak;
}

void *lull_rc_weak_get(const lull_rc_weak *weak) { return weak ? weak->target : NULL; }

static void clear(lull_rc_weak *weak) {
    if (weak->target) lull_rc_clear_flags(LULL_RC_HEAD(weak->target), LULL_RC_HAS_WEAK);
    weak->target = NULL;
}

void lull_rc_weak_sever(lull_rc_head *head) {
    if (head->flags & LULL_RC_HAS_WEAK) clear(*entry_of(head));
    if (head->flags & LULL_RC_IS_WEAK) clear(lull_rc_object(head));
}
