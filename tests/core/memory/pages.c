// What the heap holds beside what is alive, and what it gives back.
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/mutators.h"
#include "tests/support/process.h"

// Sanitizers and emulators keep memory and mappings of their own.
#define IS_MEASURABLE (!UNDER_TSAN && !UNDER_ASAN && !UNDER_QEMU)
#define PAGE_BYTES ((int64_t)sysconf(_SC_PAGESIZE))

// Makes that many bytes of objects, and keeps one in every so many in a list.
static void scatter(lull_thread *self, lull_type type, node **kept, size_t size, int64_t bytes, size_t every) {
    ROOTS(self, node *, others, 1);
    for (size_t i = 0; i < (size_t)bytes / size; i++) {
        node **list = i % every ? others : kept, *made = lull_alloc(self, type, size);
        CHECK(made);
        *made = (node){.next = *list, .id = size, .checksum = ~size};
        *list = made;
    }
}

PRECISE_TEST(pages, a_survivor_keeps_its_pages_and_not_its_block, "verify=on") {
    lull_type type = node_type(heap);
    ROOTS(self, node *, kept, 1);
    const size_t sizes[] = {32, 48, 208, 1152, 4608, 10240};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        scatter(self, type, kept, sizes[i], 2 * MIB, 100 * KIB / sizes[i]);
    lull_collect(self);
    int64_t most_bytes = 512 * KIB;
    for (const node *each = kept[0]; each; each = each->next) most_bytes += (int64_t)each->id + 3 * PAGE_BYTES;
    cr_assert_leq(stats_of(heap).footprint_bytes, most_bytes + 12 * MIB / 16);

    // What is left of the blocks, and the pages between, serve other objects.
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) scatter(self, type, kept, sizes[i], MIB, 7);
    lull_collect(self);
    for (const node *each = kept[0]; each; each = each->next)
        CHECK(each->checksum == ~each->id && lull_object_start(heap, (const char *)each + each->id - 1) == each);
}

PRECISE_TEST(pages, a_type_with_one_object_costs_about_a_page, "") {
    enum { TYPES = SCALED(20000, 2000) };
    ROOTS(self, void **, kept, 1);
    kept[0] = lull_alloc(self, array_type(heap), TYPES * sizeof(void *));
    lull_type garbage = node_type(heap);
    for (size_t i = 0; i < TYPES; i++) {
        lull_store(self, kept[0], &kept[0][i], lull_alloc(self, node_type(heap), 32));
        litter(self, garbage, 100);
    }
    lull_collect(self);
    cr_assert_leq(stats_of(heap).footprint_bytes, TYPES * (PAGE_BYTES + 1536) + MIB);
}

PRECISE_TEST(pages, the_fullest_block_is_filled_first, "") {
    enum { CELL = 2048, COUNT = 512 };
    lull_type type = bytes_type(heap);
    ROOTS(self, char *, kept, COUNT);
    lull_disable(self);
    for (size_t i = 0; i < COUNT; i++) kept[i] = lull_alloc(self, type, CELL);
    // Every page keeps an object, and only the middle ones keep most.
    char *low = kept[COUNT / 2 - 64], *high = kept[COUNT / 2 + 64];
    for (size_t i = 0; i < COUNT; i++)
        if (i % (kept[i] >= low && kept[i] < high ? 4 : 2) == 1) kept[i] = NULL;
    lull_collect(self);
    for (int i = 0; i < 16; i++) {
        const char *made = lull_alloc(self, type, CELL);
        cr_assert(made >= low - 64 * KIB && made < high + 64 * KIB);
    }
}

static int64_t count_mappings(const char *flag) {
    FILE *file = fopen("/proc/self/smaps", "r");
    CHECK(file);
    int64_t count = 0;
    for (char line[512]; fgets(line, sizeof line, file);)
        count += strncmp(line, "VmFlags:", 8) == 0 && strstr(line, flag);
    fclose(file);
    return count;
}

PRECISE_TEST(pages, what_is_given_back_is_no_longer_resident_charged_or_marked_for_huge_pages, "") {
    if (!IS_MEASURABLE) return;
    lull_type type = node_type(heap);
    ROOTS(self, node *, kept, 1);
    lull_collect(self);
    int64_t resident = process_status("RssAnon"), data = process_status("VmData"), mappings = count_mappings("");
    cr_assert_lt(stats_of(heap).committed_bytes, MIB);
    scatter(self, type, kept, 4096, 160 * MIB, 4096);
    lull_collect(self);
    lull_trim(self);
    cr_assert_lt(process_status("RssAnon") - resident, 4 * MIB);
    cr_assert_lt(process_status("VmData") - data, 64 * MIB);
    cr_assert_eq(count_mappings(" hg"), 0);
    cr_assert_lt(count_mappings("") - mappings, 64);
}

// A new heap has small pages. Each step adds far less than the spare blocks that a busy thread takes where it can.
PRECISE_TEST(pages, no_more_than_a_block_is_counted_before_it_is_touched, "") {
    if (PAGE_BYTES != 4 * KIB) return;
    lull_type type = node_type(heap);
    ROOTS(self, node *, kept, 1);
    lull_disable(self);
    for (int step = 0; step < 48; step++) {
        int64_t before_bytes = stats_of(heap).committed_bytes;
        scatter(self, type, kept, 64, 32 * KIB, 1);
        cr_assert_lt(stats_of(heap).committed_bytes - before_bytes, 192 * KIB);
    }
}

static bool is_marked_huge(const void *address) {
    FILE *maps = fopen("/proc/self/smaps", "r");
    bool is_inside = false, is_marked = false;
    for (char line[512], *rest; fgets(line, sizeof line, maps);) {
        uintptr_t start = strtoull(line, &rest, 16);
        if (*rest == '-') is_inside = start <= (uintptr_t)address && (uintptr_t)address < strtoull(rest + 1, NULL, 16);
        is_marked |= is_inside && strstr(line, "VmFlags:") && strstr(line, " hg");
    }
    fclose(maps);
    return is_marked;
}

// A slower machine only makes it slower.
PRECISE_TEST(pages, a_slow_program_grows_into_small_pages, "") {
    if (!IS_MEASURABLE || !collector.concurrent) return;
    lull_type type = node_type(heap);
    ROOTS(self, node *, list, 1);
    int marked = 0;
    for (int step = 0; step < 24; step++) {
        for (int i = 0; i < 512; i++) {
            node *added = lull_alloc(self, type, KIB);
            added->next = list[0];
            list[0] = added;
        }
        marked += is_marked_huge(list[0]);
        lull_sleep_ns(self, 8 * LULL_MS);
    }
    cr_assert_lt(marked, 4);
}

// Allocates objects of many sizes and keeps a changing set, which fills about half of the limit.
static void churn(lull_thread *self, mutator *own) {
    enum { SLOTS = 64 };
    const int64_t *share_bytes = own->data;
    lull_type type = bytes_type(own->heap);
    uint64_t random = random_seed() + type.id;
    ROOTS(self, void *, kept, SLOTS);
    for (int64_t made = 0; made < 16 * *share_bytes;) {
        size_t size = 1 + random_below(&random, (uint64_t)*share_bytes / SLOTS * 2);
        void *object = kept[random_below(&random, SLOTS)] = lull_alloc(self, type, size);
        CHECK(object);
        memset(object, 1, size);
        made += (int64_t)size;
    }
}

static void churn_on_threads(lull_heap *heap, lull_thread *self, size_t count, int64_t live_bytes_in_all) {
    static mutator threads[200];
    int64_t share_bytes = live_bytes_in_all / (int64_t)count, before = process_status("VmRSS");
    for (size_t i = 0; i < count; i++) {
        threads[i] = (mutator){heap, churn, &share_bytes, .options.flags = LULL_PRECISE_ROOTS};
        mutator_start(&threads[i]);
    }
    for (size_t i = 0; i < count; i++) mutator_join(self, &threads[i]);
    if (IS_MEASURABLE) cr_assert_leq(process_status("VmHWM") - before, stats_of(heap).limit_bytes * 11 / 10 + 8 * MIB);
}

PRECISE_TEST(pages, the_limit_holds_and_refuses_nothing_to_one_thread,
             "heap_limit_bytes=64M target_heap_bytes=1G autotune=off") {
    churn_on_threads(heap, self, 1, 30 * MIB);
}

PRECISE_TEST(pages, the_limit_holds_and_refuses_nothing_to_hundreds, "heap_limit_bytes=64M") {
    churn_on_threads(heap, self, SCALED(200, 16), (PAGE_BYTES > 4096 ? 8 : 28) * MIB);
}

static void fill_allowance(int resource) {
    if (!IS_MEASURABLE) return;
    process_limit(resource, 320 * MIB);
    lull_heap *heap = collector_heap((collector_kind){true, true}, (lull_options){0});
    lull_thread *self;
    cr_assert_eq(lull_attach(heap, &(lull_thread_options){.flags = LULL_PRECISE_ROOTS}, &self), LULL_OK);
    void *volatile outside = malloc(200 * MIB);
    cr_assert(outside, "an empty heap leaves the allowance to the program");
    free(outside);

    lull_type type = node_type(heap);
    ROOTS(self, node *, list, 1);
    for (node *made; (made = lull_alloc(self, type, KIB)); list[0] = made) made->next = list[0];
    cr_assert_geq(live_bytes(heap, self), 200 * MIB);
}

Test(pages, a_heap_gets_most_of_a_limit_on_address_space, .timeout = TEST_TIMEOUT_S) { fill_allowance(RLIMIT_AS); }

Test(pages, a_heap_gets_most_of_a_limit_on_data, .timeout = TEST_TIMEOUT_S) { fill_allowance(RLIMIT_DATA); }
