// Spaces with very many classes.
#include "counted/space.h"
#include "tests/counted/fixture.h"

SPACE_SUITE(classes, open_space);

enum { CLASSES = 30000 };

static lull_rc_class classes[CLASSES];
static void *objects[CLASSES];

// How many entries an average search reads.
static double search_length(void) {
    lull_rc_shapes *shapes = &space->cells.shapes;
    size_t mask = ((size_t)1 << shapes->bits) - 1, steps = 0;
    for (size_t i = 0; i <= mask; i++) {
        const lull_rc_shape *shape = &shapes->entries[i];
        if (shape->cell_bytes) steps += 1 + ((i - lull_rc_shape_home(shapes, shape->of, shape->cell_bytes)) & mask);
    }
    return (double)steps / (double)shapes->count;
}

Test(classes, each_takes_little_and_is_found_at_once) {
    for (int i = 0; i < CLASSES; i++) new_object(space, &classes[i], 16);
    cr_assert_lt(status_of(space).committed_bytes, CLASSES * 256);
    cr_assert_lt(search_length(), 2);
    for (int i = 0; i < 4 * CLASSES; i++) new_object(space, &classes[i % CLASSES], 16);
    cr_assert_lt(status_of(space).committed_bytes, CLASSES * 512);
}

Test(classes, a_common_one_wastes_little) {
    for (int i = 0; i < 200000; i++) new_node(space, &node_class);
    cr_assert_lt(status_of(space).committed_bytes, status_of(space).used_bytes / 20 * 21);
}

Test(classes, that_are_gone_leave_little) {
    for (int i = 0; i < CLASSES; i++) objects[i] = new_object(space, &classes[i], 16);
    for (int i = 0; i < CLASSES; i++) lull_rc_release(space, objects[i]);
    if (LULL_RC_CHECKING) lull_rc_new(space, &node_class, SIZE_MAX); // a failure ends the quarantine
    cr_assert_leq(space->cells.shapes.count, LULL_RC_KEPT_BLOCKS);
    cr_assert_lt(status_of(space).committed_bytes, 512 << 10);
}

// The limit makes the table fail to grow and to shrink, and has empty blocks returned.
Test(classes, may_come_and_go_in_any_order) {
    uint64_t state = random_seed();
    for (int step = 0; step < 30 * CLASSES; step++) {
        int phase = step / (3 * CLASSES);
        if (step % CLASSES == 0) lull_rc_set_limit(space, phase % 3 ? 0 : status_of(space).committed_bytes);
        size_t i = random_below(&state, CLASSES), size = 8 + i % 3 * 100;
        const lull_rc_class *of = &classes[i / 6];
        size_t *old = objects[i];
        CHECK(!old || (*old == i && lull_rc_block_of(LULL_RC_HEAD(old))->of == of));
        lull_rc_release(space, old);
        size_t *fresh = objects[i] = phase % 2 ? NULL : lull_rc_new(space, of, size);
        CHECK(!fresh || !*fresh);
        if (fresh) *fresh = i;
    }
    for (int i = 0; i < CLASSES; i++) lull_rc_release(space, objects[i]);
    EXPECT(used_bytes, 0);
}
