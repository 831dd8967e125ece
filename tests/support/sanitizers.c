// Makes every sanitizer report fail its test. Criterion ignores the exit status of a test that has
// passed its assertions, but not a signal. tests/planted proves each case.
#include "tests/support/test.h"

#pragma GCC visibility push(default)

#if UNDER_TSAN
// By default it waits a second at exit while threads remain, as they do after each expected abort.
const char *__tsan_default_options(void);
const char *__tsan_default_options(void) { return "halt_on_error=1:abort_on_error=1:atexit_sleep_ms=0"; }
#endif

#if UNDER_ASAN
const char *__asan_default_options(void);
const char *__asan_default_options(void) { return "abort_on_error=1:detect_stack_use_after_return=1"; }
const char *__ubsan_default_options(void);
const char *__ubsan_default_options(void) { return "abort_on_error=1:print_stacktrace=1"; }
#endif

#if UNDER_TSAN && defined(__x86_64__)
// Criterion maps an arena at an address that it makes from rand_r, and ThreadSanitizer forbids most
// of them. These values land in its range for programs.
int rand_r(unsigned *seed) {
    static unsigned calls;
    (void)seed;
    return (int)(0x350000 + (calls++ & 0xfff) * 16);
}
#endif

#pragma GCC visibility pop
