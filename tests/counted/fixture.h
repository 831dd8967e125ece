// What the tests of counted objects share. Each test has a process, and so these variables, to itself.
#ifndef LULL_TESTS_COUNTED_FIXTURE_H
#define LULL_TESTS_COUNTED_FIXTURE_H

#include <inttypes.h>
#include <string.h>

#include "bench/counted/programs.h"
#include "tests/support/test.h"

static lull_rc *space;

static inline void open_space(void) { space = new_space(0); }
static inline void open_generational_space(void) { space = new_space(LULL_RC_GENERATIONAL); }
static inline void close_space(void) { lull_rc_destroy(space); }

static inline void reopen_space(unsigned flags) {
    close_space();
    space = new_space(flags);
}

#define SPACE_SUITE(suite, open) TestSuite(suite, .init = (open), .fini = close_space, .timeout = TEST_TIMEOUT_S)

#define EXPECT(field, value)                                                                                          \
    do {                                                                                                              \
        uint64_t actual_ = (uint64_t)status_of(space).field;                                                          \
        cr_assert_eq(actual_, (uint64_t)(value), #field " is %" PRIu64 ", not %" PRIu64, actual_, (uint64_t)(value)); \
    } while (0)

#define EXPECT_ERROR(text) cr_assert(strstr(lull_last_error(), text), "the error is: %s", lull_last_error())

// A node's cell: its head and its two slots.
enum { NODE_BYTES = sizeof(lull_rc_head) + sizeof(node) };

// Leaves the space no memory to take.
static inline void exhaust_memory(void) { CHECK(lull_rc_set_limit(space, 1) == LULL_OK); }

#endif
