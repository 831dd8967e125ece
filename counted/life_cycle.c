// The life cycle and switches of a counted space.
#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "counted/release.h"
#include "stats/track.h"

lull_result lull_rc_create(unsigned flags, lull_rc **out) {
    if (!out) return lull_fail(LULL_INVALID, "out is NULL");
    *out = NULL;
    if (flags & ~(unsigned)(LULL_RC_GENERATIONAL | LULL_RC_START_DISABLED | LULL_RC_LIKE_PHP))
        return lull_fail(LULL_INVALID,
                         "flags 0x%x: accepted are LULL_RC_GENERATIONAL, LULL_RC_START_DISABLED and LULL_RC_LIKE_PHP",
                         flags);
    lull_rc *space = calloc(1, sizeof *space);
    if (!space) return lull_fail(LULL_NO_MEMORY, "no memory for a counted space");
    space->created_ns = lull_now_ns();
    space->roots.budget = &space->budget;
    lull_rc_roots_reset(&space->roots);
    lull_rc_cells_init(&space->cells, &space->budget);
    lull_rc_policy_init(&space->policy, flags);
    lull_rc_set_enabled(space, !(flags & LULL_RC_START_DISABLED));
    if (space->enabled && !space->roots.capacity) {
        free(space);
        return lull_fail(LULL_NO_MEMORY, "no memory for a counted space's root buffer");
    }
    *out = space;
    return LULL_OK;
}

typedef struct {
    lull_rc *space;
    lull_rc_head **end;
} debtor_list;

static void list_debtor(void *state, lull_rc_head *head) {
    debtor_list *debtors = state;
    lull_rc_retain(lull_rc_object(head));
    lull_rc_pin(debtors->space, head, NULL);
    *debtors->end = head;
    debtors->end = &head->next;
}

// Lists them first, so that destructors which make more objects cannot go on for ever.
static void run_owed_destructors(lull_rc *space) {
    lull_rc_head *first = NULL;
    debtor_list debtors = {.space = space, .end = &first};
    lull_rc_block *block;
    cds_list_for_each_entry (block, &space->cells.blocks, all) {
        if (block->used) lull_rc_block_each(block, LULL_RC_OWES_DESTRUCTOR, list_debtor, &debtors);
    }
    for (lull_rc_head *head = first; head; head = head->next) lull_rc_destruct(space, head);
}

static void sever(void *bridge, lull_rc_head *head) { lull_rc_bridge_sever(bridge, head); }

static void destroy_bridge(lull_rc *space) {
    lull_rc_block *block;
    cds_list_for_each_entry (block, &space->cells.blocks, all) {
        if (block->used) lull_rc_block_each(block, LULL_RC_IS_HANDLE, sever, space->bridge);
    }
    space->bridge->destroy(space->bridge);
}

void lull_rc_destroy(lull_rc *space) {
    if (!space) return;
    if (space->running || space->disposal.depth) lull_fatal("lull_rc_destroy called from a destructor of its space");
    LULL_STALL(LULL_DELAY_COUNTED, __func__, 0);
    space->running = true; // no run may start now
    run_owed_destructors(space);
    if (space->bridge) destroy_bridge(space);
    lull_rc_cells_destroy(&space->cells);
    lull_rc_roots_destroy(&space->roots);
    lull_rc_disposal_destroy(space);
    LULL_CHECK(space->budget.bytes == 0);
    free(space);
}

lull_result lull_rc_set_limit(lull_rc *space, int64_t bytes) {
    if (bytes < 0) return lull_fail(LULL_INVALID, "limit %" PRId64 ": accepted are 0, for none, and more", bytes);
    space->budget.limit_bytes = (size_t)bytes;
    return LULL_OK;
}

void lull_rc_set_enabled(lull_rc *space, bool enabled) {
    space->enabled = enabled;
    if (enabled) lull_rc_policy_start(&space->policy);
    if (enabled && !space->roots.capacity) lull_rc_roots_grow(&space->roots);
    lull_rc_heed_growth(space);
}

bool lull_rc_enabled(const lull_rc *space) { return space->enabled; }
