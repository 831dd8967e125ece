// Which words are references: interior, tagged and NaN-boxed ones are, and all others are ignored.
#include "tests/support/mutators.h"

#define BOX UINT64_C(0xfffc000000000000)
#define BOX_MASK UINT64_C(0xffff000000000000)
#define BOXING .settings = "verify=on", .tag_mask = BOX_MASK, .tag = BOX, .address_mask = ~BOX_MASK

typedef enum { IN_FRAME, IN_RANGE, IN_HANDLE, IN_OLD_OBJECT, PLACES } place;

// Whether an object of this size lives on when all that is left of it is its address plus delta.
static bool survives(lull_heap *heap, lull_thread *self, size_t size, uintptr_t delta, place where) {
    uintptr_t range = 0;
    ROOTS(self, uintptr_t, frame, 2);
    void *holder = lull_alloc(self, array_type(heap), 16);
    frame[0] = (uintptr_t)holder;
    lull_handle *handle = lull_handle_new(self, NULL);
    CHECK(lull_roots_add(heap, &range, 1) == LULL_OK);
    lull_collect(self);

    char *object = lull_alloc(self, bytes_type(heap), size);
    CHECK(lull_object_size(heap, object) == size);
    object[0] = object[size - 1] = 'x';
    uintptr_t word = (uintptr_t)object + delta;
    if (where == IN_FRAME) frame[1] = word;
    if (where == IN_RANGE) range = word;
    if (where == IN_HANDLE) lull_handle_set(self, handle, (void *)word);
    if (where == IN_OLD_OBJECT) lull_store_word(self, holder, holder, word);
    lull_collect_young(self);
    int64_t live = live_bytes(heap, self) - 16;
    CHECK(live == 0 || (live == (int64_t)size && object[0] == 'x' && object[size - 1] == 'x'));
    CHECK(where != IN_HANDLE || lull_handle_get(self, handle) == (void *)word);

    lull_handle_free(self, handle);
    CHECK(lull_roots_remove(heap, &range) == LULL_OK);
    return live != 0;
}

PRECISE_TEST(words, any_byte_of_an_object_keeps_it_and_one_past_the_end_does_not, "verify=on") {
    const size_t sizes[] = {16, 48, 1280, 32768, 3 * (64 * KIB)};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        for (place where = 0; where < PLACES; where++) {
            size_t size = sizes[i];
            cr_assert(survives(heap, self, size, 1, where), "size %zu, place %d", size, where);
            cr_assert(survives(heap, self, size, size - 1, where), "size %zu, place %d", size, where);
            cr_assert(!survives(heap, self, size, size, where), "size %zu, place %d", size, where);
            cr_assert(!survives(heap, self, size, UINTPTR_MAX, where), "size %zu, place %d", size, where);
        }
    }
}

PRECISE_TEST(words, a_box_is_no_reference_unless_the_heap_was_told, "verify=on") {
    for (place where = 0; where < PLACES; where++) cr_assert(!survives(heap, self, 32, BOX, where), "place %d", where);
}

COLLECTOR_TEST_WITH(words, a_box_with_the_right_tag_is_a_reference, LULL_PRECISE_ROOTS, BOXING) {
    for (place where = 0; where < PLACES; where++) {
        cr_assert(survives(heap, self, 32, BOX, where), "place %d", where);
        cr_assert(survives(heap, self, 32, BOX + 31, where), "place %d", where);
        cr_assert(survives(heap, self, 32, 0, where), "place %d", where);
        cr_assert(!survives(heap, self, 32, BOX + (UINT64_C(1) << 48), where), "place %d", where);
    }
}

COLLECTOR_TEST_WITH(words, a_box_on_the_stack_is_a_reference, 0, BOXING) {
    lull_type type = node_type(heap);
    volatile uintptr_t boxes[50];
    for (size_t i = 0; i < 50; i++) boxes[i] = (uintptr_t)node_new(self, type, i) | BOX;
    cr_assert_eq(live_bytes(heap, self), 50 * NODE_BYTES);
    for (size_t i = 0; i < 50; i++) cr_assert(node_intact((node *)(boxes[i] & ~BOX_MASK), i));
}

COLLECTOR_TEST_WITH(words, a_box_overwritten_during_marking_is_still_seen, LULL_PRECISE_ROOTS, BOXING) {
    lull_type type = node_type(heap);
    ROOTS(self, void *, roots, 2);
    gate *at = roots[0] = gate_new(heap, self);
    lull_store_word(self, at, &at->behind, (uintptr_t)list_new(self, type, 5) + BOX + 8);
    uint64_t epoch = gate_start_cycle(heap, self, at, collector);
    roots[1] = at->behind;
    lull_store_word(self, at, &at->behind, 42);
    gate_open(at);
    lull_wait(self, epoch);
    litter(self, type, 10000);
    cr_assert(list_intact((node *)((uintptr_t)roots[1] - BOX - 8), 5));
}

// Words near the heap land in free cells, in blocks never used, and in whatever lies beside it.
COLLECTOR_TEST_WITH(words, no_word_harms_the_collector, LULL_PRECISE_ROOTS, BOXING) {
    enum { WORDS = 4096 };
    lull_type type = node_type(heap);
    ROOTS(self, void *, roots, 2);
    roots[0] = list_new(self, type, 1000);
    uintptr_t *words = roots[1] = lull_alloc(self, array_type(heap), WORDS * sizeof *words);
    uint64_t random = random_seed();
    for (int round = 0; round < 20; round++) {
        lull_schedule(heap);
        for (size_t i = 0; i < WORDS; i++) {
            uintptr_t word = random_next(&random);
            word >>= random_below(&random, 64);
            if (i % 4) word = i % 4 == 1 ? (uintptr_t)roots[0] - word : (uintptr_t)roots[0] + word;
            lull_store_word(self, words, &words[i], i % 4 == 3 ? word | BOX : word);
            litter(self, type, 2);
        }
        if (round % 2) lull_collect_young(self);
        cr_assert(list_intact(roots[0], 1000));
    }
    roots[1] = NULL;
    cr_assert_eq(live_bytes(heap, self), 1000 * NODE_BYTES);
}
