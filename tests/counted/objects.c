// Allocation, layouts, destructors and weak references.
#include "tests/counted/fixture.h"

SPACE_SUITE(objects, open_space);

Test(objects, are_zeroed_and_aligned_at_every_size) {
    static const lull_rc_class bytes = {.layout.name = "bytes"};
    for (size_t size = 0; size < 200000; size += 1 + size / 8) {
        unsigned char *neighbour = memset(new_object(space, &bytes, size), 0x55, size);
        for (int use = 0; use < 2; use++) {
            unsigned char *object = new_object(space, &bytes, size);
            CHECK((uintptr_t)object % 16 == 0 && object != neighbour);
            for (size_t i = 0; i < size; i++) CHECK(object[i] == 0);
            lull_rc_release(space, memset(object, 0xff, size));
        }
        for (size_t i = 0; i < size; i++) CHECK(neighbour[i] == 0x55);
        lull_rc_release(space, neighbour);
    }
    EXPECT(used_bytes, 0);
}

Test(objects, of_thousands_of_classes_keep_their_own_layouts) {
    enum { CLASSES = 2000 };
    static lull_rc_class classes[CLASSES];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < CLASSES; i++) {
            classes[i].layout.ref_words = 1 << i % 2;
            uintptr_t *words = new_object(space, &classes[i], 2 * sizeof *words);
            words[1 - i % 2] = 12345;
            if (round != 1) lull_rc_store(space, &words[i % 2], words);
            lull_rc_release(space, words);
        }
        cr_assert_eq(lull_rc_collect_cycles(space), round != 1 ? CLASSES : 0);
        EXPECT(used_bytes, 0);
    }
}

Test(objects, bad_arguments_are_named) {
    lull_rc *other;
    cr_assert_eq(lull_rc_create(0x80, &other), LULL_INVALID);
    EXPECT_ERROR("flags 0x80");
    cr_assert_eq(lull_rc_create(0, NULL), LULL_INVALID);
    EXPECT_ERROR("out is NULL");
    cr_assert_null(lull_rc_new(space, NULL, 8));
    EXPECT_ERROR("class is NULL");
    cr_assert_null(lull_rc_new(space, &(lull_rc_class){.layout.flags = 8}, 8));
    EXPECT_ERROR("layout flags 0x8");
    cr_assert_null(lull_rc_new(space, &node_class, SIZE_MAX));
    EXPECT_ERROR("no memory for 18446744073709551615 bytes of class node");
    cr_assert_null(lull_rc_weak_new(space, NULL));
    EXPECT_ERROR("target is NULL");
    cr_assert_eq(lull_rc_set_limit(space, -1), LULL_INVALID);
    EXPECT_ERROR("limit -1");
    EXPECT(used_bytes, 0);
}

Test(objects, storing_a_slots_own_value_keeps_it) {
    node *holder = new_node(space, &node_class);
    lull_rc_move(space, &holder->peer, new_node(space, &node_class));
    lull_rc_store(space, &holder->peer, holder->peer);
    EXPECT(used_bytes, 2 * NODE_BYTES);
}

Test(objects, the_status_prints) {
    drop_pairs(space, &node_class, 5001);
    char text[1024] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    lull_rc_status_print(space, stream);
    fclose(stream);
    cr_assert(strstr(text, "1 (1 full), walked 10000, collected 10000"), "%s", text);
    cr_assert(strstr(text, "threshold 10001") && strstr(text, "buffer 128 KiB"), "%s", text);
}

// ---- Destructors ----

typedef struct {
    node links;
    char letter;
} lettered;

static char order[16];

static void note_letter(lull_rc *in, void *object) {
    CHECK(in == space);
    order[strlen(order)] = ((lettered *)object)->letter;
}

// Takes over the references to the children.
static node *new_lettered(char letter, node *peer, node *other) {
    static const lull_rc_class of = {.layout = NODE_LAYOUT, .destructor = note_letter};
    lettered *object = new_object(space, &of, sizeof *object);
    *object = (lettered){{peer, other}, letter};
    return &object->links;
}

Test(objects, die_depth_first_in_field_order) {
    node *shared = new_lettered('d', NULL, NULL);
    node *left = new_lettered('b', lull_rc_retain(shared), new_lettered('c', NULL, NULL));
    lull_rc_release(space, new_lettered('a', left, shared));
    cr_assert_str_eq(order, "abcd");
    EXPECT(collected, 0);
    EXPECT(roots, 0);
}

Test(objects, in_a_cycle_are_destructed_in_slot_order) {
    node *a = new_lettered('a', NULL, new_lettered('c', NULL, NULL)), *b = new_lettered('b', lull_rc_retain(a), NULL);
    lull_rc_store(space, &a->peer, b);
    lull_rc_release(space, b);
    lull_rc_release(space, a);
    cr_assert_eq(lull_rc_collect_cycles(space), 3);
    cr_assert_str_eq(order, "bac");
}

Test(objects, left_at_the_end_are_destructed_once) {
    node *loop = new_lettered('a', NULL, new_lettered('b', NULL, NULL));
    lull_rc_store(space, &loop->peer, loop);
    close_space();
    open_space();
    cr_assert(!strcmp(order, "ab") || !strcmp(order, "ba"), "%s", order);
}

static lull_rc_weak *watched, *bystander;
static int inspections;

static void inspect_run(lull_rc *in, void *object) {
    lull_rc_stats status = status_of(in);
    CHECK(status.running && !status.is_protected);
    CHECK(lull_rc_collect_cycles(in) == 0);
    CHECK(((node *)object)->peer == object);
    CHECK(lull_rc_weak_get(watched) == object);
    CHECK(lull_rc_weak_get(bystander) == NULL);
    inspections++;
}

static lull_rc_weak *drop_watched_loop(const lull_rc_class *of) {
    node *loop = new_node(space, of);
    lull_rc_weak *weak = lull_rc_weak_new(space, loop);
    lull_rc_store(space, &loop->peer, loop);
    lull_rc_release(space, loop);
    return weak;
}

Test(objects, a_destructor_sees_itself_intact_and_no_condemned_garbage) {
    static const lull_rc_class inspecting = {.layout = NODE_LAYOUT, .destructor = inspect_run};
    watched = drop_watched_loop(&inspecting);
    bystander = drop_watched_loop(&node_class);
    cr_assert_not_null(lull_rc_weak_get(bystander));
    cr_assert_eq(lull_rc_collect_cycles(space), 2);
    cr_assert_eq(inspections, 1);
    cr_assert_null(lull_rc_weak_get(watched));
    EXPECT(running, false);
}

static void tie_loop(lull_rc *in, void *object) { lull_rc_store(in, &((node *)object)->peer, object); }

Test(objects, revived_into_a_dead_cycle_are_still_collected) {
    static const lull_rc_class tying = {.layout = NODE_LAYOUT, .destructor = tie_loop};
    lull_rc_release(space, new_node(space, &tying));
    EXPECT(used_bytes, NODE_BYTES);
    cr_assert_eq(lull_rc_collect_cycles(space), 1);
}

Test(objects, that_are_not_collectable_go_uncounted_with_their_owner) {
    static const lull_rc_class string = {.layout.name = "string", .not_collectable = true};
    node *text = new_node(space, &string);
    drop_loops(space, &node_class, text, 2);
    lull_rc_release(space, text);
    cr_assert_eq(lull_rc_collect_cycles(space), 2);
    EXPECT(used_bytes, 0);
}

// ---- Weak references ----

Test(objects, a_weak_reference_is_shared_and_may_die_first) {
    node *target = new_node(space, &node_class);
    lull_rc_weak *weak = lull_rc_weak_new(space, target);
    cr_assert_eq(lull_rc_weak_new(space, target), weak);
    lull_rc_release(space, weak);
    cr_assert_eq(lull_rc_weak_get(weak), target);
    lull_rc_release(space, weak);
    EXPECT(used_bytes, NODE_BYTES);

    weak = lull_rc_weak_new(space, target);
    cr_assert_eq(lull_rc_weak_get(weak), target);
    EXPECT(roots, 0);
    lull_rc_release(space, target);
    cr_assert_null(lull_rc_weak_get(weak));
}

Test(objects, a_weak_reference_may_have_one_of_its_own) {
    void *large = new_object(space, &array_class, 100000);
    lull_rc_weak *inner = lull_rc_weak_new(space, large), *outer = lull_rc_weak_new(space, inner);
    cr_assert_eq(lull_rc_weak_get(lull_rc_weak_get(outer)), large);
    lull_rc_release(space, inner);
    cr_assert_null(lull_rc_weak_get(outer));
    lull_rc_release(space, large);
    lull_rc_release(space, outer);
    EXPECT(used_bytes, 0);
}
