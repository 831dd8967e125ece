// A test, on all four collectors, of a mistake that ends the program:
//
//     MISTAKE_TEST(handles, a_double_free, "verify=on") {
//         expect_abort("double free: the handle %p", handle);
//         lull_handle_free(self, handle);
//     }
//
// It passes if the program then aborts with that text on standard error, or if the body expects nothing
// on this collector and returns. The stack is not scanned.
#ifndef LULL_TESTS_SUPPORT_MISTAKES_H
#define LULL_TESTS_SUPPORT_MISTAKES_H

#include "collectors.h"

enum { AS_EXPECTED = 42 }; // an exit code

__attribute__((format(printf, 1, 2))) void expect_abort(const char *format, ...);
__attribute__((noreturn)) void mistake_end(void);

// Sends standard error to memory, and returns what it has received since.
void capture_stderr(void);
const char *captured_stderr(void);

#define MISTAKE_TEST(suite, name, text)                                          \
    static collector_body suite##_##name##_body;                                 \
    MISTAKE_CASE(suite, name, concurrent_generational, true, true, text)         \
    MISTAKE_CASE(suite, name, concurrent_full, true, false, text)                \
    MISTAKE_CASE(suite, name, stopping_generational, false, true, text)          \
    MISTAKE_CASE(suite, name, stopping_full, false, false, text)                 \
    static void suite##_##name##_body(lull_heap *heap __attribute__((unused)),   \
                                      lull_thread *self __attribute__((unused)), \
                                      collector_kind collector __attribute__((unused)))

#define MISTAKE_CASE(suite, name, label, concurrent, generational, text)                                     \
    Test(suite, name##__##label, .timeout = TEST_TIMEOUT_S, .exit_code = AS_EXPECTED) {                      \
        collector_run(suite##_##name##_body, (collector_kind){concurrent, generational}, LULL_PRECISE_ROOTS, \
                      (lull_options){.settings = (text)});                                                   \
        mistake_end();                                                                                       \
    }

#endif
