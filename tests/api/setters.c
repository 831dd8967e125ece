// Settings through the public calls.
#include "tests/support/nodes.h"

#include <math.h>
#include <string.h>

static lull_heap *heap;

static void create(void) { cr_assert_eq(lull_heap_create(NULL, &heap), LULL_OK, "%s", lull_last_error()); }
static void destroy(void) { CHECK(lull_heap_destroy(heap) == LULL_OK); }

TestSuite(setters, .init = create, .fini = destroy);

Test(setters, whole_numbers) {
    static const struct {
        const char *name;
        lull_result (*set)(lull_heap *, int64_t);
        int64_t (*get)(const lull_heap *);
        int64_t initial, least;
    } rows[] = {
        {"min_heap_bytes", lull_set_min_heap_bytes, lull_min_heap_bytes, 5 * MIB, 0},
        {"max_heap_bytes", lull_set_max_heap_bytes, lull_max_heap_bytes, INT64_MAX, 0},
        {"target_heap_bytes", lull_set_target_heap_bytes, lull_target_heap_bytes, 10 * MIB, 0},
        {"regular_interval", lull_set_regular_interval_ns, lull_regular_interval_ns, 10 * LULL_SECOND, 0},
        {"batch_size", lull_set_finalizer_batch_size, lull_finalizer_batch_size, 100, 1},
        {"max_time", lull_set_finalizer_max_time_in_task_ns, lull_finalizer_max_time_in_task_ns, 5 * LULL_MS, 0},
        {"min_time", lull_set_finalizer_min_time_between_tasks_ns, lull_finalizer_min_time_between_tasks_ns,
         10 * LULL_MS, 0},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        cr_assert_eq(rows[i].set(heap, rows[i].least - 1), LULL_INVALID, "%s", rows[i].name);
        cr_assert(strstr(lull_last_error(), rows[i].name), "%s", lull_last_error());
        cr_assert_eq(rows[i].get(heap), rows[i].initial, "%s", rows[i].name);
        cr_assert(rows[i].set(heap, INT64_MAX) == LULL_OK && rows[i].get(heap) == INT64_MAX, "%s", rows[i].name);
        cr_assert(rows[i].set(heap, rows[i].least) == LULL_OK && rows[i].get(heap) == rows[i].least, "%s",
                  rows[i].name);
    }
}

Test(setters, shares) {
    const double bad[] = {0, -0.5, 1.0000001, NAN, INFINITY};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        cr_assert_eq(lull_set_target_heap_utilization(heap, bad[i]), LULL_INVALID);
        cr_assert_eq(lull_set_heap_trigger_coefficient(heap, bad[i]), LULL_INVALID);
    }
    cr_assert(lull_target_heap_utilization(heap) == 0.5 && lull_heap_trigger_coefficient(heap) == 0.9);
    cr_assert(lull_set_target_heap_utilization(heap, 1) == LULL_OK && lull_target_heap_utilization(heap) == 1);
    cr_assert(lull_set_heap_trigger_coefficient(heap, 1e-9) == LULL_OK && lull_heap_trigger_coefficient(heap) == 1e-9);
}

static void check_pause_after_each_step(const bool expected[5]) {
    cr_assert(lull_autotune(heap));
    cr_assert_eq(lull_pause_on_target_heap_overflow(heap), expected[0]);
    cr_assert(lull_set_autotune(heap, false) == LULL_OK && !lull_autotune(heap));
    cr_assert_eq(lull_pause_on_target_heap_overflow(heap), expected[1]);
    cr_assert_eq(lull_set_autotune(heap, true), LULL_OK);
    cr_assert_eq(lull_pause_on_target_heap_overflow(heap), expected[2]);
    cr_assert_eq(lull_set_max_heap_bytes(heap, 1073741824), LULL_OK);
    cr_assert_eq(lull_pause_on_target_heap_overflow(heap), expected[3]);
    cr_assert_eq(lull_set_max_heap_bytes(heap, INT64_MAX), LULL_OK);
    cr_assert_eq(lull_pause_on_target_heap_overflow(heap), expected[4]);
}

Test(setters, pausing_is_derived_until_it_is_set) {
    check_pause_after_each_step((bool[]){1, 0, 1, 0, 1});
    cr_assert_eq(lull_set_pause_on_target_heap_overflow(heap, false), LULL_OK);
    check_pause_after_each_step((bool[]){0, 0, 0, 0, 0});
    cr_assert_eq(lull_set_pause_on_target_heap_overflow(heap, true), LULL_OK);
    check_pause_after_each_step((bool[]){1, 1, 1, 1, 1});
}

Test(setters, the_trigger_follows_at_once) {
    cr_assert_eq(stats_of(heap).trigger_bytes, 9437184);
    cr_assert_eq(lull_set_target_heap_bytes(heap, 104857600), LULL_OK);
    cr_assert_eq(stats_of(heap).trigger_bytes, 94371840);
    cr_assert_eq(lull_configure(heap, "heap_trigger_coefficient = 50%"), LULL_OK);
    cr_assert(stats_of(heap).trigger_bytes == 52428800 && stats_of(heap).target_bytes == 104857600);
}

Test(setters, configure_is_all_or_nothing) {
    cr_assert_eq(lull_configure(heap, "target_heap_bytes=64M, workers=1"), LULL_INVALID);
    cr_assert_eq(lull_configure(heap, "target_heap_bytes=64M, regular_interval=2"), LULL_INVALID);
    cr_assert_eq(lull_target_heap_bytes(heap), 10 * MIB);
    cr_assert_eq(lull_configure(heap, "target_heap_bytes=64M, regular_interval=2s,"), LULL_OK);
    cr_assert(lull_target_heap_bytes(heap) == 64 * MIB && lull_regular_interval_ns(heap) == 2 * LULL_SECOND);
}

Test(setters, a_new_heap_reads_the_environment) {
    lull_heap *second;
    cr_assert_eq(setenv("LULL_SETTINGS", "min_heap_bytes=lots", 1), 0);
    cr_assert_eq(lull_heap_create(NULL, &second), LULL_INVALID);
    cr_assert(strstr(lull_last_error(), "LULL_SETTINGS") && strstr(lull_last_error(), "lots"), "%s", lull_last_error());
    cr_assert_eq(setenv("LULL_SETTINGS", "min_heap_bytes=1K", 1), 0);
    cr_assert_eq(lull_heap_create(&(lull_options){.settings = "min_heap_bytes=2K max_heap_bytes=3G"}, &second),
                 LULL_OK);
    cr_assert(lull_min_heap_bytes(second) == KIB && lull_max_heap_bytes(second) == 3072 * MIB);
    cr_assert_eq(lull_heap_destroy(second), LULL_OK);
}
