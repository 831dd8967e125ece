// The end of a stop, on a world with no heap.
#include "base/counter.h"
#include "safepoint/member.h"
#include "tests/support/test.h"

static lull_world world;
static int written_in_pause;
static _Atomic bool has_resumed; // relaxed, so that only the member's state orders the write

static void *write_in_a_pause(void *data) {
    lull_world_stop(&world);
    written_in_pause = 1;
    lull_world_resume(&world);
    lull_flag_set(&has_resumed, true);
    return data;
}

// A member that waits for the resume has other edges as well, which would hide a missing one from ThreadSanitizer.
Test(resume, a_member_that_was_native_throughout_sees_what_the_pause_wrote) {
    lull_member member;
    uint32_t state;
    lull_world_init(&world, 2);
    lull_member_join(&member, &world, &state, "resting");
    pthread_t coordinator;
    CHECK(pthread_create(&coordinator, NULL, write_in_a_pause, NULL) == 0);
    while (!lull_flag(&has_resumed)) sched_yield();
    lull_member_turn_managed(&member);
    cr_assert_eq(written_in_pause, 1);
    CHECK(pthread_join(coordinator, NULL) == 0);
}
