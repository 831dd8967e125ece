// Assists do the marker's work.
#include "api/heap.h"
#include "tests/support/mutators.h"

// Only the first lists are watched, since the last may still be in the thread's own log.
enum { WATCHED = 1000, LISTS = WATCHED + 2 * LULL_CHUNK_ENTRIES, LENGTH = 3 };

static size_t marked_tails(const lull_heap *heap, node *const *tails) {
    size_t marked = 0;
    for (size_t i = 0; i < WATCHED; i++)
        marked += !lull_is_condemned(&heap->memory, lull_offset_of(&heap->memory, tails[i]));
    return marked;
}

// The only marker waits at the gate throughout. The barrier logs the heads of the lists, so a tail can be marked
// only by a thread that takes that log and traces from it.
static void mark_while_the_collector_is_held(lull_heap *heap, lull_thread *self, collector_kind collector) {
    static node *tails[LISTS];
    lull_type type = node_type(heap);
    ROOTS(self, gate *, at, 1);
    at[0] = gate_new(heap, self);
    node **heads = lull_alloc(self, array_type(heap), LISTS * sizeof(node *));
    LULL_SET(self, at[0], behind, heads);
    for (size_t i = 0; i < LISTS; i++) {
        lull_store(self, heads, &heads[i], list_new(self, type, LENGTH));
        tails[i] = heads[i]->next->next;
    }

    uint64_t epoch = gate_start_cycle(heap, self, at[0], collector);
    for (size_t i = 0; i < LISTS; i++) lull_store(self, heads, &heads[i], NULL);
    size_t before = marked_tails(heap, tails);
    for (int mib = 0; mib < 32 && marked_tails(heap, tails) < WATCHED; mib++) litter(self, type, MIB / NODE_BYTES);
    size_t after = marked_tails(heap, tails);
    gate_open(at[0]);
    lull_wait(self, epoch);

    cr_assert_eq(before, 0);
    cr_assert_eq(after, WATCHED, "assists marked %zu of %d lists", after, WATCHED);
    cr_assert_gt(delay_count(heap, LULL_DELAY_ASSIST), 0);
}

Test(assists, a_thread_that_outruns_the_cycle_marks_for_it) {
    lull_options options = {.settings =
                                "workers=1 autotune=off target_heap_bytes=2M pause_on_target_heap_overflow=off"};
    for (int generational = 0; generational < 2; generational++)
        collector_run(mark_while_the_collector_is_held, (collector_kind){true, generational}, LULL_PRECISE_ROOTS,
                      options);
}
