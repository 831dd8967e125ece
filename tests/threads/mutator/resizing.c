// lull_realloc and lull_free, and the other ways to allocate and to look at objects.
#include "base/arithmetic.h"
#include "tests/support/mistakes.h"
#include "tests/support/process.h"
#include "tests/support/weakly.h"

static bool is_zero(const void *bytes, size_t count) {
    for (const char *each = bytes; count--; each++)
        if (*each) return false;
    return true;
}

static void grow_and_shrink(lull_heap *heap, lull_thread *self) {
    lull_type type = bytes_type(heap);
    ROOTS(self, unsigned char *, held, 1);
    uint64_t random = random_seed();
    held[0] = lull_alloc(self, type, 0);
    for (size_t step = 0, size = 0; step < SCALED(150, 50); step++) {
        size_t next = step % 3 ? random_below(&random, 2 * size + 40) : random_below(&random, (size_t)2 << step % 22);
        next = lull_least(next, (size_t)5 << 20);
        CHECK((held[0] = lull_realloc(self, held[0], next)));
        size_t kept = lull_least(size, next), bytes = lull_object_size(heap, held[0]);
        for (size_t i = 0; i < kept; i += 1 + i / 64) CHECK(held[0][i] == (unsigned char)step);
        CHECK(bytes >= next && is_zero(held[0] + kept, bytes - kept) && lull_object_type(heap, held[0]).id == type.id);
        memset(held[0], (int)step + 1, size = next);
    }
}

PRECISE_TEST(resizing, bytes_are_kept_and_added_ones_are_zero, "") { grow_and_shrink(heap, self); }
PRECISE_TEST(resizing, the_same_under_the_verifier, "verify=on") { grow_and_shrink(heap, self); }

PRECISE_TEST(resizing, a_large_array_grows_in_place_and_the_books_follow, "") {
    lull_type type = node_type(heap);
    lull_disable(self);
    rooted(self, node_new(self, type, 1));
    ROOTS(self, void **, held, 1);
    void **first = held[0] = lull_alloc(self, array_type(heap), 8 * MIB);
    for (size_t bytes = 9 * MIB + 8; bytes < 12 * MIB; bytes += MIB) { // first while it is newborn, and then old
        cr_assert_eq(held[0] = lull_realloc(self, held[0], bytes), first);
        cr_assert_eq(lull_object_start(heap, (char *)first + bytes - 1), first);
        node *item = array_set(self, first, bytes / 8 - 1, node_new(self, type, bytes));
        lull_collect_young(self);
        litter(self, type, 100);
        cr_assert(node_intact(item, bytes));
    }
    cr_assert_eq(live_bytes(heap, self), counted_bytes(heap, first) + 4 * NODE_BYTES);
    held[0] = NULL;
    cr_assert_eq(live_bytes(heap, self), NODE_BYTES);
    cr_assert_eq(stats_of(heap).heap_bytes, NODE_BYTES);
}

PRECISE_TEST(resizing, one_that_must_move_is_never_resident_twice, "") {
    if (UNDER_TSAN || UNDER_ASAN || UNDER_QEMU) cr_skip_test("the tool's own memory would count");
    enum { BYTES = 32 << 20 };
    lull_type type = bytes_type(heap);
    ROOTS(self, char *, held, 2);
    memset(held[0] = lull_alloc(self, type, BYTES), 1, BYTES);
    held[1] = lull_alloc(self, type, 8 * MIB); // in the way
    const char *before = held[0];
    int64_t peak_bytes = process_status("VmHWM");
    held[0] = lull_realloc(self, held[0], BYTES + 8 * MIB);
    cr_assert(held[0] != before && held[0][0] == 1 && held[0][BYTES - 1] == 1);
    cr_assert_lt(process_status("VmHWM"), peak_bytes + BYTES / 2);
}

static void keep_scheduling(lull_thread *self, mutator *own) {
    for (atomic_bool *may_end = own->data; !*may_end; lull_safepoint(self)) lull_schedule(own->heap);
}

PRECISE_TEST(resizing, plain_words_that_are_roots_hold_while_they_move, "") {
    lull_type type = node_type(heap);
    atomic_bool may_end = false;
    mutator other = {heap, keep_scheduling, &may_end, .options.flags = LULL_PRECISE_ROOTS};
    mutator_start(&other);
    ROOTS(self, void *, held, 2);
    for (size_t round = 0; round < SCALED(12, 3); round++) {
        void **words = held[0] = lull_alloc(self, bytes_type(heap), 16 * MIB);
        lull_frame frame;
        lull_frame_push(self, &frame, words, 1);
        words[0] = node_new(self, type, round);
        held[1] = lull_weak_new(self, words[0]);
        frame.slots = words = held[0] = lull_realloc(self, words, 7 * MIB);
        lull_collect(self);
        CHECK(words[0] && lull_weak_get(self, held[1]) == words[0]);
        lull_frame_pop(self, &frame);
    }
    may_end = true;
    mutator_join(self, &other);
}

// The marker has not reached the array, and will not scan its copy.
PRECISE_TEST(resizing, references_that_leave_during_marking_survive, "verify=on pause_on_target_heap_overflow=off") {
    lull_type type = node_type(heap);
    gate *at = rooted(self, gate_new(heap, self));
    ROOTS(self, node *, held, 1);
    for (size_t count = 4; count < 1000000; count *= 300) {
        LULL_SET(self, at, behind, lull_alloc(self, array_type(heap), count * sizeof(void *)));
        for (size_t i = 0; i < count; i += count - 1) array_set(self, at->behind, i, list_new(self, type, 2));
        uint64_t epoch = gate_start_cycle(heap, self, at, collector);
        LULL_SET(self, at, behind, lull_realloc(self, at->behind, 2 * count * sizeof(void *)));
        void **moved = at->behind;
        gate_open(at);
        lull_wait(self, epoch);
        cr_assert(list_intact(moved[0], 2) && list_intact(moved[count - 1], 2));

        epoch = gate_start_cycle(heap, self, at, collector);
        held[0] = moved[0];
        lull_free(self, moved);
        LULL_SET(self, at, behind, NULL);
        gate_open(at);
        lull_wait(self, epoch);
        cr_assert(list_intact(held[0], 2));
    }
}

PRECISE_TEST(resizing, a_mistaken_free_leaves_zeros_and_never_another_object, "") {
    lull_type type = node_type(heap);
    node *list = rooted(self, list_new(self, type, 10));
    lull_free(self, list);
    lull_free(self, NULL);
    cr_assert_eq(live_bytes(heap, self), NODE_BYTES);
    litter(self, type, 10000);
    cr_assert(is_zero(list, sizeof *list));
}

PRECISE_TEST(resizing, the_verifier_names_a_holder_of_what_was_freed, "verify=on") {
    node *list = rooted(self, list_new(self, node_type(heap), 2));
    lull_free(self, list->next);
    capture_stderr();
    lull_collect(self);
    cr_assert(strstr(captured_stderr(), "offset 0, still refers to \"node\""), "%s", captured_stderr());
}

MISTAKE_TEST(resizing, a_double_free, "verify=on") {
    node *object = node_new(self, node_type(heap), 1);
    lull_free(self, object);
    expect_abort("double free: \"node\" %p", (void *)object);
    lull_free(self, object);
}

PRECISE_TEST(resizing, bad_input_and_the_limit_change_nothing, "heap_limit_bytes=4M") {
    node *object = rooted(self, node_new(self, node_type(heap), 1)), outside;
    void *strangers[] = {NULL, &outside, &object->id, rooted(self, lull_weak_new(self, object))};
    for (size_t i = 0; i < 4; i++)
        cr_assert(!lull_realloc(self, strangers[i], 64) && error_has("that lull_alloc returned"));
    cr_assert(!lull_realloc(self, gate_new(heap, self), 64) && error_has("has a callback"));
    char *large = rooted(self, lull_alloc(self, bytes_type(heap), 2 * MIB));
    large[0] = 1;
    cr_assert(!lull_realloc(self, large, SIZE_MAX) && !lull_realloc(self, large, 4 * MIB - 8 * KIB) && large[0]);
    cr_assert(error_has("heap_limit_bytes") && node_intact(object, 1));
}

PRECISE_TEST(allocating, aligned_objects_stay_so_in_blocks_that_were_split, "verify=on") {
    lull_type type = bytes_type(heap);
    void **kept = rooted_array(heap, 64);
    uint64_t random = random_seed();
    for (size_t step = 0; step < SCALED(6000, 1500); step++) {
        size_t alignment = (size_t)1 << step % 13, size = random_below(&random, step % 50 ? 3 * alignment : 70000);
        void *object = lull_alloc_aligned(self, type, size, alignment);
        CHECK(object && (uintptr_t)object % alignment == 0 && lull_object_size(heap, object) >= size);
        if (step % 17 == 0) array_set(self, kept, step % 64, object);
        if (step % 500 == 0) lull_collect(self);
    }
    const size_t refused[] = {0, 24, 8192};
    for (size_t i = 0; i < 3; i++)
        cr_assert(!lull_alloc_aligned(self, type, 8, refused[i]) && error_has("a power of two up to 4096"));
    cr_assert_null(lull_alloc_aligned(self, type, SIZE_MAX - 1, 64));
}

PRECISE_TEST(allocating, try_alloc_lets_no_cycle_begin_and_fails_at_the_limit, "verify=on heap_limit_bytes=4M") {
    lull_type type = node_type(heap), bytes = bytes_type(heap);
    lull_collect(self);
    uint64_t runs = stats_of(heap).runs;
    lull_schedule(heap);
    node *first = lull_try_alloc(self, type, sizeof *first); // in no root
    first->id = 7;
    size_t count = 0;
    while (lull_try_alloc(self, bytes, count % 100 ? 100 : 300 * KIB)) count++;
    cr_assert(count > 100 && error_has("without a cycle") && first->id == 7 && stats_of(heap).runs == runs);
    cr_assert(lull_alloc(self, bytes, 300 * KIB));
    cr_assert(!lull_try_alloc(self, (lull_type){0}, 8) && error_has("type id 0"));
}

typedef struct {
    lull_type type;
    uint64_t count, sum;
} visits;

static void visit_and_collect(lull_thread *self, void *object, void *data) {
    visits *seen = data;
    if (seen->count++ % 300 == 0) lull_collect(self);
    litter(self, seen->type, 2);
    CHECK(node_intact(object, ((node *)object)->id));
    seen->sum += ((node *)object)->id;
}

PRECISE_TEST(allocating, a_walk_shows_each_object_of_the_type_once, "verify=on") {
    visits seen = {.type = node_type(heap)};
    lull_disable(self);
    list_new(self, seen.type, 1000);
    list_new(self, node_type(heap), 10);
    node *large = lull_alloc(self, seen.type, 100 * KIB);
    *large = *node_new(self, node_type(heap), 5);
    cr_assert_eq(lull_each_object(self, seen.type, visit_and_collect, &seen), LULL_OK);
    cr_assert(seen.count == 1001 && seen.sum == 999 * 500 + 5);
    cr_assert_eq(live_bytes(heap, self), 0);
    cr_assert(lull_each_object(self, (lull_type){1}, visit_and_collect, NULL) == LULL_INVALID &&
              error_has("type id 1"));
    cr_assert(lull_each_object(self, seen.type, NULL, NULL) == LULL_INVALID && !lull_object_type(heap, &seen).id);
}

MISTAKE_TEST(allocating, a_plain_store_into_the_newest_object_after_a_safepoint, "verify=on") {
    lull_type type = node_type(heap);
    node *target = rooted(self, node_new(self, type, 1)), *newest = rooted(self, node_new(self, type, 2));
    lull_sleep_ns(self, 1);
    newest->next = target;
    if (collector.generational) expect_abort("stored without lull_store");
    lull_verify(self);
}
