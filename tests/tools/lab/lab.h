// What the lab's tests share: traces of known events, made by the library's own writer, and a way to run
// the program.
#ifndef LULL_TESTS_TOOLS_LAB_LAB_H
#define LULL_TESTS_TOOLS_LAB_LAB_H

#include <string.h>

#include "base/clock.h"
#include "stats/recorder.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"
#include "tools/lab/advice.h"

#define LAB_SUITE(name) TestSuite(name, .init = scratch_enter, .fini = scratch_leave, .timeout = TEST_TIMEOUT_S)

// Writes "trace.json", for a run from 0 to length_ns.
lull_recorder *trace_begin(int64_t length_ns, lull_trace_setup setup);
lull_track *trace_thread(const char *name); // trace_end closes it
void trace_end(void);

#define LAB(...) SCRATCH_RUN("../lull-lab", __VA_ARGS__)

#define ASSERT_REFUSED(result, code, part)                     \
    do {                                                       \
        finished refused = (result);                           \
        cr_assert_eq(refused.status, code, "%s", refused.err); \
        ASSERT_HAS(refused.err, part);                         \
    } while (0)

#endif
