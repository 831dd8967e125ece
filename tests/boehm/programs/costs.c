// Ordinary ways of using the interface that must not swell the heap or multiply its work.
#include "case.h"

#include <gc/gc_typed.h>
#include <setjmp.h>
#include <sys/resource.h>

enum { MIB = 1 << 20 };

CASE(lull_an_array_that_grows_by_words_seldom_moves_and_ends_in_zeroes) {
    GC_INIT();
    long *array = NULL;
    int moves = 0;
    for (size_t count = 1; count <= (size_t)100 * MANY; count++) {
        long *grown = GC_REALLOC(array, count * sizeof *array);
        CHECK(!grown[count - 1]);
        moves += grown != array;
        array = grown;
        array[count - 1] = 1;
    }
    CHECK(moves < 200);
    array = GC_REALLOC(GC_REALLOC(array, sizeof *array * 80 * MANY), sizeof *array * 100 * MANY);
    for (int i = 0; i < 100 * MANY; i++) CHECK(array[i] == (i < 80 * MANY));
}

CASE(a_buffer_that_is_freed_each_time_starts_few_cycles) {
    GC_INIT();
    for (int i = 0; i < 100; i++) GC_FREE(GC_MALLOC_ATOMIC((size_t)8 * MIB));
    CHECK(GC_get_gc_no() < 10);
}

CASE(buffers_that_are_barely_touched_take_little_memory) {
    GC_INIT();
    char *volatile buffers[200];
    for (int i = 0; i < 200; i++) *(buffers[i] = GC_MALLOC_ATOMIC(MIB)) = 1;
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 60 * 1024L);
}

CASE(typed_objects_are_cleared_and_reused_while_collection_is_disabled) {
    GC_INIT();
    GC_disable();
    char *dirty = memset(GC_MALLOC_ATOMIC(100), 1, 100);
    GC_FREE(dirty);
    GC_word no_pointers = 0;
    GC_descr descriptor = GC_make_descriptor(&no_pointers, 2);
    for (int i = 0; i < 500 * MANY; i++) {
        char *object = GC_malloc_explicitly_typed(100, descriptor);
        CHECK(!object[50]++);
        GC_FREE(object);
    }
    CHECK(GC_get_heap_size() < (size_t)16 * MIB && GC_get_gc_no() == 1);
}

CASE(lull_equal_long_bitmaps_give_one_descriptor) {
    const GC_word bits[] = {5, 5}, same[] = {5, 5 | (GC_word)1 << 50}, other[] = {5, 6};
    CHECK(GC_make_descriptor(bits, 100) == GC_make_descriptor(same, 100));
    CHECK(GC_make_descriptor(bits, 100) != GC_make_descriptor(other, 100));
}

static int finalized;

__attribute__((noinline)) static void expect_finalizers_to_keep_up(void) {
    for (int made = 1; made <= 100 * MANY; made++) {
        GC_REGISTER_FINALIZER(GC_MALLOC_ATOMIC(8), count_finalized, &finalized, NULL, NULL);
        CHECK(made - finalized < 15 * MANY);
    }
}

// What they free may be far larger than their objects.
CASE(lull_finalizers_of_tiny_objects_bring_cycles_sooner) {
    GC_INIT();
    expect_finalizers_to_keep_up();
}

static jmp_buf way_out;

static void leave_once(void *object, void *has_left) {
    (void)object;
    if (!(*(int *)has_left)++) longjmp(way_out, 1);
}

CASE(lull_finalizers_go_on_after_one_leaves_by_longjmp) {
    static int has_left;
    GC_INIT();
    for (int i = 0; i < MANY; i++) GC_REGISTER_FINALIZER(GC_MALLOC(8), leave_once, &has_left, NULL, NULL);
    if (!setjmp(way_out)) GC_gcollect();
    volatile char *deeper = __builtin_alloca(4096);
    *deeper = 0;
    CHECK(has_left == 1);
    expect_finalizers_to_keep_up();
}
