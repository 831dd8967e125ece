#include "counted/allocate.h"

#include "base/error.h"

// A collection with no memory calls some 30,000 destructors, so these serve two million. There is a bound because
// destructors may make more garbage for ever.
enum { MOST_FAILURES = 64 };

// Only a new block can take the space's memory up, so its growth is judged here.
static void *allocate_in_new_block(lull_rc *space, const lull_rc_class *of, size_t size) {
    lull_rc_policy_note_bytes(&space->policy, space->cells.used_bytes);
    void *object = lull_rc_cells_allocate(&space->cells, of, size);
    lull_rc_heed_growth(space);
    return object;
}

void *lull_rc_allocate(lull_rc *space, const lull_rc_class *of, size_t size) {
    void *object = lull_rc_cells_take(&space->cells, of, size);
    return object ? object : allocate_in_new_block(space, of, size);
}

bool lull_rc_make_room(lull_rc *space, unsigned failures) {
    if (!lull_rc_may_make_room(space) || failures > MOST_FAILURES) return false;
    size_t used_bytes = space->cells.used_bytes;
    uint64_t destructions = lull_rc_destructions;
    if (space->bridge) space->bridge->drain(space->bridge);
    lull_rc_collect_cycles(space);
    return space->cells.used_bytes < used_bytes || lull_rc_destructions != destructions;
}

__attribute__((noinline)) static void *new_slowly(lull_rc *space, const lull_rc_class *of, size_t size) {
    if (!of) {
        lull_fail(LULL_INVALID, "class is NULL");
        return NULL;
    }
    if (lull_layout_check(&of->layout) != LULL_OK) return NULL;
    size_t limit_bytes = space->budget.limit_bytes;
    bool could_fit = size < (limit_bytes ? limit_bytes : LULL_RC_MAX_OBJECT_BYTES);
    void *object = allocate_in_new_block(space, of, size);
    for (unsigned failures = 1; !object && could_fit && lull_rc_make_room(space, failures); failures++)
        object = lull_rc_allocate(space, of, size);
    return object;
}

void *lull_rc_new(lull_rc *space, const lull_rc_class *of, size_t size) {
    void *object = lull_rc_cells_take(&space->cells, of, size);
    return LULL_RARELY(!object) ? new_slowly(space, of, size) : object;
}
