// The decisions at the hard limit, with no heap, thread or clock.
#include "policy/hard_limit.h"
#include "tests/support/test.h"

#define M (INT64_C(1) << 20)
#define LIMIT (320 * M)
#define LITTLE (10 * M)

static lull_hard_limit limit;
static uint64_t epoch;

static void run_cycle(bool full, bool awaited, int64_t swept_bytes, int64_t free_bytes) {
    epoch++;
    if (awaited) limit.awaited_epoch = epoch;
    lull_limit_note_cycle(&limit, &(lull_limit_cycle){.epoch = epoch,
                                                      .full = full,
                                                      .swept_bytes = swept_bytes,
                                                      .footprint_bytes = LIMIT - free_bytes,
                                                      .limit_bytes = LIMIT});
}

// Runs cycles that just miss freeing enough, until it gives up or ten have run. Returns how many ran.
static int futile_waits_left(void) {
    int waits = 0;
    for (; waits < 10 && lull_limit_is_worth_waiting(&limit); waits++) run_cycle(true, true, LITTLE - 1, LITTLE - 1);
    return waits;
}

Test(hard_limit, it_gives_up_after_four_waits_that_free_next_to_nothing) { cr_assert_eq(futile_waits_left(), 4); }

Test(hard_limit, any_cycle_that_frees_or_leaves_room_makes_waiting_worthwhile_again) {
    futile_waits_left();
    for (int full = 0; full < 2; full++)
        for (int awaited = 0; awaited < 2; awaited++) {
            run_cycle(full, awaited, LITTLE, 0);
            cr_assert_eq(futile_waits_left(), 4, "after freeing: full %d, awaited %d", full, awaited);
            run_cycle(full, awaited, 0, LITTLE);
            cr_assert_eq(futile_waits_left(), 4, "with room: full %d, awaited %d", full, awaited);
        }
}

Test(hard_limit, a_young_cycle_or_one_that_nobody_awaited_neither_counts_nor_starts_the_count_again) {
    run_cycle(true, true, 0, 0);
    for (int i = 0; i < 10; i++) {
        run_cycle(false, true, 0, 0);
        run_cycle(true, false, 0, 0);
    }
    cr_assert_eq(futile_waits_left(), 3);
}

Test(hard_limit, an_overdrawn_heap_has_no_room) {
    run_cycle(true, true, 0, -2 * LITTLE);
    cr_assert_eq(futile_waits_left(), 3);
}

Test(hard_limit, a_lone_allocation_tries_again_only_if_finalizers_ran) {
    cr_assert_not(lull_limit_tries_again(&(lull_limit_attempt){.number = 1}));
    cr_assert(lull_limit_tries_again(&(lull_limit_attempt){.number = 1, .finalizers_ran = true}));
}

Test(hard_limit, each_reason_allows_three_attempts_and_those_alone_never_end_the_waiting) {
    const lull_limit_attempt reasons[] = {
        {.others_attached = true}, {.others_allocated = true}, {.finalizers_ran = true}};
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++) {
        limit = (lull_hard_limit){0};
        lull_limit_attempt attempt = reasons[i];
        do {
            run_cycle(true, true, 0, 0);
            attempt.number++;
        } while (attempt.number < 10 && lull_limit_tries_again(&attempt));
        cr_assert_eq(attempt.number, 3, "reason %zu", i);
        cr_assert(lull_limit_is_worth_waiting(&limit));
    }
}
