// When assists are due, with no heap, thread or clock.
#include "policy/assist_plan.h"
#include "tests/support/test.h"

#define K INT64_C(1024)
#define M (1024 * K)

// A full cycle has 80 MiB of room, and a young one 40.
static lull_plan plan = {.ceiling_bytes = 200 * M, .full_at_heap_bytes = 160 * M};
static lull_assist_start start = {.full = true, .heap_bytes = 120 * M, .allocated_bytes = 1000 * M, .cores = 1};

// The program allocates at 1 MiB a millisecond, and the last full cycle took full_ms.
static lull_assist_plan planned(int64_t full_ms) {
    lull_pacer pacer = {.full_ns = full_ms * LULL_MS, .bytes_per_ns = (double)M / LULL_MS};
    return lull_assist_plan_cycle(&pacer, &plan, &start);
}

static int64_t unassisted_mib(int64_t full_ms) {
    return (planned(full_ms).at_allocated_bytes - start.allocated_bytes + M / 2) / M;
}

Test(assist_plan, a_full_cycle_that_is_on_time_gets_no_assists) {
    cr_assert_eq(unassisted_mib(8), 40, "never before half of the room is used");
    cr_assert_eq(unassisted_mib(48), 60, "its expected length, and a quarter more");
    cr_assert_eq(unassisted_mib(64), 70, "the last eighth of the room is kept for catching up");
}

Test(assist_plan, a_full_cycle_that_cannot_end_in_time_is_assisted_from_half_way) {
    cr_assert_eq(unassisted_mib(72), 40);
}

Test(assist_plan, a_young_cycle_has_room_only_until_a_full_one_is_due_and_takes_no_turns) {
    start.full = false;
    cr_assert_eq(unassisted_mib(24), 20);
    cr_assert_eq(planned(24).period_bytes, 0);
    plan.full_at_heap_bytes = 500 * M;
    cr_assert_eq(unassisted_mib(24), 40, "the ceiling comes first");
}

Test(assist_plan, turns_do_the_work_of_the_last_full_cycle_within_half_of_the_room) {
    enum { FULL_MS = 20, TURNS = FULL_MS * LULL_MS / LULL_ASSIST_NS };
    cr_assert_eq(planned(FULL_MS).period_bytes, 40 * M / TURNS);
    start.cores = 4;
    cr_assert_eq(planned(FULL_MS).period_bytes, 10 * M / TURNS);
    cr_assert_eq(planned(0).period_bytes, 0, "with no measurement, every check-in is a turn");
}

Test(assist_plan, a_heap_above_its_ceiling_is_assisted_at_once) {
    start.heap_bytes = 300 * M;
    cr_assert_eq(planned(20).at_allocated_bytes, start.allocated_bytes);
    cr_assert_eq(planned(20).period_bytes, 0);
}

Test(assist_plan, the_largest_ceiling_does_not_overflow) {
    plan.ceiling_bytes = plan.full_at_heap_bytes = INT64_MAX;
    start.heap_bytes = 0;
    cr_assert_eq(lull_assist_judge(planned(20), start.allocated_bytes + M, false, M), LULL_ASSIST_NOT_DUE);
}

Test(assist_plan, a_thread_assists_when_the_cycle_is_outrun_or_in_turn_when_cores_are_crowded) {
    lull_assist_plan due = {.at_allocated_bytes = 100 * M, .period_bytes = 64 * K, .overflow_bytes = 120 * M};
    cr_assert_eq(lull_assist_judge(due, 120 * M, false, 0), LULL_ASSIST_OVERFLOWING);
    cr_assert_eq(lull_assist_judge(due, 100 * M - 1, false, M), LULL_ASSIST_NOT_DUE);
    cr_assert_eq(lull_assist_judge(due, 100 * M - 1, true, 64 * K - 1), LULL_ASSIST_NOT_DUE);
    cr_assert_eq(lull_assist_judge(due, 100 * M - 1, true, 64 * K), LULL_ASSIST_IN_TURN);
    cr_assert_eq(lull_assist_judge(due, 100 * M, false, 0), LULL_ASSIST_OUTRUN);
    cr_assert_eq(lull_assist_judge(due, 100 * M, true, M), LULL_ASSIST_OUTRUN);
    cr_assert_eq(lull_assist_judge(LULL_NO_ASSISTS, INT64_MAX - 1, true, INT64_MAX - 1), LULL_ASSIST_NOT_DUE);
}
