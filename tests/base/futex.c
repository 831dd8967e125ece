#include "base/futex.h"
#include "tests/support/test.h"

Test(futex, a_wait_that_ends_early_or_at_its_deadline_keeps_errno) {
    uint32_t word = 1;
    for (uint32_t expected = 0; expected <= word; expected++) {
        errno = EDOM;
        lull_futex_wait(&word, expected, lull_now_ns());
        CHECK(errno == EDOM);
    }
}
