// Of all the moves between the states of a block, and between the stages of a cycle, only the lawful ones return.
#include "core/marking/grey.h"
#include "core/memory/block.h"
#include "tests/support/mistakes.h"

#include <sys/wait.h>
#include <unistd.h>

// Makes the move in a child process. Returns whether one of the library's checks aborted it.
static bool is_refused(void (*move)(int from, int to), int from, int to) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (!child) {
        expect_abort(" is broken: ");
        move(from, to);
        _exit(EXIT_SUCCESS);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    CHECK(WEXITSTATUS(status) == AS_EXPECTED || WEXITSTATUS(status) == EXIT_SUCCESS);
    return WEXITSTATUS(status) == AS_EXPECTED;
}

static void move_block(int from, int to) {
    lull_block block = {.state = (uint8_t)from};
    lull_block_move(&block, (lull_block_state)to);
    CHECK((int)lull_block_get_state(&block) == to);
}

Test(transitions, a_block_moves_only_along_its_life_cycle) {
    static const bool lawful[LULL_BLOCK_FULL + 1][LULL_BLOCK_FULL + 1] = {
        [LULL_BLOCK_UNUSED][LULL_BLOCK_OWNED] = true, // taken from the pool
        [LULL_BLOCK_UNUSED][LULL_BLOCK_FULL] = true,  // given to a large object
        [LULL_BLOCK_OWNED][LULL_BLOCK_LISTED] = true, // retired with room
        [LULL_BLOCK_OWNED][LULL_BLOCK_FULL] = true,   // used up
        [LULL_BLOCK_LISTED][LULL_BLOCK_OWNED] = true, // taken from its bin
        [LULL_BLOCK_LISTED][LULL_BLOCK_FULL] = true,  // withdrawn by its sweeper
        [LULL_BLOCK_FULL][LULL_BLOCK_LISTED] = true,  // swept, with survivors
        [LULL_BLOCK_FULL][LULL_BLOCK_UNUSED] = true,  // swept, with none
    };
    for (int from = 0; from <= LULL_BLOCK_FULL; from++)
        for (int to = 0; to <= LULL_BLOCK_FULL; to++)
            cr_assert_eq(is_refused(move_block, from, to), !lawful[from][to], "from %d to %d", from, to);
}

static lull_grey *grey_at(int stage) {
    static lull_grey grey;
    lull_grey_init(&grey);
    grey.stage = (lull_stage)stage;
    return &grey;
}

static void move_stage(int from, int to) {
    lull_grey *grey = grey_at(from);
    lull_grey_move(grey, (lull_stage)from, (lull_stage)to);
    CHECK((int)lull_grey_stage(grey) == to);
}

Test(transitions, a_cycle_moves_only_to_its_next_stage_and_never_past_an_attempt_to_end) {
    static const bool lawful[LULL_STAGE_IDLE + 1][LULL_STAGE_IDLE + 1] = {
        [LULL_STAGE_IDLE][LULL_STAGE_ROOTS] = true,
        [LULL_STAGE_ROOTS][LULL_STAGE_MARKING] = true,
        [LULL_STAGE_DECIDED][LULL_STAGE_IDLE] = true,
    };
    for (int from = 0; from <= LULL_STAGE_IDLE; from++)
        for (int to = 0; to <= LULL_STAGE_IDLE; to++)
            cr_assert_eq(is_refused(move_stage, from, to), !lawful[from][to], "from %d to %d", from, to);
}

static void start_cycle(int from, int to) { lull_grey_move(grey_at(from), LULL_STAGE_IDLE, (lull_stage)to); }

static void begin_ending(int from, int to) {
    lull_grey *grey = grey_at(from);
    CHECK(lull_grey_begin_ending(grey) && (int)lull_grey_stage(grey) == to);
}

Test(transitions, a_move_is_refused_unless_the_cycle_is_where_its_caller_thinks) {
    for (int from = 0; from <= LULL_STAGE_IDLE; from++) {
        cr_assert_eq(is_refused(start_cycle, from, LULL_STAGE_ROOTS), from != LULL_STAGE_IDLE, "from %d", from);
        cr_assert_eq(is_refused(begin_ending, from, LULL_STAGE_ENDING), from != LULL_STAGE_MARKING, "from %d", from);
    }
}

static void move_beside_a_marker(int from, int to) {
    lull_grey *grey = grey_at(from);
    bool active = false;
    lull_grey_enter(grey, false, &active);
    if (from == LULL_STAGE_ENDING)
        lull_grey_finish_ending(grey);
    else
        lull_grey_move(grey, (lull_stage)from, (lull_stage)to);
}

Test(transitions, no_stage_ends_while_a_marker_is_active) {
    cr_assert(is_refused(move_beside_a_marker, LULL_STAGE_IDLE, LULL_STAGE_ROOTS));
    cr_assert(is_refused(move_beside_a_marker, LULL_STAGE_ROOTS, LULL_STAGE_MARKING));
    cr_assert(is_refused(move_beside_a_marker, LULL_STAGE_ENDING, LULL_STAGE_DECIDED));
    cr_assert(is_refused(move_beside_a_marker, LULL_STAGE_DECIDED, LULL_STAGE_IDLE));
}
