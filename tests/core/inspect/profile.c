// The profile's figures, against what the test allocated. tests/profile/check has pprof read the file.
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/mutators.h"
#include "tests/support/scratch.h"
#include "threads/mutator/mutators.h"

TestSuite(profile, .init = scratch_enter, .fini = scratch_leave, .timeout = TEST_TIMEOUT_S);

static _Thread_local const char *current_function;

static size_t read_stack(void *file, lull_source_frame *frames, size_t most) {
    CHECK(most >= 2);
    frames[0] = (lull_source_frame){current_function, file, 7};
    frames[1] = (lull_source_frame){NULL, NULL, -1};
    return current_function ? 2 : 0;
}

static void *make(lull_thread *self, const char *function, lull_type type, size_t size) {
    current_function = function;
    void *object = lull_alloc(self, type, size);
    CHECK(object);
    return object;
}

// Of the sites whose innermost frame is that function or, for NULL, is the machine's.
static lull_site_totals totals_of(lull_thread *self, const char *function) {
    lull_profile_data data;
    CHECK(lull_profile_copy(self->mutators->profile, &data) == LULL_OK);
    lull_site_totals sum = {0};
    for (size_t i = 0; i < data.sites.count; i++) {
        uint64_t word = ((const lull_site_key *)lull_catalogue_key(&data.sites, i, NULL))->frames[0];
        const lull_frame_key *frame =
            word & LULL_SOURCE_FRAME ? lull_catalogue_key(&data.frames, word & ~LULL_SOURCE_FRAME, NULL) : NULL;
        if (frame ? !function || strcmp(frame->names, function) != 0 : function != NULL) continue;
        const lull_site_totals *each = (const lull_site_totals *)data.totals.items + i;
        sum.allocated =
            (lull_amount){sum.allocated.objects + each->allocated.objects, sum.allocated.bytes + each->allocated.bytes};
        sum.in_use = (lull_amount){sum.in_use.objects + each->in_use.objects, sum.in_use.bytes + each->in_use.bytes};
    }
    lull_profile_data_free(&data);
    return sum;
}

static void assert_near(lull_amount got, int64_t objects, int64_t object_bytes, double share) {
    double wanted = (double)objects;
    cr_assert(fabs(got.objects - wanted) <= share * wanted &&
                  fabs((double)got.bytes / (double)object_bytes - wanted) <= share * wanted,
              "%.0f objects and %ld bytes, for %ld of %ld", got.objects, (long)got.bytes, (long)objects,
              (long)object_bytes);
}

PRECISE_TEST(profile, is_exact_when_it_samples_every_object, "heap_profile_period_bytes=1") {
    lull_type type = node_type(heap), bytes = bytes_type(heap);
    ROOTS(self, node *, kept, 2);
    lull_profile_frames(self, read_stack, NULL);
    cr_assert_eq(lull_profile_start(heap), LULL_OK);
    for (int i = 0; i < 3000; i++) {
        node *added = make(self, i % 3 ? "drops" : "keeps", type, sizeof *added);
        added->next = kept[0];
        if (i % 3 == 0) kept[0] = added;
        if (i % 500 == 0) lull_schedule(heap);
    }
    kept[1] = make(self, NULL, bytes, MIB);
    lull_collect(self);
    assert_near(totals_of(self, "drops").allocated, 2000, NODE_BYTES, 0);
    assert_near(totals_of(self, "drops").in_use, 0, NODE_BYTES, 0);
    assert_near(totals_of(self, "keeps").in_use, 1000, NODE_BYTES, 0);
    assert_near(totals_of(self, NULL).in_use, 1, MIB, 0);

    kept[0] = NULL;
    litter(self, type, 3000); // into the freed cells
    lull_collect(self);
    assert_near(totals_of(self, "keeps").allocated, 1000, NODE_BYTES, 0);
    assert_near(totals_of(self, "keeps").in_use, 0, NODE_BYTES, 0);
    assert_near(totals_of(self, NULL).in_use, 1, MIB, 0);
}

enum { TURNS = 200000, LARGE_EVERY = 400, LARGE_BYTES = 40 << 10 };

// Two sites take turns in one shape, which would fool a sampler that took the first cell of each run. Cycles retire
// half-used runs all along.
static void take_turns(lull_thread *self, mutator *own) {
    lull_type type = *(lull_type *)own->data;
    lull_profile_frames(self, read_stack, NULL);
    for (int i = 0; i < TURNS; i++) {
        make(self, "even", type, 64);
        make(self, "odd", type, 64);
        if (i % 16 == 0) make(self, "medium", type, 1024);
        if (i % LARGE_EVERY == 0) make(self, "large", type, LARGE_BYTES);
        if (i % 2000 == 0) lull_collect_young(self);
    }
}

// Each site has 6,000 samples, so a tenth is more than seven standard deviations.
PRECISE_TEST(profile, estimates_each_site_of_each_thread_within_a_tenth, "heap_profile_period_bytes=4K") {
    lull_type type = bytes_type(heap);
    cr_assert_eq(lull_profile_start(heap), LULL_OK);
    mutator other = {.heap = heap, .body = take_turns, .data = &type};
    mutator_start(&other);
    take_turns(self, &other);
    mutator_join(self, &other);
    assert_near(totals_of(self, "even").allocated, 2 * TURNS, 64, 0.1);
    assert_near(totals_of(self, "odd").allocated, 2 * TURNS, 64, 0.1);
    assert_near(totals_of(self, "medium").allocated, 2 * TURNS / 16, 1024, 0.01);
    assert_near(totals_of(self, "large").allocated, 2 * TURNS / LARGE_EVERY, LARGE_BYTES, 0);
}

COLLECTOR_TEST(profile, starts_afresh_and_says_what_is_wrong, "") {
    cr_assert_eq(lull_profile_write(heap, "p"), LULL_WRONG_STATE);
    cr_assert(lull_profile_stop(heap) == LULL_WRONG_STATE && access("p", F_OK) != 0);
    for (int round = 0; round < 2; round++) {
        cr_assert_eq(lull_profile_start(heap), LULL_OK);
        cr_assert_eq(lull_profile_start(heap), LULL_WRONG_STATE);
        make(self, NULL, bytes_type(heap), 2 * MIB);
        assert_near(totals_of(self, NULL).in_use, 1, 2 * MIB, 0); // no cycle has run
        cr_assert_eq(lull_profile_write(heap, "no/p"), LULL_SYSTEM);
        cr_assert_eq(lull_profile_write(heap, "/dev/full"), LULL_SYSTEM);
        ASSERT_HAS(lull_last_error(), "No space left");
        cr_assert_eq(lull_profile_stop(heap), LULL_OK);
    }
}

static bool is_gzip(const char *path) {
    return access(path, F_OK) == 0 && strncmp(scratch_read(path), "\x1F\x8B", 2) == 0;
}

Test(profile, by_its_setting_is_written_at_destruction_by_each_heap) {
    lull_heap *first, *second;
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "heap_profile=no/p"}, &first), LULL_SYSTEM);
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "heap_profile=-"}, &first), LULL_INVALID);
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "heap_profile=p trace=./p"}, &first), LULL_INVALID);
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "heap_profile=p"}, &first), LULL_OK);
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "heap_profile=p"}, &second), LULL_OK);
    cr_assert(lull_heap_destroy(first) == LULL_OK && lull_heap_destroy(second) == LULL_OK);
    cr_assert(is_gzip("p") && is_gzip("p.2"));
}
