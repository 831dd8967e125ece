// The pacer's arithmetic, with no heap, thread or clock.
#include "policy/pacer.h"
#include "base/clock.h"
#include "tests/support/test.h"

#define M (INT64_C(1) << 20)

// 100 MiB live under the default settings.
static lull_pacer_input input = {.pacing = true,
                                 .target_bytes = 200 * M,
                                 .trigger_bytes = 180 * M,
                                 .limit_bytes = 16384 * M,
                                 .live_bytes = 100 * M,
                                 .threads = 1};
static lull_pacer pacer = {.old_bytes = 100 * M};

// The program allocates at 1 MiB a millisecond.
static void run_cycle(bool full, int64_t allocated_mib, int64_t cycle_ms, int64_t promoted_mib) {
    int64_t start_ns = pacer.flip_ns + allocated_mib * LULL_MS;
    lull_pacer_measure(&pacer, &(lull_cycle_measure){.full = full,
                                                     .start_ns = start_ns,
                                                     .end_ns = start_ns + cycle_ms * LULL_MS,
                                                     .allocated_bytes = pacer.flip_allocated_bytes + allocated_mib * M,
                                                     .swept_bytes = (allocated_mib - promoted_mib) * M,
                                                     .old_bytes = pacer.old_bytes + promoted_mib * M});
}

static int64_t full_at_mib(void) { return (lull_pacer_plan(&pacer, &input).full_at_heap_bytes + M / 2) / M; }

static int64_t young_in_mib(void) {
    int64_t at_bytes = lull_pacer_plan(&pacer, &input).young_at_allocated_bytes;
    return at_bytes == INT64_MAX ? -1 : (at_bytes - pacer.flip_allocated_bytes) / M;
}

Test(pacer, a_full_cycle_starts_early_by_what_will_be_allocated_during_it) {
    run_cycle(true, 80, 2, 0);
    cr_assert_eq(full_at_mib(), 180);
    run_cycle(true, 80, 20, 0);
    cr_assert_eq(full_at_mib(), 170);
    run_cycle(true, 80, 500, 0);
    cr_assert_eq(full_at_mib(), 150, "never before half of the room is used");
    input.pacing = false;
    cr_assert_eq(full_at_mib(), 180);
}

static int64_t unassisted_mib(bool full, int64_t room_mib) {
    return (lull_pacer_unassisted_bytes(&pacer, full, room_mib * M) + M / 2) / M;
}

Test(pacer, a_full_cycle_that_is_on_time_asks_for_no_assists) {
    run_cycle(true, 80, 20, 0);
    cr_assert_eq(unassisted_mib(true, 200 - full_at_mib()), 25, "20 are expected, of the 30 that it starts with");
    cr_assert_eq(unassisted_mib(true, 80), 40);
    cr_assert_eq(unassisted_mib(true, 24), 21, "an eighth is kept for a cycle that turns out late");
    cr_assert_eq(unassisted_mib(true, 20), 10, "this one cannot end in time alone");
    cr_assert_eq(unassisted_mib(false, 30), 15);
}

Test(pacer, the_limit_brings_cycles_forward_until_the_heap_is_nearly_full) {
    input.limit_bytes = 160 * M;
    cr_assert_eq(full_at_mib(), 147);
    input.live_bytes = 145 * M;
    cr_assert_eq(full_at_mib(), 180);
}

Test(pacer, the_nursery_follows_the_threads_and_the_room) {
    cr_assert_eq(young_in_mib(), -1);
    input.generational = true;
    cr_assert_eq(young_in_mib(), 8);
    input.threads = 3;
    cr_assert_eq(young_in_mib(), 24);
    input.threads = 64;
    cr_assert_eq(young_in_mib(), 40);
    pacer.old_bytes = 170 * M;
    cr_assert_eq(young_in_mib(), -1);
}

Test(pacer, young_garbage_starts_no_full_cycle_early) {
    input.generational = true;
    run_cycle(true, 80, 20, 0);
    cr_assert_eq(full_at_mib(), 180);
    pacer.old_bytes = 171 * M;
    cr_assert(full_at_mib() == 170 && young_in_mib() == -1);
}

Test(pacer, young_cycles_back_off_while_most_survives) {
    input.generational = true;
    run_cycle(false, 8, 1, 7);
    cr_assert_eq(young_in_mib(), 14);
    run_cycle(false, 14, 1, 14);
    cr_assert_eq(young_in_mib(), 32);
    run_cycle(false, 32, 1, 1);
    cr_assert_eq(young_in_mib(), 8);
}

static int64_t any_size(uint64_t *random) { return (int64_t)(random_next(random) >> (1 + random_below(random, 63))); }

Test(pacer, no_plan_starts_after_the_trigger_or_before_the_last_flip) {
    uint64_t random = random_seed();
    for (int i = 0; i < 100000; i++) {
        int64_t target_bytes = any_size(&random);
        input = (lull_pacer_input){.pacing = i & 1,
                                   .generational = i & 2,
                                   .target_bytes = target_bytes,
                                   .trigger_bytes = target_bytes / 10 * (int64_t)(1 + random_below(&random, 10)),
                                   .limit_bytes = any_size(&random),
                                   .live_bytes = any_size(&random),
                                   .external_bytes = any_size(&random),
                                   .threads = (unsigned)random_below(&random, 5000)};
        pacer = (lull_pacer){.old_bytes = any_size(&random) >> 20,
                             .full_ns = any_size(&random),
                             .bytes_per_ns = (double)random_below(&random, 1000) / 10,
                             .flip_allocated_bytes = any_size(&random) / 2};
        lull_plan plan = lull_pacer_plan(&pacer, &input);
        CHECK(plan.full_at_heap_bytes >= 0 && plan.full_at_heap_bytes <= input.trigger_bytes);
        CHECK(plan.young_at_allocated_bytes > pacer.flip_allocated_bytes);
        CHECK(input.pacing || plan.full_at_heap_bytes == input.trigger_bytes);
    }
}

Test(pacer, a_heap_of_plain_bytes_gets_less_room) {
    input.least_trigger_bytes = 5 * M;
    cr_assert_eq(full_at_mib(), 180);
    pacer.old_leaf_bytes = 25 * M;
    cr_assert_eq(full_at_mib(), 160);
    pacer.old_count = 50 * M / 16;
    cr_assert_eq(full_at_mib(), 180, "small objects cost as much as slots");
    pacer.old_count = 1;
    pacer.old_leaf_bytes = 100 * M;
    cr_assert_eq(full_at_mib(), 140, "never under half of it");
    input.least_trigger_bytes = 150 * M;
    cr_assert_eq(full_at_mib(), 150);
    input.pacing = false;
    cr_assert_eq(full_at_mib(), 180);
}
