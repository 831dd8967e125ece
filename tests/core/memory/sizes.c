// Objects of every size: what lull_alloc returns, and what it refuses.
#include "core/memory/large.h"
#include "tests/support/nodes.h"

#include <string.h>

static bool all_bytes_are(const unsigned char *bytes, size_t size, unsigned char value) {
    return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

Test(sizes, each_size_gets_the_smallest_class_that_holds_it) {
    for (size_t size = 1; size <= LULL_SMALL_MAX_BYTES; size++) {
        unsigned size_class = lull_size_class(size);
        size_t cell = lull_class_bytes(size_class);
        CHECK(size_class < LULL_SIZE_CLASSES && cell >= size && cell % 16 == 0);
        CHECK(size_class == 0 || lull_class_bytes(size_class - 1) < size);
        CHECK(cell - size < 16 || cell - size <= size / 8);
    }
}

Test(sizes, no_large_object_grows_by_more_than_an_eighth) {
    for (size_t size = LULL_SMALL_MAX_BYTES + 1; size < MIB; size++)
        CHECK(lull_page_offset(lull_large_pages(size)) - size <= size / 8);
}

// Each edge of each class, then of the first blocks, then a few megabytes.
enum { EDGES = LULL_SIZE_CLASSES + 4, SAMPLES = 3 * EDGES };

static size_t sample_size(size_t sample) {
    unsigned edge = (unsigned)(sample / 3);
    size_t at = edge < LULL_SIZE_CLASSES ? lull_class_bytes(edge) : (size_t)(64 * KIB) << 2 * (EDGES - 1 - edge);
    return at + sample % 3 - 1;
}

PRECISE_TEST(sizes, objects_are_zeroed_aligned_and_apart, "") {
    lull_type type = bytes_type(heap);
    ROOTS(self, unsigned char *, kept, SAMPLES);
    // Later rounds are given the dirty memory of earlier ones, beside objects that stay.
    for (size_t round = 0; round < 4; round++) {
        for (size_t i = 0; i < SAMPLES; i++) {
            if (round > 0 && (i + round) % 2) continue;
            size_t size = sample_size(i);
            unsigned char *object = kept[i] = lull_alloc(self, type, size);
            CHECK(object && (uintptr_t)object % 16 == 0);
            size_t rounded = lull_object_size(heap, object);
            CHECK(rounded >= size && all_bytes_are(object, rounded, 0));
            CHECK(lull_object_start(heap, object) == object && lull_object_start(heap, object + rounded - 1) == object);
            memset(object, (int)i + 1, rounded);
        }
        int64_t total = 0, live = live_bytes(heap, self);
        for (size_t i = 0; i < SAMPLES; i++) {
            CHECK(all_bytes_are(kept[i], lull_object_size(heap, kept[i]), (unsigned char)(i + 1)));
            total += counted_bytes(heap, kept[i]);
        }
        cr_assert_eq(live, total);
    }
}

PRECISE_TEST(sizes, objects_of_size_0_are_distinct, "") {
    lull_type type = bytes_type(heap);
    ROOTS(self, void *, kept, 200);
    for (size_t i = 0; i < 200; i++) {
        kept[i] = lull_alloc(self, type, 0);
        CHECK(kept[i]);
        for (size_t j = 0; j < i; j++) CHECK(kept[i] != kept[j]);
        if (i == 100) lull_collect(self);
    }
    cr_assert_eq(live_bytes(heap, self), 200 * 16);
}

COLLECTOR_TEST(sizes, an_address_outside_the_heap_is_no_object, "") {
    static int global;
    int local;
    const void *outside[] = {NULL, &global, &local, heap, (void *)UINTPTR_MAX};
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++)
        cr_assert(!lull_object_start(heap, outside[i]) && lull_object_size(heap, outside[i]) == 0);
}

// Rounding such a size up can wrap round to a small one.
COLLECTOR_TEST(sizes, a_size_near_size_max_fails_and_changes_nothing, "verify=on") {
    lull_type type = node_type(heap);
    node *first = node_new(self, type, 1);
    lull_stats before = stats_of(heap);
    for (size_t below = 0; below < 4 * (64 * KIB); below += below < 40 ? 1 : 4093) {
        CHECK(!lull_alloc(self, type, SIZE_MAX - below));
        CHECK(!lull_alloc(self, type, SIZE_MAX / 2 - below) && !lull_alloc(self, type, SIZE_MAX / 2 + below));
    }
    cr_assert(!lull_alloc(self, type, SIZE_MAX));
    cr_assert(strstr(lull_last_error(), "18446744073709551615"), "%s", lull_last_error());
    lull_stats after = stats_of(heap);
    cr_assert(after.heap_bytes == before.heap_bytes && after.allocated_bytes == before.allocated_bytes);
    cr_assert(after.committed_bytes == before.committed_bytes && after.runs == before.runs);
    cr_assert(node_intact(node_new(self, type, 2), 2) && node_intact(first, 1));
}

PRECISE_TEST(sizes, a_large_object_may_take_nearly_the_whole_limit_again_and_again, "heap_limit_bytes=32M") {
    lull_type type = bytes_type(heap);
    size_t size = 29 * MIB;
    for (int round = 0; round < 4; round++) {
        unsigned char *object = lull_alloc(self, type, size);
        cr_assert(object, "%s", lull_last_error());
        cr_assert(object[0] == 0 && object[size / 2] == 0 && object[size - 1] == 0);
        object[0] = object[size / 2] = object[size - 1] = 1;
    }
    cr_assert(!lull_alloc(self, type, 32 * MIB + 1));
}

PRECISE_TEST(sizes, memory_freed_in_one_size_serves_another, "heap_limit_bytes=16M") {
    lull_type type = array_type(heap);
    ROOTS(self, void **, chain, 1);
    const size_t sizes[] = {48, 3 * MIB, 1000, 70000, 20000, 11 * MIB, 256};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        chain[0] = NULL;
        for (size_t total = 0; total < 7 * MIB; total += sizes[i]) {
            void **link = lull_alloc(self, type, sizes[i]);
            CHECK(link);
            *link = chain[0];
            chain[0] = link;
        }
        cr_assert_geq(live_bytes(heap, self), 7 * MIB);
    }
}
