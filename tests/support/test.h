// What every test includes. Each test runs in a process of its own; one that names no .timeout gets
// TEST_TIMEOUT_S. Tests must not call rand_r, which sanitizers.c replaces: use random_next.
#ifndef LULL_TESTS_SUPPORT_TEST_H
#define LULL_TESTS_SUPPORT_TEST_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#if defined(__has_feature)
#define TEST_FEATURE(name) __has_feature(name)
#else
#define TEST_FEATURE(name) 0
#endif

#if defined(__SANITIZE_THREAD__) || TEST_FEATURE(thread_sanitizer)
#define UNDER_TSAN 1
#else
#define UNDER_TSAN 0
#endif

#if defined(__SANITIZE_ADDRESS__) || TEST_FEATURE(address_sanitizer)
#define UNDER_ASAN 1
#else
#define UNDER_ASAN 0
#endif

#ifndef UNDER_QEMU
#define UNDER_QEMU 0
#endif

#ifdef LULL_DEBUG
#define UNDER_DEBUG 1
#else
#define UNDER_DEBUG 0
#endif

#ifndef UNDER_COVERAGE
#define UNDER_COVERAGE 0
#endif

// Whether a child that is forked beside other threads can go on. ThreadSanitizer lets it start no thread, and the locks
// of qemu and of AddressSanitizer's malloc do not survive a fork.
#define CHILD_CAN_GO_ON (!UNDER_TSAN && !UNDER_ASAN && !UNDER_QEMU)

// The size of a big test: full in a plain build, reduced where the code runs several times slower.
#define SCALED(full, reduced) \
    (UNDER_TSAN || UNDER_ASAN || UNDER_QEMU || UNDER_DEBUG || UNDER_COVERAGE ? (reduced) : (full))

enum { TEST_TIMEOUT_S = 120 };

// An assertion for any thread, and cheap enough for a hot loop. cr_assert is neither: it sends a
// message, and fails by longjmp to the test's own stack. This one ends the test's process.
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void check_failed(const char *file, int line, const char *condition);

// The seed for a property test: LULL_TEST_SEED, or else a fixed one, so that a failure repeats.
uint64_t random_seed(void);
uint64_t random_next(uint64_t *state);
static inline uint64_t random_below(uint64_t *state, uint64_t bound) { return random_next(state) % bound; }

#endif
